"""Reduces per-step rows to the rows of a window-level trace."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sealegs.records.episodes import OpenEpisodes, as_written

_UNUSED = ("action", "episode", "env_index", "run")


class WindowRows:
    """Turns consecutive chunks of per-step rows into a row per window, split at shifts.

    Steps wait here until their window is whole, so the rows do not depend on the chunks.
    """

    def __init__(self, window_steps: int, num_envs: int) -> None:
        self._window_steps = window_steps
        self._num_envs = num_envs
        self._waiting = pl.DataFrame()
        self._open = OpenEpisodes.at_start(num_envs)

    def reduce(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows of the windows that this chunk completes. There may be none."""
        rows = rows.drop(_UNUSED, strict=False)
        if not self._waiting.is_empty():
            rows = pl.concat([self._waiting, rows], how="diagonal_relaxed")
        unfinished = (rows["step"][-1] + 1) % self._window_steps if len(rows) else 0
        whole = max(0, len(rows) - unfinished)
        self._waiting = rows[whole:].rechunk()
        reduced, self._open = self._summarize(rows[:whole])
        return reduced

    def flush(self) -> pl.DataFrame:
        """The rows of the unfinished last window. Changes nothing, so that a run can go on."""
        return self._summarize(self._waiting)[0]

    def state_dict(self) -> dict[str, Any]:
        return {
            "waiting": np.frombuffer(self._waiting.write_ipc(None).getvalue(), np.uint8).copy(),
            "episode_lengths": self._open.lengths,
            "episode_returns": self._open.returns,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._waiting = pl.read_ipc(np.asarray(state["waiting"]).tobytes())
        self._open = OpenEpisodes(
            np.array(state["episode_lengths"]), np.array(state["episode_returns"])
        )

    def _summarize(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, OpenEpisodes]:
        if rows.is_empty():
            return pl.DataFrame(), self._open
        windows = np.flatnonzero(rows["step"].to_numpy() % self._window_steps == 0)
        starts = np.union1d(windows, segment_starts(rows["regime_id"], self._num_envs))
        steps = np.diff(starts, append=len(rows))
        _, reward_sum, reward_spread = _moments(rows["reward"], starts)

        episodes, still_open = self._open.advance(rows)
        row_of_episode = np.searchsorted(starts, episodes.ends, side="right") - 1
        ended = pl.DataFrame(
            {
                "row": row_of_episode,
                "episode_ends": episodes.ends - starts[row_of_episode],
                "episode_lengths": episodes.lengths,
                "episode_returns": episodes.returns,
            }
        )

        columns: dict[str, Any] = {"step": rows["step"].gather(starts), "steps": steps}
        if self._num_envs > 1:
            columns["num_envs"] = np.full(len(starts), self._num_envs)
        for name in ("run_id", "regime_id", "regime_origin"):
            columns[name] = rows[name].gather(starts)
        if "detected_regime" in rows.columns:
            columns["detected_regime"] = rows["detected_regime"].gather(starts + steps - 1)
        columns |= {"reward_sum": reward_sum, "reward_spread": reward_spread}
        if "reward_components" in rows.columns:
            columns["reward_component_sums"] = _by_field(rows["reward_components"], starts)[1]
        if "info" in rows.columns:
            names = ("info_counts", "info_sums", "info_spreads")
            columns |= zip(names, _by_field(rows["info"], starts), strict=True)
        reduced = (
            pl.DataFrame(columns)
            .with_columns(row=np.arange(len(starts)))
            .join(ended.group_by("row").all(), on="row", how="left", maintain_order="left")
            .with_columns(pl.col("^episode_.*$").fill_null([]))
            .drop("row")
        )
        return reduced, still_open


def segment_starts(labels: pl.Series, num_envs: int = 1) -> NDArray[np.int64]:
    """The first row of each unbroken run of one label. The first environment speaks for all."""
    lengths = labels.gather_every(num_envs).rle().struct.field("len").to_numpy().astype(np.int64)
    starts: NDArray[np.int64] = np.cumsum(lengths) - lengths
    return starts * num_envs


def _moments(column: pl.Series, starts: NDArray[np.int64]) -> list[NDArray[Any]]:
    """Per stretch: how many values it has, their sum, and their squared distance from its mean."""
    values = as_written(column)
    known = np.isfinite(values)
    counts = np.add.reduceat(known, starts, dtype=np.int64)
    sums = np.add.reduceat(np.where(known, values, 0), starts)
    means = np.repeat(sums / np.maximum(counts, 1), np.diff(starts, append=len(values)))
    return [counts, sums, np.add.reduceat(np.where(known, values - means, 0) ** 2, starts)]


def _by_field(column: pl.Series, starts: NDArray[np.int64]) -> list[pl.Series]:
    """`_moments` for each field of a column of mappings."""
    fields = {field.name: _moments(field, starts) for field in column.struct.unnest()}
    return [
        pl.DataFrame({name: moments[index] for name, moments in fields.items()}).to_struct()
        for index in range(3)
    ]
