"""PPO's update: estimate advantages, then take several epochs of clipped minibatch steps."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.advantages import generalized_advantages
from sealegs.algorithms.base import Metrics
from sealegs.algorithms.gradient import GradientAlgorithm
from sealegs.algorithms.methods.update_context import UpdateContext
from sealegs.algorithms.metrics import MetricVector
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.ppo.buffer import RolloutBuffer, Steps
from sealegs.algorithms.ppo.loss import Batch, ppo_loss
from sealegs.algorithms.ppo.settings import PPOSettings
from sealegs.algorithms.task import Block, Task, generator
from sealegs.arrays import Array, Tree
from sealegs.buffers.rollout import Rollout
from sealegs.buffers.sequences import following, sequence_rows
from sealegs.policies import normalizer

_INHERITED_WINDOWS = 16
"""A new expert's statistics of returns count as this many windows, so they soon become its own."""
_AGE_PER_DRAWN = 4
"""A young learner draws from the last quarter of its life. Its first steps would hold it back."""
_GATHERED_FLOATS = 2**18
"""Up to this many numbers of observations, all of an update's minibatches are gathered at once."""


class PPO(GradientAlgorithm):
    settings: PPOSettings

    def __init__(self, task: Task, settings: PPOSettings) -> None:
        self.anneals = settings.anneal_learning_rate
        self._per_epoch = math.ceil(task.window_steps / settings.minibatch_size)
        # Estimating advantages again needs the window's next observations, which no buffer holds.
        held = 0 if settings.recompute_advantages else settings.buffer_steps or 0
        self._is_buffered = held > task.window_steps
        super().__init__(task, settings)
        self.buffer = RolloutBuffer(task, self.stored_fields(), held) if self._is_buffered else None

    def minibatches(self) -> tuple[int, int]:
        settings, steps = self.settings, self.task.window_steps
        if self._is_buffered:
            rows = settings.in_whole_sequences(settings.minibatch_size)
            return math.ceil(settings.epochs * steps / rows), rows
        rows = settings.in_whole_sequences(math.ceil(steps / self._per_epoch))
        return settings.epochs * self._per_epoch, rows

    def initial_buffer(self) -> Tree:
        return self.buffer.init() if self.buffer else ()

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
        """Each minibatch's rows, `[windows, epochs, count, rows]`.

        With a buffer, they count back from its newest row. With a memory, they are the first rows
        of its sequences.
        """
        (count, rows), rng = self.minibatches(), block.generator(self.seed, "minibatches")
        drawn = rows // self.settings.sequence_length
        if self.buffer:
            is_small = count * rows * self.policy.input_size <= _GATHERED_FLOATS
            shape = (block.windows, 1, count) if is_small else (block.windows, count, 1)
            reach = np.clip(
                block.ages // _AGE_PER_DRAWN, self.task.window_steps, self.buffer.capacity
            )
            return rng.integers(reach.reshape(-1, 1, 1, 1), size=(*shape, drawn), dtype=np.int32)
        steps, shape = (
            self.task.window_steps,
            (block.windows, self.settings.epochs, self._per_epoch),
        )
        order = np.tile(np.arange(steps, dtype=np.int32), (*shape[:2], 1))
        if drawn < steps:
            rng.permuted(order, axis=-1, out=order)
        # Where the window does not divide evenly, the last minibatch borrows from the first.
        return order[..., np.arange(self._per_epoch * drawn) % steps].reshape(*shape, drawn)

    def learn(
        self, params: Params, rollout: Rollout, context: UpdateContext
    ) -> tuple[Params, Metrics]:
        settings, window = self.settings, self._estimated(params, rollout)
        used = slice(None) if rollout.valid is None else _valid_rows(rollout.valid.ravel())
        advantage, returns = window.advantage[used], (window.advantage + window.value)[used]
        statistics = self._tracked_returns(params.statistics, returns, rollout.reward.ravel()[used])
        params, stored = params._replace(statistics=statistics, buffer=()), params.buffer
        if self.buffer:
            decay = settings.gamma * settings.gae_lambda
            stored = self.buffer.add(stored, window, rollout, decay, used)

        def drawn(params: Params, draws: Array) -> Batch:
            rows: Array
            is_newest = None
            if self.buffer:
                head, filled = cursor = stored.cursor
                rows = (head - 1 - draws % jnp.maximum(filled, 1)) % self.buffer.capacity
            else:
                rows = draws if isinstance(used, slice) else used[draws]
                cursor = np.array([0, self.task.window_steps])
            if self.memory:
                sequences = partial(sequence_rows, length=settings.sequence_steps, cursor=cursor)
                rows, is_newest = jax.vmap(partial(sequences, num_envs=self.task.num_envs))(rows)
            if self.buffer:
                steps = self.buffer.get(stored, rows.ravel(), masked=rollout.mask is not None)
            else:
                steps = (
                    self._estimated(params, rollout) if settings.recompute_advantages else window
                )
                steps = jax.tree.map(lambda x: x[rows.ravel()], steps)
            batches = self._batches(params, steps, len(draws))
            if is_newest is None:
                return batches
            is_last = is_newest | steps.ended.reshape(rows.shape)
            return batches._replace(follows=jax.vmap(following)(is_last))

        def minibatch(params: Params, plan: tuple[Batch, Array]) -> tuple[Params, MetricVector]:
            loss = partial(ppo_loss, batch=plan[0], policy=self.policy, settings=settings)
            params, metrics = context.gradient_step(params, loss, plan[1])
            return params, MetricVector.mean_of(metrics)

        def epoch(params: Params, plan: tuple[Array, Array]) -> tuple[Params, MetricVector]:
            return jax.lax.scan(minibatch, params, (drawn(params, plan[0]), plan[1]))

        indices = np.arange(self.minibatches()[0], dtype=np.int32).reshape(context.draws.shape[:2])
        params, metrics = jax.lax.scan(epoch, params, (context.draws, indices))
        explained = {"explained_variance": 1 - advantage.var() / returns.var()}
        return params._replace(buffer=stored), metrics.to_dict() | explained

    def _estimated(self, params: Params, rollout: Rollout) -> Steps:
        """The window's steps, with the critic's values and the advantages that follow from them."""
        settings, statistics, steps = self.settings, params.statistics, rollout.rows()
        weights = self.unflatten(params.weights)

        def value_of(observation: Array) -> Array:
            _, output = self.policy.evaluate(jnp, weights, self.inputs(params, observation), None)
            return self._as_value(statistics, output).reshape(rollout.reward.shape)

        value, terminal_value = value_of(steps.observation), 0.0
        if settings.reward_centring:
            # A terminal state pays 0 for ever, and that must be centred too, or the best policy
            # would change (Naik et al., 2024).
            rollout = rollout._replace(reward=rollout.reward - statistics["average_reward"])
            terminal_value = -statistics["average_reward"] / (1 - settings.gamma)
        advantage = generalized_advantages(
            rollout,
            value,
            value_of(steps.next_observation),
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            terminal_value=terminal_value,
        )
        assert steps.log_prob is not None
        taken = steps.observation, steps.mask, steps.action, steps.log_prob
        return Steps(*taken, value.ravel(), advantage.ravel(), steps.ended)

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

    def _batches(self, params: Params, steps: Steps, count: int) -> Batch:
        """`count` minibatches, made ready together. Every array begins `[count, rows]`."""
        value, target = (
            self._as_output(params.statistics, x)
            for x in (steps.value, steps.value + steps.advantage)
        )
        inputs = self.inputs(params, steps.observation)
        batch = Batch(
            inputs, steps.mask, steps.action, steps.log_prob, value, steps.advantage, target
        )
        batches: Batch = jax.tree.map(lambda x: x.reshape(count, -1, *x.shape[1:]), batch)
        if not self.settings.normalize_advantages or len(value) == count:
            return batches
        centred = batches.advantage - batches.advantage.mean(-1, keepdims=True)
        spread = batches.advantage.std(-1, keepdims=True, ddof=1)
        return batches._replace(advantage=centred / (spread + 1e-8))


def _valid_rows(valid: Array) -> Array:
    """For each row: itself if it is valid, and otherwise a valid one to take its place."""
    rows = jnp.arange(len(valid))
    (kept,) = jnp.nonzero(valid, size=len(valid))
    return jnp.where(valid, rows, kept[rows % jnp.maximum(valid.sum(), 1)])
