"""The curves that trackers show, from a run's rows."""

from abc import ABC, abstractmethod
from typing import Any

import polars as pl

from sealegs.arrays import Array
from sealegs.records.episodes import OpenEpisodes
from sealegs.training.hooks import Hook, RunningTrainer

_MOST_POINTS = 2000
"""For each curve. A tracker shows fewer still, and writing a point is slow."""


class ScalarMirror(Hook, ABC):
    """Names each value of the steps and updates, for a subclass to average over stretches."""

    _episodes: OpenEpisodes | None = None

    def on_start(self, trainer: RunningTrainer) -> None:
        rollout = trainer.config.rollout
        self._stretch_steps = max(rollout.window_steps, -(-rollout.total_steps // _MOST_POINTS))
        self._episodes = self._episodes or OpenEpisodes.at_start(rollout.num_envs)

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

    def state_dict(self) -> dict[str, Any]:
        return {"episodes": self._episodes and (self._episodes.lengths, self._episodes.returns)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._episodes = state["episodes"] and OpenEpisodes(*state["episodes"])

    @abstractmethod
    def _add(self, tag: str, steps: Array, values: Array) -> None:
        """Take some values of one curve, each with the number of steps taken by then."""
