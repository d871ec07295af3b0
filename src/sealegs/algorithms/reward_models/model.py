"""What a reward model is: pure functions over a state of its own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array, Tree


class Transitions(NamedTuple):
    """Steps, as in a `Rollout`. Every array begins `[rows]`."""

    observation: Array
    action: Array
    reward: Array
    next_observation: Array
    terminated: Array


class RewardModel(ABC):
    """It is constructed as `model(task, **params)`, and then never changes.

    After each window it learns, and then gives the rewards that the algorithm learns from. `init`
    and `draw` run on the host. `learn` and `reward` are compiled.
    """

    def __init__(self, task: Task) -> None:
        self.task = task

    def init(self, rng: np.random.Generator) -> Tree:
        """The state before any learning: a tree of arrays."""
        return ()

    def draw(self, block: Block, rng: np.random.Generator) -> Tree:
        """What `learn` is given besides experience: arrays with a row for each window."""
        return ()

    def learn(
        self, state: Tree, steps: Transitions, draws: Tree
    ) -> tuple[Tree, Mapping[str, Array]]:
        """Learn from one window. Returns the next state, and scalars for `updates.jsonl`."""
        return state, {}

    @abstractmethod
    def reward(self, state: Tree, steps: Transitions) -> Array:
        """The `[rows]` of rewards that take the place of `steps.reward`."""

    @property
    def learns(self) -> bool:
        return type(self).learn is not RewardModel.learn
