"""Reward clipping for the learner alone, as is usual on Atari."""

import jax.numpy as jnp

from sealegs.algorithms.reward_models.model import RewardModel, Transitions
from sealegs.algorithms.reward_models.settings import ClipSettings
from sealegs.algorithms.task import Task
from sealegs.arrays import Array, Tree


class Clip(RewardModel):
    def __init__(self, task: Task, settings: ClipSettings) -> None:
        super().__init__(task)
        self._low, self._high = settings.low, settings.high

    def reward(self, state: Tree, steps: Transitions) -> Array:
        return jnp.clip(steps.reward, self._low, self._high)
