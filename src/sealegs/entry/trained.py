"""What `serial_pipeline` returns."""

from typing import TYPE_CHECKING

from sealegs.config.values.frozen import FrozenDict
from sealegs.export.acting import TrainedPolicy

if TYPE_CHECKING:
    from sealegs.training.result import RunResult
    from sealegs.training.trainer import Trainer


class PipelinePolicy(TrainedPolicy):
    """The greedy policy as training left it, with the run that it came from."""

    def __init__(self, trainer: "Trainer", result: "RunResult", cfg: FrozenDict) -> None:
        super().__init__(trainer.algorithm.policy, trainer.agent.learner.params)
        self.cfg = cfg
        """The compiled configuration. Its `exp_name` is the directory that was written."""
        self.result = result
        """The run's trace, evaluations, summary and metrics."""
