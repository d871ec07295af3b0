"""`sealegs.run`: an experiment or a sweep, in one call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, overload

from sealegs.config.documents import Document
from sealegs.config.schemas.experiment import ExperimentConfig
from sealegs.config.schemas.sweep import SweepConfig, read_sweep
from sealegs.config.tracking.file_access import start_logging
from sealegs.config.values.frozen import thaw
from sealegs.sweeps.plan import SweepLike, plan_sweep
from sealegs.sweeps.result import SweepResult
from sealegs.sweeps.sweep_run import run_sweep
from sealegs.training.result import RunResult
from sealegs.training.setup.resolve import ExperimentLike, compile_experiment


@overload
def run(document: ExperimentConfig, *, workers: int | None = None, **options: Any) -> RunResult: ...
@overload
def run(document: SweepConfig, *, workers: int | None = None, **options: Any) -> SweepResult: ...
@overload
def run(
    document: Mapping[str, Any] | str | Path, *, workers: int | None = None, **options: Any
) -> Any: ...
def run(
    document: ExperimentLike | SweepLike, *, workers: int | None = None, **options: Any
) -> RunResult | SweepResult:
    """Train an experiment in this process, or a sweep's cells in worker processes.

    Args:
        document: A model, a mapping, or the path of a file. One with a `base` is a sweep.
        workers: How many of a sweep's cells run at once. By default, as many as the cores allow.
        **options: Those of `Trainer` for an experiment, and of `run_sweep` for a sweep.
    """
    start_logging()  # a Python document may import the environment
    model = _as_model(document)
    if isinstance(model, SweepConfig):
        return run_sweep(plan_sweep(model), workers=workers, **options)
    from sealegs.training.trainer import Trainer

    with Trainer(model, **options) as trainer:
        return trainer.train()


def _as_model(given: ExperimentLike | SweepLike) -> ExperimentConfig | SweepConfig:
    if isinstance(given, ExperimentConfig | SweepConfig):
        return given
    document = Document(thaw(given)) if isinstance(given, Mapping) else read_sweep(given)
    if SweepConfig.model_fields.keys() & document.data and "env" not in document.data:
        return SweepConfig.from_document(document)
    return compile_experiment(document)
