"""Everything that was done to a Gymnasium world, so that doing it again restores the world."""

import os
import tempfile
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sealegs.envs.host_world import Outcomes

_IN_MEMORY_BYTES = 1 << 20

SHIFT = np.dtype(
    [("tick", "<i8"), ("copy", "<i4"), ("here", "<i4"), ("there", "<i4"), ("fraction", "<f8")]
)

Mix = tuple[int, int, float]
"""Two positions in a table of axis values, and how far from the first toward the second."""


class Anchor(NamedTuple):
    """The reset from which one copy is replayed."""

    tick: int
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

    def __init__(self, copies: int, command_type: DTypeLike, command_shape: tuple[int, ...]):
        step = np.dtype(
            [("command", command_type, command_shape), ("reset", "?"), ("check", "<u2")]
        )
        self._copies = copies
        self._steps, self._shifts = Spool(step), Spool(SHIFT)
        self._new_shifts: list[tuple[int, int, int, int, float]] = []
        self.first_tick = 0
        self.anchors: dict[int, Anchor] = {}

    @property
    def length(self) -> int:
        """How many ticks it holds."""
        return len(self._steps) // self._copies

    def note_shift(self, tick: int, copy: int, mix: Mix) -> None:
        self._new_shifts.append((tick, copy, *mix))

    def note_steps(self, commands: NDArray[Any], resets: NDArray[Any], outcomes: Outcomes) -> None:
        records = np.empty(resets.shape, self._steps.dtype)
        records["command"], records["reset"] = commands, resets
        records["check"] = fingerprint(outcomes)
        self._steps.append(records)
        self._flush_shifts()
        # Dropping only when half can go keeps the copying in proportion to the steps taken.
        oldest = min((anchor.tick for anchor in self.anchors.values()), default=self.first_tick)
        if 2 * (stale := oldest - self.first_tick) * self._copies > len(self._steps):
            shifts = self._shifts.read()
            self._shifts.replace(shifts[shifts["tick"] >= oldest])
            self._steps.replace(self.steps()[stale:])
            self.first_tick = oldest

    def restart(self, tick: int) -> None:
        """Forget everything before `tick`, the next step."""
        self.first_tick = tick
        self._new_shifts.clear()
        for spool in (self._steps, self._shifts):
            spool.replace(np.zeros(0, spool.dtype))

    def steps(self) -> NDArray[Any]:
        """`[ticks, copies]` records, from `first_tick` on."""
        return self._steps.read().reshape(-1, self._copies)

    def shifts(self) -> NDArray[Any]:
        self._flush_shifts()
        return self._shifts.read()

    def _flush_shifts(self) -> None:
        if self._new_shifts:
            self._shifts.append(np.array(self._new_shifts, SHIFT))
            self._new_shifts.clear()

    def state_dict(self) -> dict[str, Any]:
        return {
            "first_tick": self.first_tick,
            "anchors": {copy: tuple(anchor) for copy, anchor in self.anchors.items()},
            "steps": self._steps.read().view(np.uint8),
            "shifts": self.shifts().view(np.uint8),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.first_tick = state["first_tick"]
        self.anchors = {copy: Anchor(*anchor) for copy, anchor in state["anchors"].items()}
        self._steps.replace(state["steps"])
        # A failed step may have left shifts behind it, which will be made again.
        shifts = np.asarray(state["shifts"]).view(SHIFT)
        self._shifts.replace(shifts[shifts["tick"] < self.first_tick + self.length])


def fingerprint(outcomes: Outcomes, where: Any = ...) -> NDArray[np.uint16]:
    """Sixteen bits for each step, which change with any bit of its observation or reward."""
    words = outcomes.observation[where].view(np.uint32)
    reward, terminated = outcomes.reward[where].view(np.uint64), outcomes.terminated[where]
    odd = np.arange(1, 2 * words.shape[-1], 2, dtype=np.uint32) * np.uint32(0x9E3779B1)
    mixed = (words ^ (words >> 16)) @ odd + reward + terminated
    mixed = (mixed ^ (mixed >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    checks: NDArray[np.uint16] = (mixed >> 48).astype(np.uint16)
    return checks
