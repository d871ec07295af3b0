"""What runs between two calls of the driver."""

from __future__ import annotations

import logging
import sys
import traceback
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import polars as pl

from sealegs.config.factories import call_factory
from sealegs.config.parsing.source import within
from sealegs.config.registry import HOOKS
from sealegs.errors import RunError, SettingError, describe_with_place

if TYPE_CHECKING:
    from sealegs.agents.agent import Agent
    from sealegs.checkpoint import Checkpoint
    from sealegs.config.schemas.environment import FactoryConfig
    from sealegs.records.layout import RunPaths
    from sealegs.training.recording.recorder import Recorder
    from sealegs.training.setup.resolve import CompiledExperiment

_log = logging.getLogger(__name__)
_OF_THE_RUN = ("EvaluationHook", "TensorBoardMirror", "BestAndStop")
"""Hooks that the user did not ask for as such, whose failures are the run's own."""

register_hook = HOOKS.register
"""Decorates a `Hook` subclass, so that a document's `hooks` can name it."""


class RunningTrainer(Protocol):
    """The `Trainer`, as far as a hook needs it."""

    checkpoint: Checkpoint
    recorder: Recorder
    paths: RunPaths | None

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
        """What each checkpoint keeps for it: numbers, text, arrays and containers of them."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The run is resuming, and `on_start` comes next."""


def build_hooks(entries: Sequence[FactoryConfig]) -> list[Hook]:
    """The hooks of a document's `hooks` section."""
    hooks = []
    for index, entry in enumerate(entries):
        with within("hooks", index):
            if ":" in entry.id:
                hook = call_factory(entry.id, entry.kwargs)
            else:
                with within("kwargs"):
                    hook = HOOKS.build(entry.id, entry.kwargs)
            if not isinstance(hook, Hook):
                problem = f"{entry.id} returned a {type(hook).__name__}, which is no sealegs.Hook"
                raise SettingError(("id",), problem)
        hooks.append(hook)
    return hooks


def close_hooks(hooks: Sequence[Hook]) -> None:
    """Close them all. If the run is already failing, that cause is the one to raise."""
    is_failing, errors = sys.exception() is not None, []
    for hook in hooks:
        try:
            hook.close()
        except Exception as error:
            errors.append(error)
    for each in errors[not is_failing :]:
        _log.warning("%s", describe_failure(each))
    if errors and not is_failing:
        raise RunError(describe_failure(errors[0])) from errors[0]


def failing_hook(error: BaseException) -> str | None:
    """The method of a hook from which an error came, if it did."""
    calls = [
        f"{type(hook).__name__}.{frame.f_code.co_name}"
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if isinstance(hook := frame.f_locals.get("self"), Hook)
        and frame.f_code.co_name in vars(Hook)
        and type(hook).__name__ not in _OF_THE_RUN
    ]
    return calls[-1] if calls else None


def describe_failure(error: BaseException) -> str:
    hook = failing_hook(error)
    return (f"the hook {hook} raised " if hook else "") + describe_with_place(error)


def next_multiple(step: int, every_steps: int | None) -> int | None:
    """`next_due` for something periodic."""
    return None if every_steps is None else (step // every_steps + 1) * every_steps


def earliest(*steps: int | None) -> int | None:
    return min((step for step in steps if step is not None), default=None)
