"""The `heuristic` backend."""

from typing import Any, Self

import numpy as np

from sealegs.algorithms.base import Algorithm, TrainState
from sealegs.algorithms.heuristic.rules import SCORES, rule_params
from sealegs.algorithms.heuristic.settings import HeuristicSettings
from sealegs.algorithms.task import Task
from sealegs.arrays import Array, Namespace, Tree
from sealegs.envs.operations.inbound import Inbound
from sealegs.envs.operations.outbound import Outbound
from sealegs.errors import SettingError
from sealegs.policies.actions import Actions
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.policy import Policy
from sealegs.policies.recipes import Recipe


class RulePolicy(Policy):
    """Takes the allowed action that its rule scores highest. It never samples."""

    def __init__(self, observations: ObservationLayout, actions: Actions, world: str) -> None:
        super().__init__(observations, actions)
        self.world, self.scores = world, SCORES[world]

    def recipe(self) -> dict[str, Any]:
        return {"world": self.world}

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        return cls(recipe.observations, recipe.actions, recipe["world"])

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return np.zeros((*shape, self.actions.outputs), np.float32)

    def act(
        self,
        xp: Namespace,
        params: Tree,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
    ) -> tuple[Array, Array | None]:
        return self.actions.choose(xp, self.scores(xp, params, observation), mask), carry


class Heuristic(Algorithm):
    def __init__(self, task: Task, settings: HeuristicSettings) -> None:
        super().__init__(task)
        self.policy = RulePolicy(task.observations, task.actions, _world_of(task))
        self._settings = settings

    def init(self) -> TrainState:
        return TrainState(params=rule_params(self._settings))


def _world_of(task: Task) -> str:
    env = getattr(task.env, "unwrapped", task.env)
    world = getattr(env, "compiled", env)
    if world is None:  # an `Agent` has only the spaces to go by
        sizes = task.observations.size, task.actions.outputs
        kinds = (
            kind
            for kind in (Outbound, Inbound)
            if (kind.fields.size, len(kind.action_names)) == sizes
        )
        world = next((kind() for kind in kinds), None)
    if not isinstance(world, Outbound | Inbound):
        raise SettingError(
            (),
            "the heuristic backend has rules for sealegs/Outbound-v0 and sealegs/Inbound-v0 only. "
            "For a baseline in another environment, use random or scripted",
        )
    if task.spaces not in (None, (world.observation_space, world.action_space)):
        raise SettingError(
            (),
            "the heuristic backend needs the world's own observations and actions, "
            "so remove the wrapper that changes them",
        )
    return "outbound" if isinstance(world, Outbound) else "inbound"
