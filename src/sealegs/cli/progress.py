"""The progress bar of a single run."""

import time

import polars as pl
from rich.progress import TextColumn

from sealegs.cli.terminal import err, notice
from sealegs.phrases import printable
from sealegs.training.bars import is_stale, new_bars
from sealegs.training.hooks import Hook, RunningTrainer


class ProgressBar(Hook):
    """A live bar on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._bar = new_bars(err, TextColumn("{task.fields[news]}", markup=False))

    def on_start(self, trainer: RunningTrainer) -> None:
        name, total = printable(trainer.config.run.name), trainer.config.rollout.total_steps
        self._task = self._bar.add_task(name, total=total, completed=trainer.step, news="")
        self._started = self._shown = time.monotonic()
        self._first_step = trainer.step
        self._bar.start()

    def on_steps(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        now, total = time.monotonic(), trainer.config.rollout.total_steps
        if not is_stale(err, self._shown) and trainer.step < total:
            return
        self._shown = now
        returns = trainer.recorder.scoreboard.recent_returns
        level = (
            f"return {returns.mean():.4g}"
            if len(returns)
            else f"reward {rows['reward'].to_numpy().mean():.4g}"
        )
        speed = (trainer.step - self._first_step) / (now - self._started)
        news = f"{printable(rows['regime_id'][-1])}  {level}  {speed:,.0f} steps/s"
        self._bar.update(self._task, completed=trainer.step, news=news, refresh=True)
        if not err.is_terminal:
            notice(f"{trainer.step:,} of {total:,} steps  {news}")

    def close(self) -> None:
        if err.is_terminal:
            self._bar.stop()
