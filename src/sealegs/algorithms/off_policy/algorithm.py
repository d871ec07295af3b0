"""An update that stores a window, and then takes gradient steps on replayed minibatches."""

from abc import abstractmethod
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.gradient import GradientAlgorithm
from sealegs.algorithms.methods.update_context import UpdateContext
from sealegs.algorithms.metrics import MetricVector
from sealegs.algorithms.off_policy import schedules
from sealegs.algorithms.off_policy.settings import OffPolicySettings
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array, Tree
from sealegs.buffers.replay import ReplayBuffer, Sample
from sealegs.buffers.rollout import Rollout
from sealegs.policies import normalizer
from sealegs.trees.operations import select


class Draws(NamedTuple):
    minibatches: Array
    """Random numbers for each gradient step's minibatch."""
    schedule: Array
    """The number of gradient steps to take, how many came before them in this period, and beta."""
    own: Tree


class OffPolicyAlgorithm(GradientAlgorithm):
    """Define `learn_from`. The buffer, warm-up, priorities and reward scaling come from here."""

    settings: OffPolicySettings
    replay: ReplayBuffer
    period = 1
    """`learn_from` is told which gradient steps complete a period of this many."""

    def __init__(self, task: Task, settings: OffPolicySettings) -> None:
        super().__init__(task, settings)
        self.replay = ReplayBuffer(
            settings,
            self.stored_fields(),
            action_shape=task.actions.shape,
            mask_size=task.actions.outputs if task.actions.discrete else 0,
            num_envs=task.num_envs,
            window_steps=task.window_steps,
        )

    @abstractmethod
    def learn_from(
        self, params: Params, sample: Sample, context: UpdateContext, index: Array, is_due: Array
    ) -> tuple[Params, dict[str, Array]]:
        """One gradient step. The metric `td_error`, which begins `[rows]`, sets the priorities."""

    def initial_statistics(self, weights: Array) -> Tree:
        """`target` starts as the weights, for `learn_from` to move."""
        rewards = {"rewards": normalizer.initial_moments()} if self.settings.reward_rms else {}
        return {"target": weights, **rewards}

    def inherited_statistics(self, statistics: Tree, weights: Array) -> Tree:
        return {**statistics, "target": weights}

    def reward_of(self, steps: Rollout | Sample) -> Array:
        """The rewards to learn from, before scaling. Reward models put theirs in its place."""
        return steps.reward

    def draw_own(self, block: Block) -> Tree:
        """`context.draws.own`, with a row for each window."""
        return ()

    def minibatches(self) -> tuple[int, int]:
        steps = schedules.gradient_steps_per_window(self.settings, self.task.window_steps)
        return steps, self.settings.in_whole_sequences(self.settings.minibatch_size)

    def draw_for_learning(self, block: Block) -> Draws:
        settings, size = self.settings, self.task.window_steps
        taken = schedules.gradient_steps_by(settings, size, block.ages)
        schedule = [
            schedules.gradient_steps_by(settings, size, block.ages + size) - taken,
            taken % self.period,
            schedules.importance_exponent(settings, taken),
        ]
        rng = block.generator(self.seed, "minibatches")
        count, rows = self.minibatches()
        minibatches = self.replay.draw(
            rng, (block.windows, count, rows // settings.sequence_length)
        )
        return Draws(minibatches, np.stack(schedule, -1, dtype=np.float32), self.draw_own(block))

    def gradient_steps(self, draws: Draws) -> Array:
        return draws.schedule[0]

    def learn(
        self, params: Params, rollout: Rollout, context: UpdateContext
    ) -> tuple[Params, Metrics]:
        count, phase, beta = context.draws.schedule
        statistics, reward_scale = self._tracked_rewards(
            params.statistics, self.reward_of(rollout).ravel()
        )
        params = params._replace(
            buffer=self.replay.add(params.buffer, rollout), statistics=statistics
        )

        def step(params: Params, index: Array) -> tuple[Params, MetricVector]:
            buffer = params.buffer
            draws, length = context.draws.minibatches[index], self.settings.sequence_length
            sample = self.replay.sample(buffer, draws, beta, length)
            sample = sample._replace(reward=self.reward_of(sample) * reward_scale)
            if rollout.mask is None:
                sample = sample._replace(next_mask=None)
            is_due = (phase.astype(jnp.int32) + index + 1) % self.period == 0
            params = params._replace(buffer=())
            params, metrics = self.learn_from(params, sample, context, index, is_due)
            errors = metrics["td_error"].reshape(len(sample.row), -1).mean(-1)
            buffer = self.replay.update_priorities(buffer, sample.row, errors)
            return params._replace(buffer=buffer), MetricVector.mean_of(metrics)

        if self.minibatches()[0] == 1 and not self.settings.prioritized:
            # A loop around a lone step adds a quarter to its time. The warm-up discards the step.
            stepped, sums = step(params, jnp.int32(0))
            params = select(count > 0, stepped, params)
            names, total = sums.names, sums.values * count
        else:
            step = jax.jit(step, inline=True)  # so that asking for the names traces nothing twice
            names = jax.eval_shape(step, params, jnp.int32(0))[1].names

            def add_step(index: Array, loop: tuple[Params, Array]) -> tuple[Params, Array]:
                params, metrics = step(loop[0], index)
                return params, loop[1] + metrics.values

            start, end = (params, jnp.zeros(len(names))), count.astype(jnp.int32)
            params, total = jax.lax.fori_loop(jnp.int32(0), end, add_step, start)
        # During the warm-up all are NaN, which leaves the window out of `updates.jsonl`.
        return params, dict(zip(names, total / count, strict=True))

    def _tracked_rewards(self, statistics: Tree, reward: Array) -> tuple[Tree, Array | float]:
        """The statistics with these rewards added, and what replayed ones are multiplied by."""
        if self.settings.reward_rms is None:
            return statistics, 1.0
        horizon = self.settings.normalizer_horizon_steps
        moments = normalizer.track(jnp, statistics["rewards"], reward, horizon)
        rms = jnp.sqrt(moments["variance"] + moments["mean"] ** 2)
        scale = self.settings.reward_rms / jnp.where(rms > 0, rms, 1)
        return {**statistics, "rewards": moments}, scale
