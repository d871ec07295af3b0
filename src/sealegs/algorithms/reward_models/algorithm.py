"""Reward models as a wrapper: an algorithm's update, on the rewards that they give."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import jax.numpy as jnp

from sealegs.algorithms.base import Algorithm, Metrics, TrainState
from sealegs.algorithms.off_policy.algorithm import OffPolicyAlgorithm
from sealegs.algorithms.reward_models.model import RewardModel, Transitions
from sealegs.algorithms.task import Block, generator
from sealegs.arrays import Array, Tree
from sealegs.buffers.replay import Sample
from sealegs.buffers.rollout import Rollout
from sealegs.config.parsing.source import within
from sealegs.config.registry import REWARD_MODELS
from sealegs.errors import SettingError
from sealegs.trees.operations import select


class WithRewardModels(Algorithm):
    """Wraps any algorithm. Each model is given the rewards of the one before it.

    A replay buffer outlasts a model's opinion. So under an off-policy algorithm, the models from
    the first one that learns are applied to each replayed minibatch, and not to what is stored.
    """

    def __init__(self, algorithm: Algorithm, entries: Sequence[Mapping[str, Any]]) -> None:
        super().__init__(algorithm.task)
        self.algorithm, self.policy, self.replay = algorithm, algorithm.policy, algorithm.replay
        self.seed, self.privileges = algorithm.seed, algorithm.privileges
        self.anneals, self.takes_policy = algorithm.anneals, algorithm.takes_policy
        self.models: dict[str, RewardModel] = {}
        self._on_replay: list[str] = []
        for index, entry in enumerate(entries):
            params = dict(entry)
            name = params.pop("name")
            with within("reward_models", index):
                model = self.models[name] = REWARD_MODELS.build(name, params, self.task)
                if not isinstance(model, RewardModel):
                    problem = f"{name} must subclass sealegs.algorithms.reward_models.RewardModel"
                    raise SettingError((), problem)
            if isinstance(algorithm, OffPolicyAlgorithm) and (model.learns or self._on_replay):
                self._on_replay.append(name)

    def init(self) -> TrainState:
        return _joined(self.algorithm.init(), self._initial_states())

    def start_from(self, state: TrainState, params: Tree) -> TrainState:
        inner, states = _parted(state)
        return _joined(self.algorithm.start_from(inner, params), states)

    def restarted(self, state: TrainState) -> TrainState:
        return _joined(self.algorithm.restarted(_parted(state)[0]), self._initial_states())

    def noise(self, block: Block) -> Array:
        return self.algorithm.noise(block)

    def draw(self, block: Block) -> Tree:
        return self.algorithm.draw(block), {
            name: model.draw(block, block.generator(self.seed, f"reward model {name}'s draws"))
            for name, model in self.models.items()
        }

    def update(
        self, state: TrainState, rollout: Rollout, draws: Tree
    ) -> tuple[TrainState, Metrics]:
        state, before = _parted(state)
        steps, states = self._transitions(rollout), {}
        own: dict[str, Array] = {}
        for name, model in self.models.items():
            states[name], measured = model.learn(before[name], steps, draws[1][name])
            own |= {f"{name}_{key}": value for key, value in measured.items()}
            steps = steps._replace(reward=self._reward(name, states, steps))
            if name not in self._on_replay:
                rollout = rollout._replace(reward=steps.reward.reshape(rollout.reward.shape))
        own["shaped_reward"] = steps.reward.mean()

        state, metrics = self._relabelling(states).update(state, rollout, draws[0])
        # A window of the warm-up has no row in `updates.jsonl`.
        is_idle = jnp.isnan(jnp.array([*metrics.values()], jnp.float32)).all() & bool(metrics)
        own = {name: jnp.where(is_idle, jnp.nan, value) for name, value in own.items()}
        return _joined(state, select(state.control.frozen, before, states)), {**metrics, **own}

    def _initial_states(self) -> Tree:
        return {
            name: model.init(generator(self.seed, f"reward model {name}"))
            for name, model in self.models.items()
        }

    def _relabelling(self, states: Tree) -> Algorithm:
        """The algorithm, with these states' rewards in each minibatch that it replays."""
        if not self._on_replay:
            return self.algorithm
        algorithm: Any = copy.copy(self.algorithm)
        algorithm.reward_of = partial(self._replayed_reward, states)
        return algorithm  # type: ignore[no-any-return]

    def _replayed_reward(self, states: Tree, given: Rollout | Sample) -> Array:
        steps = self._transitions(given)
        for name in self._on_replay:
            steps = steps._replace(reward=self._reward(name, states, steps))
        return steps.reward.reshape(given.reward.shape)

    def _reward(self, name: str, states: Tree, steps: Transitions) -> Array:
        reward = jnp.asarray(self.models[name].reward(states[name], steps), jnp.float32)
        if reward.shape != steps.reward.shape:
            problem = f"{name} must give rewards of shape {steps.reward.shape}, not {reward.shape}"
            raise SettingError((), problem)
        return reward

    def _transitions(self, steps: Rollout | Sample) -> Transitions:
        terminated = steps.terminated if isinstance(steps, Rollout) else steps.discount == 0
        size, leading = self.task.observations.size, steps.reward.ndim  # with no oracle's labels
        now, then = steps.observation[..., :size], steps.next_observation[..., :size]
        columns = now, steps.action, steps.reward, then, terminated
        return Transitions(*(x.reshape(steps.reward.size, *x.shape[leading:]) for x in columns))


def _joined(state: TrainState, states: Tree) -> TrainState:
    return state._replace(statistics={"algorithm": state.statistics, "reward_models": states})


def _parted(state: TrainState) -> tuple[TrainState, Tree]:
    statistics = state.statistics
    return state._replace(statistics=statistics["algorithm"]), statistics["reward_models"]
