"""What DI-engine's evaluator does with a score: keep the best policy, and stop at `stop_value`."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from sealegs.training.hooks import Hook, RunningTrainer

_KEPT = ("policy", "optimizer", "loss", "progress", "experiment")
"""Enough to export it or start from it. The buffer and the env would slow each save."""


class BestAndStop(Hook):
    """Under a schedule, a score is the mean over the regimes that were evaluated."""

    def __init__(self, path: Path, stop_value: float | None, report: Callable[[str], None]) -> None:
        self._path, self._stop_value, self._report = path, stop_value, report
        self._best, self._has_updated, self._has_reached = -math.inf, False, False

    def on_start(self, trainer: RunningTrainer) -> None:
        if self._has_reached:  # killed between its last checkpoint and its summary
            trainer.stop(finished=True)

    def on_updates(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        self._has_updated = True

    def on_evaluations(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        score = float(rows["score"].to_numpy().mean())
        if score > self._best:
            self._best = score
            metadata = {"step": trainer.step, "score": score, "stop_value": repr(self._stop_value)}
            trainer.checkpoint.save(self._path, components=_KEPT, metadata=metadata)
            self._report(f"Step {trainer.step:,}: mean return {score:.5g}, the best so far")
        is_enough = self._stop_value is not None and score >= self._stop_value
        if is_enough and self._has_updated and not self._has_reached:
            self._has_reached = True
            self._report(f"Step {trainer.step:,}: reached the stop_value of {self._stop_value:g}")
            trainer.stop(finished=True)

    def state_dict(self) -> dict[str, Any]:
        return {"best": self._best, "updated": self._has_updated, "reached": self._has_reached}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._best, self._has_updated = state["best"], state["updated"]
        self._has_reached = state["reached"]
