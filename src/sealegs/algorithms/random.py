"""The baseline that takes any allowed action with equal chance."""

import numpy as np

from sealegs.algorithms.backend import Backend, Learner, Task
from sealegs.arrays import Array, Namespace, Tree
from sealegs.config.settings import Natural, Settings
from sealegs.policies.policy import Policy


class RandomSettings(Settings):
    """Uniformly random actions."""

    seed: Natural = 0
    """Seeds the actions."""


class UniformPolicy(Policy):
    always_samples = True

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self.actions.draw_uniform_noise(rng, shape)

    def act(
        self,
        xp: Namespace,
        params: Tree,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
    ) -> tuple[Array, Array | None]:
        return self.actions.choose(xp, noise, mask), carry


class Random(Backend):
    def __init__(self, task: Task, settings: RandomSettings) -> None:
        super().__init__(task)
        self.seed = settings.seed
        self.policy = UniformPolicy(task.observations, task.actions)

    def init(self) -> Learner:
        return Learner(policy={})
