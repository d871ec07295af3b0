"""A trained policy as an algorithm that learns nothing, for evaluation and for bundles."""

import dataclasses

import numpy as np

from sealegs.algorithms.base import LABELS, Algorithm, TrainState
from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array, Tree
from sealegs.policies.policy import Policy


class Frozen(Algorithm):
    """Acts with given parameters. Not even its normaliser moves."""

    def __init__(self, task: Task, policy: Policy, params: Tree, *, samples: bool, seed: int = 0):
        super().__init__(dataclasses.replace(task, actions=policy.actions))
        self.policy, self.seed = policy, seed
        self.privileges = frozenset([LABELS] if policy.observations.regimes else [])
        self._params = params
        self._samples = samples or policy.always_samples

    def init(self) -> TrainState:
        return TrainState(self._params)

    def noise(self, block: Block) -> Array:
        noise = super().noise(block)
        return noise if self._samples else np.zeros_like(noise)
