"""What one call of an engine hands back: some steps, the updates among them, and any fault."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sealegs.arrays import Array, Namespace
from sealegs.errors import RunError


class Fault(IntEnum):
    NONE = 0
    ENDED = 1
    """The episode ended, and there is to be no reset. The step itself is sound."""
    OBSERVATION = 2
    REWARD = 3
    MASK = 4


_CAUSES = {
    Fault.OBSERVATION: "the environment returned an observation that is NaN or infinite",
    Fault.REWARD: "the reward is NaN or infinite",
    Fault.MASK: "the environment's action mask allows no action",
}


class EpisodeEnded(RunError):
    def __init__(self, step: int) -> None:
        super().__init__(
            f"step {step}: the episode ended, and rollout.auto_reset is off because a reset "
            "destroys a persistent world. If this world is meant to start again, set "
            "rollout.auto_reset: true"
        )
        self.step = step

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return EpisodeEnded, (self.step,)


class Steps(NamedTuple):
    """The trace's raw material. Every array begins `[ticks, copies]`."""

    action: Array
    reward: Array
    contributions: Array
    info: Array
    terminated: Array
    truncated: Array
    label: Array
    fault: Array

    def between(self, first: int, last: int) -> "Steps":
        return Steps(*(column[first:last] for column in self))


class Updates(NamedTuple):
    steps: Array
    """How many steps had been collected at each update."""
    names: tuple[str, ...]
    values: Array
    """`[updates, names]`"""


NO_UPDATES = Updates(np.zeros(0, np.int64), (), np.zeros((0, 0), np.float32))


@dataclass(frozen=True)
class Stretch:
    first_step: int
    steps: Steps
    updates: Updates
    detection: str | None = None
    """The label that a detector held during these steps."""
    failure: RunError | None = None
    """What went wrong just after them."""


def find_faults(
    xp: Namespace, observation: Array, next_observation: Array, reward: Array, stops: Array
) -> Array:
    """A `Fault` for each step. `stops` marks the ends of episodes that no reset may follow."""
    is_finite = xp.isfinite(observation).all(-1) & xp.isfinite(next_observation).all(-1)
    fault = xp.where(xp.isfinite(reward), stops * Fault.ENDED.value, Fault.REWARD.value)
    return xp.where(is_finite, fault, Fault.OBSERVATION.value).astype(xp.int8)


def cut_at_fault(steps: Steps, first_step: int) -> tuple[Steps, RunError | None]:
    """The steps up to the first fault, and the error that it is. An ending keeps its own step."""
    if not steps.fault.any():
        return steps, None
    error = fault_error(steps.fault, first_step)
    return steps.between(0, steps.fault.any(-1).argmax() + isinstance(error, EpisodeEnded)), error


def fault_error(faults: Array, first_step: int) -> RunError:
    """The error for the first of some `[ticks, copies]` faults."""
    tick = int(faults.any(-1).argmax())
    copy = int(faults[tick].argmax())
    fault, step = Fault(faults[tick, copy]), first_step + tick * faults.shape[1] + copy
    return (
        EpisodeEnded(step) if fault is Fault.ENDED else RunError(f"step {step}: {_CAUSES[fault]}")
    )


def learner_diverged(step: int) -> RunError:
    return RunError(
        f"step {step}: the learner's weights became NaN or infinite. "
        "Try a lower learning rate, or rewards and observations of a smaller size"
    )
