"""PPO's update: estimate advantages, then take several epochs of clipped minibatch steps."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.advantages import generalized_advantages
from sealegs.algorithms.base import LABELS, Metrics
from sealegs.algorithms.gradient import GradientAlgorithm
from sealegs.algorithms.methods.update_context import UpdateContext
from sealegs.algorithms.metrics import MetricVector
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.ppo.loss import Batch, ppo_loss
from sealegs.algorithms.ppo.settings import PPOSettings
from sealegs.algorithms.task import Block, Task, generator
from sealegs.arrays import Array, Tree
from sealegs.buffers.rollout import Rollout
from sealegs.policies import normalizer
from sealegs.policies.observations import ObservationLayout

_INHERITED_WINDOWS = 16
"""A new expert's statistics of returns count as this many windows, so they soon become its own."""


class PPO(GradientAlgorithm):
    settings: PPOSettings

    def __init__(self, task: Task, settings: PPOSettings) -> None:
        self.anneals = settings.anneal_learning_rate
        self.privileges = frozenset([LABELS] if settings.told_regime else [])
        self._per_epoch = math.ceil(task.window_steps / settings.minibatch_size)
        super().__init__(task, settings)

    def observation_layout(self) -> ObservationLayout:
        layout = self.task.observations
        return layout.with_regimes(self.task.regimes) if self.settings.told_regime else layout

    def minibatches(self) -> tuple[int, int]:
        rows = math.ceil(self.task.window_steps / self._per_epoch)
        return self.settings.epochs * self._per_epoch, rows

    def initial_params(self) -> Tree:
        return self.policy.init(generator(self.seed, "weights"), self.settings.initial_log_std)

    def initial_statistics(self, weights: Array) -> Tree:
        return {"returns": normalizer.initial_moments(), "average_reward": np.zeros((), np.float32)}

    def inherited_statistics(self, statistics: Tree, weights: Array) -> Tree:
        returns = statistics["returns"]
        count = jnp.minimum(returns["count"], _INHERITED_WINDOWS * self.task.window_steps)
        return {**statistics, "returns": {**returns, "count": count}}

    def value_scale(self, statistics: Tree) -> tuple[Array, Array]:
        return statistics["returns"]["mean"], normalizer.deviation(jnp, statistics["returns"])

    def draw_for_learning(self, block: Block) -> Array:
        """The rows of each minibatch: `[windows, epochs, minibatches, rows]`."""
        steps, epochs, rows = self.task.window_steps, self.settings.epochs, self.minibatches()[1]
        order = np.tile(np.arange(steps, dtype=np.int32), (block.windows, epochs, 1))
        if self._per_epoch > 1:
            block.generator(self.seed, "minibatches").permuted(order, axis=-1, out=order)
        # Where the window does not divide evenly, the last minibatch borrows from the first.
        order = np.concatenate([order, order[..., : self._per_epoch * rows - steps]], -1)
        return order.reshape(block.windows, epochs, self._per_epoch, rows)

    def learn(
        self, params: Params, rollout: Rollout, context: UpdateContext
    ) -> tuple[Params, Metrics]:
        steps = rollout.rows()
        inputs = self.inputs(params, steps.observation), self.inputs(params, steps.next_observation)
        output, advantage, returns = self._estimate(params, rollout, *inputs)
        assert steps.log_prob is not None
        used: Any = ...
        orders = context.draws
        if steps.valid is not None:
            used = _valid_rows(steps.valid)
            orders = used[orders]
        params = params._replace(
            statistics=self._tracked_returns(params.statistics, returns[used], steps.reward[used])
        )
        target = self._as_output(params.statistics, returns)
        batch = Batch(
            inputs[0], steps.mask, steps.action, steps.log_prob, output, advantage, target
        )

        def minibatch(params: Params, plan: tuple[Batch, Array]) -> tuple[Params, MetricVector]:
            loss = partial(ppo_loss, batch=plan[0], policy=self.policy, settings=self.settings)
            params, metrics = context.gradient_step(params, loss, plan[1])
            return params, MetricVector.mean_of(metrics)

        def epoch(params: Params, plan: tuple[Array, Array]) -> tuple[Params, MetricVector]:
            current, (order, indices) = batch, plan
            if self.settings.recompute_advantages:
                _, fresh, returns = self._estimate(params, rollout, *inputs)
                target = self._as_output(params.statistics, returns)
                current = batch._replace(advantage=fresh, target=target)
            return jax.lax.scan(minibatch, params, (self._gathered(current, order), indices))

        indices = np.arange(self.minibatches()[0], dtype=np.int32).reshape(orders.shape[:2])
        params, metrics = jax.lax.scan(epoch, params, (orders, indices))
        explained = 1 - advantage[used].var() / returns[used].var()
        return params, {**metrics.to_dict(), "explained_variance": explained}

    def _estimate(
        self, params: Params, rollout: Rollout, inputs: Array, next_inputs: Array
    ) -> tuple[Array, Array, Array]:
        """The critic's output, the advantage and the return, for each row."""
        settings, statistics = self.settings, params.statistics
        weights = self.unflatten(params.weights)
        outputs = [self.policy.network(jnp, weights, x)[1] for x in (inputs, next_inputs)]
        value, next_value = (
            self._as_value(statistics, output).reshape(rollout.reward.shape) for output in outputs
        )
        terminal_value = 0.0
        if settings.reward_centring:
            # A terminal state pays 0 for ever, and that must be centred too, or the best policy
            # would change (Naik et al., 2024).
            rollout = rollout._replace(reward=rollout.reward - statistics["average_reward"])
            terminal_value = -statistics["average_reward"] / (1 - settings.gamma)
        advantage = generalized_advantages(
            rollout,
            value,
            next_value,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            terminal_value=terminal_value,
        )
        return outputs[0], advantage.ravel(), (advantage + value).ravel()

    def _tracked_returns(self, statistics: Tree, returns: Array, reward: Array) -> Tree:
        settings, statistics = self.settings, dict(statistics)
        if settings.normalize_values:
            horizon = settings.normalizer_horizon_steps
            statistics["returns"] = normalizer.track(jnp, statistics["returns"], returns, horizon)
        if rate := settings.reward_centring:
            statistics["average_reward"] += rate * (reward.mean() - statistics["average_reward"])
        return statistics

    def _as_value(self, statistics: Tree, output: Array) -> Array:
        mean, deviation = self.value_scale(statistics)
        return mean + deviation * output if self.settings.normalize_values else output

    def _as_output(self, statistics: Tree, value: Array) -> Array:
        mean, deviation = self.value_scale(statistics)
        return (value - mean) / deviation if self.settings.normalize_values else value

    def _gathered(self, batch: Batch, order: Array) -> Batch:
        """One epoch's minibatches, gathered and standardised together: `[minibatches, rows]`."""
        batches: Batch = jax.tree.map(lambda x: x.at[order].get(mode="promise_in_bounds"), batch)
        if not self.settings.normalize_advantages or order.shape[-1] == 1:
            return batches
        centred = batches.advantage - batches.advantage.mean(-1, keepdims=True)
        spread = batches.advantage.std(-1, keepdims=True, ddof=1)
        return batches._replace(advantage=centred / (spread + 1e-8))


def _valid_rows(valid: Array) -> Array:
    """For each row: itself if it is valid, and otherwise a valid one to take its place."""
    rows = jnp.arange(len(valid))
    (kept,) = jnp.nonzero(valid, size=len(valid))
    return jnp.where(valid, rows, kept[rows % jnp.maximum(valid.sum(), 1)])
