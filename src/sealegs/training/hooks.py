"""What runs between two calls of the driver."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import polars as pl

if TYPE_CHECKING:
    from sealegs.agents.agent import Agent
    from sealegs.checkpoint import Checkpoint
    from sealegs.training.recording.recorder import Recorder
    from sealegs.training.setup.resolve import CompiledExperiment


class RunningTrainer(Protocol):
    """The `Trainer`, as far as a hook needs it."""

    checkpoint: Checkpoint
    recorder: Recorder

    @property
    def config(self) -> CompiledExperiment: ...

    @property
    def step(self) -> int: ...

    @property
    def agent(self) -> Agent: ...

    @property
    def resumed(self) -> bool: ...

    @property
    def hooks(self) -> Sequence[Hook]: ...

    def stop(self, *, finished: bool = False) -> None: ...


class Hook:
    """Override what you need. A hook may read the trainer, and may call `trainer.stop()`.

    One that keeps state defines `state_dict` and `load_state_dict`, and is saved with the run.
    """

    def on_start(self, trainer: RunningTrainer) -> None:
        """Training is about to begin or, if `trainer.resumed`, to go on."""

    def next_due(self, step: int) -> int | None:
        """The first step after `step` at which `on_due` should run. The run pauses just there."""
        return None

    def on_due(self, trainer: RunningTrainer) -> None:
        """The step that `next_due` named has been reached."""

    def on_steps(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        """Some steps have been recorded. How many come at a time varies from run to run."""

    def on_updates(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        """Some rows have been added to `updates.jsonl`."""

    def on_evaluations(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        """The frozen policy has been scored, and these rows added to `evaluations.jsonl`."""

    def on_end(self, trainer: RunningTrainer) -> None:
        """The run has finished, and its last checkpoint is saved."""

    def close(self) -> None:
        """Training is over, however it ended."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass


def next_multiple(step: int, every_steps: int | None) -> int | None:
    """`next_due` for something periodic."""
    return None if every_steps is None else (step // every_steps + 1) * every_steps


def earliest(*steps: int | None) -> int | None:
    return min((step for step in steps if step is not None), default=None)
