"""Training one experiment in one call."""

from typing import Any

from sealegs.training.compiling import ExperimentLike
from sealegs.training.result import RunResult
from sealegs.training.trainer import Trainer


def run(experiment: ExperimentLike, **options: Any) -> RunResult:
    """Train an experiment and close its environments. `options` are those of `Trainer`."""
    with Trainer(experiment, **options) as trainer:
        return trainer.train()
