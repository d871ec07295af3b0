"""The baseline that takes any allowed action with equal chance."""

from sealegs.algorithms.base import Algorithm, TrainState
from sealegs.algorithms.task import Task
from sealegs.config.settings import Natural, Settings
from sealegs.policies.uniform import UniformPolicy


class RandomSettings(Settings):
    """Uniformly random actions."""

    seed: Natural = 0
    """Seeds the actions."""


class Random(Algorithm):
    def __init__(self, task: Task, settings: RandomSettings) -> None:
        super().__init__(task)
        self.seed = settings.seed
        self.policy = UniformPolicy(task.observations, task.actions)

    def init(self) -> TrainState:
        return TrainState(params={})
