"""What every driver of a vector environment does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from sealegs.envs.vector.base import VectorEnv
from sealegs.rollouts.learner import Learner
from sealegs.rollouts.records import EpisodeEnded, StepBatch, StepRecords, UpdateRecords
from sealegs.rollouts.schedule_arrays import ScheduleArrays


class Driver(ABC):
    """Steps an environment, and has a learner learn from it. Where it pauses changes nothing."""

    env: VectorEnv
    smallest_call: int
    """The fewest steps that are worth one call of `advance`."""

    def __init__(self, learner: Learner, schedule: ScheduleArrays, *, auto_reset: bool) -> None:
        self.learner, self.task, self.schedule = learner, learner.task, schedule
        self.auto_reset, self.seed = auto_reset, 0
        self.ending: EpisodeEnded | None = None
        """Set once an episode has ended with no reset to follow."""
        self.is_interrupted = False
        """Whether the environment has failed, and left a state that is sound and worth saving."""

    @abstractmethod
    def begin(self, seed: int) -> None:
        """Start new episodes from `seed`, at the learner's present step."""

    @abstractmethod
    def state_dict(self) -> dict[str, Any]:
        """What outlives a step, besides the learner and the environment."""

    @abstractmethod
    def environment_state(self) -> dict[str, Any]:
        """What brings the environment back."""

    @abstractmethod
    def restore(self, environment: Mapping[str, Any], state: Mapping[str, Any]) -> None:
        """Go on from the two states above, or raise `EnvironmentLost`."""

    def advance(self, until: int) -> StepBatch:
        """Go on toward step `until`. It may stop short, but never at the step where it began."""
        if self.ending is not None:
            raise self.ending
        first_step, detection = self.learner.step, self.schedule.provider.detection()
        steps, updates, failure = self._advance(until)
        steps, fault = steps.up_to_fault(first_step)
        self.learner.step = first_step + steps.reward.size
        if isinstance(fault, EpisodeEnded):
            self.ending, fault = fault, None
        return StepBatch(first_step, steps, updates, detection, fault or failure)

    @abstractmethod
    def _advance(self, until: int) -> tuple[StepRecords, UpdateRecords, BaseException | None]:
        """The next steps, their updates, and a failure that no step's `fault` shows."""
