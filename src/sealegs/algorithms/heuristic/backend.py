"""The `heuristic` backend."""

from collections.abc import Callable

import numpy as np

from sealegs.algorithms.backend import Backend, Learner, Task
from sealegs.algorithms.heuristic.rules import Knobs, inbound_scores, knobs_of, outbound_scores
from sealegs.algorithms.heuristic.settings import HeuristicSettings
from sealegs.arrays import Array, Namespace, Tree
from sealegs.envs.operations.inbound import Inbound
from sealegs.envs.operations.outbound import Outbound
from sealegs.errors import SettingError
from sealegs.policies.policy import Policy

Scores = Callable[[Namespace, Knobs, Array], Array]


class RulePolicy(Policy):
    """Takes the allowed action that its rule scores highest. It never samples."""

    def __init__(self, task: Task) -> None:
        super().__init__(task.observations, task.actions)
        self.scores = _scores_for(task)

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


class Heuristic(Backend):
    def __init__(self, task: Task, settings: HeuristicSettings) -> None:
        super().__init__(task)
        self.policy = RulePolicy(task)
        self._settings = settings

    def init(self) -> Learner:
        return Learner(policy=knobs_of(self._settings))


def _scores_for(task: Task) -> Scores:
    env = getattr(task.env, "unwrapped", task.env)
    world = getattr(env, "compiled", env)
    if not isinstance(world, Outbound | Inbound):
        raise SettingError(
            (),
            "the heuristic backend has rules for sealegs/Outbound-v0 and sealegs/Inbound-v0 only. "
            "For a baseline in another environment, use random",
        )
    shapes = (task.observations.size, task.actions.outputs)
    if shapes != (world.fields.size, len(world.action_names)):
        raise SettingError(
            (),
            "the heuristic backend needs the world's own observations and actions, "
            "so remove the wrapper that changes them",
        )
    return outbound_scores if isinstance(world, Outbound) else inbound_scores
