"""Turning a driver's steps into the rows of the trace and of `updates.jsonl`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from sealegs.arrays import Array
from sealegs.records.layout import RunPaths
from sealegs.records.row_files import MemoryRows, RowFile, Rows
from sealegs.records.windows import WindowRows
from sealegs.regimes.labels import Labels
from sealegs.rollouts.records import StepBatch, UpdateRecords
from sealegs.training.recording.episode_peaks import episode_peaks
from sealegs.training.recording.scoreboard import Scoreboard
from sealegs.training.setup.resolve import CompiledExperiment


class Recorder:
    """Streams a run's rows to its files, or keeps them in memory if it has none."""

    def __init__(
        self, config: CompiledExperiment, paths: RunPaths | None, components: Sequence[str]
    ) -> None:
        self._name, self._num_envs = config.run.name, config.rollout.num_envs
        self._components, self._info_keys = components, list(dict.fromkeys(config.trace.info_keys))
        self.files: dict[str, Rows] = {
            name: MemoryRows()
            if paths is None
            else RowFile(getattr(paths, name), compress=name == "trace" and config.trace.compress)
            for name in ("trace", "updates", "evaluations")
        }
        self.scoreboard = Scoreboard(self._num_envs, self._info_keys)
        self._windows = None
        if config.trace.level == "windows":
            self._windows = WindowRows(config.rollout.window_steps, self._num_envs)
        self._episode = np.zeros(self._num_envs, np.int64)
        self._peaks: Array | None = None
        """For a signal that counts once per episode: its largest value in each open one."""
        if (evaluation := config.evaluation) and evaluation.signal and evaluation.per_episode:
            self._signal = self._info_keys.index(evaluation.signal)
            self._peaks = np.full(self._num_envs, np.nan)
        self._has_header = False
        self._world_is_fresh = False
        self.header: dict[str, Any] = {}
        """The first row's `run` field."""

    def record_steps(self, batch: StepBatch, labels: Labels) -> pl.DataFrame:
        """Write a batch's steps, and return them as per-step rows."""
        if not batch.steps.reward.size:
            return pl.DataFrame()
        if self._peaks is not None:
            info, ended = np.array(batch.steps.info), batch.steps.terminated | batch.steps.truncated
            info[..., self._signal], self._peaks = episode_peaks(
                info[..., self._signal], ended, self._peaks
            )
            batch = replace(batch, steps=batch.steps._replace(info=info))
        rows = self._rows(batch, labels)
        self.scoreboard.add(rows, batch.steps, labels)
        if self._windows is not None:
            self._write_trace(self._windows.reduce(rows))
        elif self._world_is_fresh:
            self._write_trace(rows[:1])
            self._write_trace(rows[1:].drop("fresh_world"))
        else:
            self._write_trace(rows)
        self._world_is_fresh = False
        return rows

    def record_updates(self, updates: UpdateRecords) -> pl.DataFrame:
        """Write the updates at which anything was measured, and return their rows."""
        measured = ~np.isnan(updates.values).all(-1)
        if not measured.any():
            return pl.DataFrame()
        columns = zip(updates.names, updates.values[measured].T, strict=True)
        values = [pl.Series(name, column, nan_to_null=True) for name, column in columns]
        rows = pl.DataFrame([pl.Series("step", updates.steps[measured]), *values])
        self.files["updates"].append(rows)
        return rows

    def mark_fresh_world(self) -> None:
        """The next row begins a new environment, and so a new episode."""
        self._world_is_fresh = True
        self._episode += self.scoreboard.open.lengths > 0
        if self._peaks is not None:
            self._peaks = np.full(self._num_envs, np.nan)

    def close(self) -> None:
        """Write what is being held back. A resume cuts it off again, and carries on."""
        try:
            if self._windows is not None:
                self._write_trace(self._windows.flush())
        finally:
            for file in self.files.values():
                file.close()

    def state_dict(self) -> dict[str, Any]:
        return {
            "files": {name: file.position() for name, file in self.files.items()},
            "episode": self._episode,
            "peaks": self._peaks,
            "has_header": self._has_header,
            "world_is_fresh": self._world_is_fresh,
            "scoreboard": self.scoreboard.state_dict(),
            "windows": self._windows and self._windows.state_dict(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restore everything but the files, which `rewind` cuts back."""
        self._episode, self._world_is_fresh = state["episode"], state["world_is_fresh"]
        self._peaks = state.get("peaks")
        self.scoreboard.load_state_dict(state["scoreboard"])
        if self._windows is not None:
            self._windows.load_state_dict(state["windows"])

    def holds(self, state: Mapping[str, Any]) -> bool:
        """Whether the files still hold every row that they did when `state` was taken."""
        return all(file.holds(state["files"][name]) for name, file in self.files.items())

    def rewind(self, state: Mapping[str, Any] | None) -> None:
        """Cut the files back to where they were in `state`, or else empty them."""
        self._has_header = state is not None and state["has_header"]
        for name, file in self.files.items():
            file.rewind(state and state["files"][name])

    def _rows(self, batch: StepBatch, labels: Labels) -> pl.DataFrame:
        steps, count = batch.steps, batch.steps.reward.size
        ended = steps.terminated | steps.truncated
        episode = self._episode + np.cumsum(ended, axis=0)
        self._episode = episode[-1]
        columns: dict[str, Any] = {
            "step": np.arange(batch.first_step, batch.first_step + count),
            "run_id": pl.repeat(self._name, count, eager=True),
            **_label_columns(steps.label.ravel(), labels),
            "reward": steps.reward.ravel(),
            "action": _action_column(steps.action),
            "terminated": steps.terminated.ravel(),
            "truncated": steps.truncated.ravel(),
            "episode": (episode - ended).ravel(),
        }
        if self._num_envs > 1:
            columns["env_index"] = np.tile(np.arange(self._num_envs), len(ended))
        if self._components:
            columns["reward_components"] = _named(self._components, steps.contributions)
        if self._info_keys:
            columns["info"] = _named(self._info_keys, steps.info)
        if batch.detection is not None:
            columns["detected_regime"] = pl.repeat(batch.detection, count, eager=True)
        if self._world_is_fresh:
            columns["fresh_world"] = pl.Series([True]).extend_constant(None, count - 1)
        return pl.DataFrame(columns)

    def _write_trace(self, rows: pl.DataFrame) -> None:
        if not self._has_header and len(rows):
            self._has_header = True
            self.files["trace"].append(rows[:1].with_columns(run=pl.Series([self.header])))
            rows = rows[1:]
        if len(rows):
            self.files["trace"].append(rows)


def _label_columns(codes: Array, labels: Labels) -> dict[str, pl.Series]:
    low, high = int(codes.min()), int(codes.max())
    columns = zip(*list(labels.codes)[low : high + 1], strict=True)
    positions = pl.Series((codes - low).astype(np.uint32))
    return {
        name: pl.Series(values, dtype=pl.String).gather(positions)
        for name, values in zip(("regime_id", "regime_origin"), columns, strict=True)
    }


def _action_column(action: Array) -> pl.Series:
    column = pl.Series(action.reshape(-1, *action.shape[2:]))
    return column.arr.to_list() if action.ndim == 3 else column


def _named(names: Sequence[str], values: Array) -> pl.Series:
    columns = values.reshape(-1, len(names)).T
    return pl.DataFrame(dict(zip(names, columns, strict=True))).to_struct()
