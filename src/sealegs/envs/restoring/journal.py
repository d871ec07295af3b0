"""Everything that was done to some Gymnasium environments, so that doing it again restores them."""

import os
import tempfile
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray

from sealegs.arrays import Array
from sealegs.envs.vector.output import EnvOutput

_IN_MEMORY_BYTES = 1 << 20

SHIFT = np.dtype(
    [("timestep", "<i8"), ("index", "<i4"), ("here", "<i4"), ("there", "<i4"), ("fraction", "<f8")]
)

Mix = tuple[int, int, float]
"""Two positions in a table of axis values, and how far from the first toward the second."""


class Anchor(NamedTuple):
    """The reset from which one env is replayed."""

    timestep: int
    mix: Mix
    generator: Mapping[str, Any] | None
    """The state of `np_random` just before it. None for the first reset, which is seeded."""


class Spool:
    """Records that only grow at the end. Past a megabyte they live in a temporary file."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._file.tell() // self.dtype.itemsize

    def append(self, records: NDArray[Any]) -> None:
        self._file.write(np.ascontiguousarray(records).data.cast("B"))

    def read(self) -> NDArray[Any]:
        """All of the records, valid until they are next replaced."""
        if self._file.tell() > _IN_MEMORY_BYTES:
            self._file.flush()
            return np.memmap(self._file, self.dtype, "r", shape=len(self))
        self._file.seek(0)
        return np.frombuffer(self._file.read(), self.dtype)

    def replace(self, records: NDArray[Any]) -> None:
        records = np.array(records)
        self._file.seek(0, os.SEEK_SET)
        self._file.truncate()
        if records.size:
            self.append(records)


class Journal:
    """Each step's command, whether a reset came before it, and a fingerprint of what followed."""

    def __init__(self, num_envs: int, action_space: spaces.Space[Any], first_timestep: int) -> None:
        command = "command", _compact_type(action_space), action_space.shape or ()
        self._steps, self._shifts = Spool([command, ("reset", "?"), ("check", "<u2")]), Spool(SHIFT)
        self._num_envs, self.first_timestep = num_envs, first_timestep
        self._new_shifts: list[tuple[int, int, int, int, float]] = []
        self._new_resets: list[tuple[int, int, Anchor | None]] = []
        self.anchors: dict[int, Anchor] = {}

    @property
    def length(self) -> int:
        """How many timesteps it holds."""
        return len(self._steps) // self._num_envs

    def note_shift(self, timestep: int, index: int, mix: Mix) -> None:
        self._new_shifts.append((timestep, index, *mix))

    def note_reset(self, timestep: int, index: int, anchor: Anchor | None) -> None:
        """It counts once the step after it has been noted."""
        self._new_resets.append((timestep, index, anchor))

    def note_steps(self, commands: Array, output: EnvOutput) -> None:
        first = self.first_timestep + self.length
        records = np.zeros(output.reward.shape, self._steps.dtype)
        records["command"], records["check"] = commands, fingerprint(output)
        for timestep, index, anchor in self._new_resets:
            if first <= timestep < first + len(records):
                records["reset"][timestep - first, index] = True
                self.anchors |= {index: anchor} if anchor else {}
        self._new_resets = [each for each in self._new_resets if each[0] >= first + len(records)]
        if not len(records):
            return
        self._steps.append(records)
        self._flush_shifts()
        # Dropping only when half can go keeps the copying in proportion to the steps taken.
        oldest = min(
            (anchor.timestep for anchor in self.anchors.values()), default=self.first_timestep
        )
        if 2 * (stale := oldest - self.first_timestep) * self._num_envs > len(self._steps):
            shifts = self._shifts.read()
            self._shifts.replace(shifts[shifts["timestep"] >= oldest])
            self._steps.replace(self.steps()[stale:])
            self.first_timestep = oldest

    def restart(self, timestep: int) -> None:
        """Forget everything before `timestep`, the next step."""
        self.first_timestep = timestep
        self._new_shifts.clear()
        for spool in (self._steps, self._shifts):
            spool.replace(np.zeros(0, spool.dtype))

    def steps(self) -> NDArray[Any]:
        """`[time, envs]` records, from `first_timestep` on."""
        return self._steps.read().reshape(-1, self._num_envs)

    def shifts(self) -> NDArray[Any]:
        self._flush_shifts()
        return self._shifts.read()

    def _flush_shifts(self) -> None:
        if self._new_shifts:
            self._shifts.append(np.array(self._new_shifts, SHIFT))
            self._new_shifts.clear()

    def state_dict(self) -> dict[str, Any]:
        return {
            "first_tick": self.first_timestep,
            "anchors": {index: tuple(anchor) for index, anchor in self.anchors.items()},
            "steps": self._steps.read().view(np.uint8),
            "shifts": self.shifts().view(np.uint8),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.first_timestep = state["first_tick"]
        self.anchors = {index: Anchor(*anchor) for index, anchor in state["anchors"].items()}
        self._steps.replace(state["steps"])
        # A failed step may have left shifts behind it, which will be made again.
        shifts = np.asarray(state["shifts"]).view(SHIFT)
        self._shifts.replace(shifts[shifts["timestep"] < self.first_timestep + self.length])


def fingerprint(output: EnvOutput, where: Any = ...) -> NDArray[np.uint16]:
    """Sixteen bits for each step, which change with any bit of its observation or reward."""
    words = output.observation[where].view(np.uint32)
    reward, terminated = output.reward[where].view(np.uint64), output.terminated[where]
    odd = np.arange(1, 2 * words.shape[-1], 2, dtype=np.uint32) * np.uint32(0x9E3779B1)
    mixed = (words ^ (words >> 16)) @ odd + reward + terminated
    mixed = (mixed ^ (mixed >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    checks: NDArray[np.uint16] = (mixed >> 48).astype(np.uint16)
    return checks


def _compact_type(space: spaces.Space[Any]) -> Any:
    if isinstance(space, spaces.Discrete):
        return np.min_scalar_type(-abs(int(space.start)) - int(space.n))
    return np.float32 if isinstance(space, spaces.Box) else np.int32
