"""The `wandb` hook: a run's curves and configuration, in Weights & Biases."""

import json
import os
import secrets
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sealegs.arrays import Array
from sealegs.config.values.plain_data import as_json_data
from sealegs.extras import require
from sealegs.training.hooks import RunningTrainer
from sealegs.training.recording.scalars import ScalarMirror
from sealegs.training.recording.settings import WandbSettings

_ID_PREFIX = "sealegs"


class WandbHook(ScalarMirror):
    """Logs one row for each stretch of steps, at the stretch's end, with each curve's mean.

    A kill leaves W&B either behind the last checkpoint or ahead of it. So the checkpoint keeps the
    rows, and a resume logs those that W&B lacks and skips those that it has. An offline run cannot
    be appended to, and is replaced by a whole new one.
    """

    def __init__(self, settings: WandbSettings) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # or even an offline run reports
        self._wandb, self._settings = require("wandb", extra="wandb"), settings
        self._id = _ID_PREFIX + secrets.token_hex(6)
        self._run: Any = None
        self._has_ended = False
        self._rows: list[str] = []
        """The step and the values of each whole row so far, as JSON."""
        self._open: dict[int, dict[str, tuple[float, int]]] = {}
        """By step and tag, the sum and count of a row that may still gain values."""

    def on_start(self, trainer: RunningTrainer) -> None:
        super().on_start(trainer)
        config, own, paths = trainer.config, self._settings, trainer.paths
        self._total_steps, self._has_ended = config.rollout.total_steps, False
        is_quiet = not own.system_metrics
        settings = {"x_disable_stats": is_quiet, "x_disable_machine_info": is_quiet}
        mode = own.mode or os.environ.get("WANDB_MODE", "online")
        self._run = self._wandb.init(
            project=own.project or os.environ.get("WANDB_PROJECT", "sealegs"),
            entity=own.entity,
            id=self._id,
            name=config.run.name,
            group=own.group or config.run.algorithm_id,
            job_type=config.run.task,
            tags=list(own.tags) or None,
            config=as_json_data(config.to_dict()),
            dir=paths and paths.directory,
            mode=own.mode,
            resume="allow" if mode == "online" else None,
            reinit="create_new",
            settings=self._wandb.Settings(console="off", silent=True, **settings),
        )
        self._next_step: int = self._run.step
        if self._run.offline:
            self._remove_earlier_files(_ID_PREFIX if paths else self._id)
        for row in self._rows:
            self._log(*json.loads(row))

    def on_steps(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        if len(rows):  # the updates and evaluations up to their first step have all come
            self._finish_rows(rows["step"][0])
        super().on_steps(trainer, rows)

    def on_evaluations(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        for regime, step, score in rows.select("regime_id", "step", "score").iter_rows():
            self._open.setdefault(step, {})[f"evaluation/{regime}"] = score, 1

    def on_end(self, trainer: RunningTrainer) -> None:
        last = self._open.setdefault(trainer.step, {})
        for step in [step for step in self._open if step > trainer.step]:  # it ended early
            last |= self._open.pop(step)
        self._finish_rows(trainer.step)
        self._has_ended = True

    def close(self) -> None:
        run, self._run = self._run, None
        if run is not None:
            run.finish(exit_code=0 if self._has_ended else 1)

    def state_dict(self) -> dict[str, Any]:
        unfinished = {step: dict(row) for step, row in self._open.items()}
        own = {"id": self._id, "rows": "\n".join(self._rows).encode(), "open": unfinished}
        return super().state_dict() | own

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._id, self._rows = state["id"], state["rows"].decode().splitlines()
        self._open = {step: dict(row) for step, row in state["open"].items()}

    def _add(self, tag: str, steps: Array, values: Array) -> None:
        ends = np.minimum(steps + -steps % self._stretch_steps, self._total_steps)
        ends, positions = np.unique(ends, return_inverse=True)
        sums, counts = np.bincount(positions, values), np.bincount(positions)
        for end, total, count in zip(ends.tolist(), sums.tolist(), counts.tolist(), strict=True):
            row = self._open.setdefault(end, {})
            earlier_total, earlier_count = row.get(tag, (0.0, 0))
            row[tag] = earlier_total + total, earlier_count + count

    def _finish_rows(self, last_step: int) -> None:
        for step in sorted(step for step in self._open if step <= last_step):
            if row := {tag: total / count for tag, (total, count) in self._open.pop(step).items()}:
                self._rows.append(json.dumps([step, row]))
                self._log(step, row)

    def _log(self, step: int, row: dict[str, float]) -> None:
        if step >= self._next_step:
            self._run.log(row, step=step, commit=True)
            self._next_step = step + 1

    def _remove_earlier_files(self, id_prefix: str) -> None:
        current = Path(self._run.dir).parent
        for folder in current.parent.glob(f"offline-run-*-{id_prefix}*"):
            if folder != current:
                shutil.rmtree(folder, ignore_errors=True)
