"""`trace.tensorboard`: returns, updates and evaluations, mirrored as TensorBoard scalars."""

import time
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from sealegs.arrays import Array
from sealegs.extras import require
from sealegs.training.hooks import RunningTrainer
from sealegs.training.recording.scalars import ScalarMirror


class TensorBoardMirror(ScalarMirror):
    """A point is the mean over a stretch of steps, and stands at the stretch's last value.

    There is one event file, which a resume cuts back to its length at the checkpoint.
    """

    def __init__(self, path: Path) -> None:
        self._events = require("tensorboard.compat.proto.event_pb2", extra="tensorboard")
        self._records = require("tensorboard.summary.writer.record_writer", extra="tensorboard")
        self._path = path
        self._file: IO[bytes] | None = None
        self._size = 0
        self._open: dict[str, tuple[int, float, int]] = {}
        """By tag, the stretch in progress: its latest step, and its values' sum and count."""

    def on_start(self, trainer: RunningTrainer) -> None:
        super().on_start(trainer)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("ab")
        if self._file.tell() < self._size:  # it was deleted or damaged, so it begins again here
            self._size = 0
        self._file.truncate(self._size)
        if not self._size:
            self._write([self._events.Event(wall_time=time.time(), file_version="brain.Event:2")])

    def on_evaluations(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        scores = rows.select("regime_id", "step", "score").iter_rows()
        self._write([self._point(f"evaluation/{name}", step, x, 1) for name, step, x in scores])

    def on_end(self, trainer: RunningTrainer) -> None:
        self._write([self._point(tag, *stretch) for tag, stretch in self._open.items()])

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"size": self._size, "open": dict(self._open)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._size, self._open = state["size"], dict(state["open"])

    def _add(self, tag: str, steps: Array, values: Array) -> None:
        if not len(steps):
            return
        counts = np.ones(len(steps), np.int64)
        if tag in self._open:
            pairs = zip(self._open[tag], (steps, values, counts), strict=True)
            steps, values, counts = (np.append(*pair) for pair in pairs)
        starts = np.flatnonzero(np.diff((steps - 1) // self._stretch_steps, prepend=-1))
        *done, self._open[tag] = zip(
            np.maximum.reduceat(steps, starts).tolist(),
            np.add.reduceat(values, starts, dtype=np.float64).tolist(),
            np.add.reduceat(counts, starts).tolist(),
            strict=True,
        )
        self._write([self._point(tag, *stretch) for stretch in done])

    def _point(self, tag: str, step: int, total: float, count: int) -> Any:
        event = self._events.Event(wall_time=time.time(), step=step)
        event.summary.value.add(tag=tag, simple_value=total / count)
        return event

    def _write(self, events: list[Any]) -> None:
        if events and self._file is not None:
            writer = self._records.RecordWriter(self._file)
            for event in events:
                writer.write(event.SerializeToString())
            writer.flush()
            self._size = self._file.tell()
