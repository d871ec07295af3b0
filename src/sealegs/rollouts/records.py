"""What a driver hands back: some steps, the updates among them, and any failure."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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


class StepRecords(NamedTuple):
    """The columns of the trace. Every array begins `[time, envs]`."""

    action: NDArray[np.generic]
    reward: NDArray[np.floating]
    contributions: NDArray[np.floating]
    info: NDArray[np.floating]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    label: NDArray[np.integer]
    fault: NDArray[np.integer]

    def between(self, first: int, last: int) -> "StepRecords":
        return StepRecords._make(column[first:last] for column in self)

    def up_to_fault(self, first_step: int) -> tuple["StepRecords", RunError | None]:
        """The steps before the first fault, and its error. An ending keeps its own step."""
        if not self.fault.any():
            return self, None
        time = int(self.fault.any(-1).argmax())
        index = int(self.fault[time].argmax())
        fault, step = (
            Fault(self.fault[time, index]),
            first_step + time * self.fault.shape[1] + index,
        )
        if fault is Fault.ENDED:
            return self.between(0, time + 1), EpisodeEnded(step)
        return self.between(0, time), RunError(f"step {step}: {_CAUSES[fault]}")


class UpdateRecords(NamedTuple):
    steps: NDArray[np.int64]
    """How many steps had been collected at each update."""
    names: tuple[str, ...]
    values: NDArray[np.float32]
    """`[updates, names]`"""


NO_UPDATES = UpdateRecords(np.zeros(0, np.int64), (), np.zeros((0, 0), np.float32))


@dataclass(frozen=True)
class StepBatch:
    first_step: int
    steps: StepRecords
    updates: UpdateRecords
    detection: str | None = None
    """The label that a detector held during these steps."""
    failure: BaseException | None = None
    """What went wrong just after them."""


def find_faults(
    xp: Namespace,
    observations: Sequence[Array],
    reward: Array,
    stops: Array,
    mask: Array | None,
    choices: Sequence[slice],
) -> Array:
    """A `Fault` for each step. `stops` marks the ends of episodes that no reset may follow."""
    fault = xp.where(xp.isfinite(reward), stops * Fault.ENDED.value, Fault.REWARD.value)
    for observation in observations:
        fault = xp.where(xp.isfinite(observation).all(-1), fault, Fault.OBSERVATION.value)
    if mask is not None:
        for choice in choices:
            fault = xp.where(mask[..., choice].any(-1), fault, Fault.MASK.value)
    return fault.astype(xp.int8)
