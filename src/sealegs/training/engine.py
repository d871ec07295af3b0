"""What the two ways of collecting have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jax

from sealegs.algorithms.backend import BOUNDARIES, Backend, Block, Learner
from sealegs.arrays import Tree
from sealegs.errors import RunError
from sealegs.training.coupling import Coupling
from sealegs.training.course import Course
from sealegs.training.stretch import EpisodeEnded, Steps, Stretch, Updates, cut_at_fault

BLOCK_STEPS = 16_384
BLOCK_FLOATS = 2**22
"""Bounds on a block of windows. Random draws depend on them, so changing one changes every run."""

COMPILER_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    # The default schedule hands kernels of a microsecond to another thread, which costs more.
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}

Programs = dict[str, Callable[..., Any]]
"""Compiled functions by role, which runs that differ only in their seeds can share."""


@dataclass(frozen=True)
class Rig:
    """The parts that an engine runs."""

    backend: Backend
    course: Course
    coupling: Coupling
    auto_reset: bool
    programs: Programs
    block_steps: int = BLOCK_STEPS


class Engine(ABC):
    """Collects steps and learns from each window. Where it pauses changes nothing that it does."""

    smallest_call: int
    """The fewest steps that are worth one call of `advance`."""

    unrestorable: str | None = None
    """Why a checkpoint will not bring this world back, if it will not."""

    is_interrupted: bool = False
    """Whether the environment has failed, and left a learner that is sound and worth saving."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.backend, self.course, self.coupling = rig.backend, rig.course, rig.coupling
        task = self.task = rig.backend.task
        self.step = 0
        self.ending: EpisodeEnded | None = None
        """Set once an episode has ended with no reset to follow."""
        steps = min(rig.block_steps, BLOCK_FLOATS // task.observations.size)
        self.block_windows = max(1, steps // task.window_steps)
        self.sees_boundaries = BOUNDARIES in self.backend.grants

    @property
    def learner(self) -> Learner:
        return self._get_learner()

    @learner.setter
    def learner(self, learner: Learner) -> None:
        self._put_learner(jax.device_put(learner))

    @abstractmethod
    def _get_learner(self) -> Learner: ...

    @abstractmethod
    def _put_learner(self, learner: Learner) -> None: ...

    @property
    @abstractmethod
    def labels_itself(self) -> bool:
        """Whether the environment has reported a regime of its own."""

    @property
    @abstractmethod
    def is_masked(self) -> bool:
        """Whether the environment has published an action mask."""

    @abstractmethod
    def begin(self, seed: int) -> None:
        """Start a fresh world at the present step."""

    @abstractmethod
    def environment_state(self) -> dict[str, Any]:
        """What brings the world back."""

    @abstractmethod
    def collector_state(self) -> dict[str, Any]:
        """What the agent last saw and remembers, and any steps that it has yet to learn from."""

    @abstractmethod
    def restore_world(self, environment: Tree, collector: Tree) -> None:
        """Bring back the two states above, or raise `WorldLost`."""

    def leave_world(self, collector: Mapping[str, Any], seed: int) -> None:
        """Carry the agent out of a world that was lost, and into a fresh one."""
        self.begin(seed)

    def advance(self, until: int) -> Stretch:
        """Go on toward step `until`. It may stop short, but never at the step where it began."""
        if self.ending is not None:
            raise self.ending
        first_step, detection = self.step, self.course.provider.detection()
        steps, updates, failure = self._advance(until)
        steps, fault = cut_at_fault(steps, first_step)
        self.step = first_step + steps.reward.size
        if isinstance(fault, EpisodeEnded):
            self.ending, fault = fault, None
        if fault is not None:
            sound = updates.steps <= self.step
            updates = Updates(updates.steps[sound], updates.names, updates.values[sound])
        return Stretch(first_step, steps, updates, detection, fault or failure)

    @abstractmethod
    def _advance(self, until: int) -> tuple[Steps, Updates, RunError | None]:
        """Steps from `self.step` on, their updates, and a failure that no step's `fault` shows."""

    def renew_world(self) -> None:  # noqa: B027
        """Make sure that nothing of an earlier world is left for the next `begin` to meet."""

    def close(self) -> None:  # noqa: B027
        pass

    def _block_at(self, step: int) -> Block:
        number = step // (self.block_windows * self.task.window_steps)
        return Block(number, self.block_windows, self.task)

    def _program(self, role: str, function: Callable[..., Any], **options: Any) -> Any:
        if role not in self.rig.programs:
            self.rig.programs[role] = jax.jit(
                function, compiler_options=COMPILER_OPTIONS, **options
            )
        return self.rig.programs[role]
