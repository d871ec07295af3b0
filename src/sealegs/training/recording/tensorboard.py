"""`trace.tensorboard`: returns, updates and evaluations, mirrored as TensorBoard scalars."""

import time
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from sealegs.arrays import Array
from sealegs.extras import require
from sealegs.records.episodes import OpenEpisodes
from sealegs.training.hooks import Hook, RunningTrainer

_MOST_POINTS = 2000
"""For each curve. TensorBoard shows fewer still, and its writer's checksums are slow."""


class TensorBoardMirror(Hook):
    """A point is the mean over a stretch of steps, and stands at the stretch's last value.

    There is one event file, which a resume cuts back to its length at the checkpoint.
    """

    def __init__(self, path: Path) -> None:
        self._events = require("tensorboard.compat.proto.event_pb2", extra="tensorboard")
        self._records = require("tensorboard.summary.writer.record_writer", extra="tensorboard")
        self._path = path
        self._file: IO[bytes] | None = None
        self._size = 0
        self._episodes: OpenEpisodes | None = None
        self._open: dict[str, tuple[int, float, int]] = {}
        """By tag, the stretch in progress: its latest step, and its values' sum and count."""

    def on_start(self, trainer: RunningTrainer) -> None:
        rollout = trainer.config.rollout
        self._stretch_steps = max(rollout.window_steps, -(-rollout.total_steps // _MOST_POINTS))
        self._episodes = self._episodes or OpenEpisodes.at_start(rollout.num_envs)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("ab")
        if self._file.tell() < self._size:  # it was deleted or damaged, so it begins again here
            self._size = 0
        self._file.truncate(self._size)
        if not self._size:
            self._write([self._events.Event(wall_time=time.time(), file_version="brain.Event:2")])

    def on_steps(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        if rows.is_empty() or self._episodes is None:
            return
        episodes, self._episodes = self._episodes.advance(rows)
        steps = rows["step"].to_numpy() + 1
        self._add("train/reward", steps, rows["reward"].to_numpy())
        self._add("train/episode_return", steps[episodes.ends], episodes.returns)
        self._add("train/episode_steps", steps[episodes.ends], episodes.lengths)

    def on_updates(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        for column in rows.drop("step"):
            known = column.is_not_null()
            tag = column.name if "/" in column.name else f"update/{column.name}"
            self._add(tag, rows["step"].filter(known).to_numpy(), column.filter(known).to_numpy())

    def on_evaluations(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        scores = rows.select("regime_id", "step", "score").iter_rows()
        self._write([self._point(f"evaluation/{name}", step, x, 1) for name, step, x in scores])

    def on_end(self, trainer: RunningTrainer) -> None:
        self._write([self._point(tag, *stretch) for tag, stretch in self._open.items()])

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def state_dict(self) -> dict[str, Any]:
        episodes = self._episodes and (self._episodes.lengths, self._episodes.returns)
        return {"size": self._size, "open": dict(self._open), "episodes": episodes}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._size, self._open = state["size"], dict(state["open"])
        self._episodes = state["episodes"] and OpenEpisodes(*state["episodes"])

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
