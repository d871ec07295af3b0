"""DQN's update: store a window, then take gradient steps on replayed minibatches."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.dqn import schedules
from sealegs.algorithms.dqn.loss import Batch, Objective
from sealegs.algorithms.dqn.settings import DQNSettings
from sealegs.algorithms.gradient import GradientAlgorithm
from sealegs.algorithms.methods.update_context import UpdateContext
from sealegs.algorithms.metrics import MetricVector
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array, Tree
from sealegs.buffers.observations import fields_of
from sealegs.buffers.replay import ReplayBuffer
from sealegs.buffers.rollout import Rollout
from sealegs.config.parsing.source import FROM_ROOT
from sealegs.errors import SettingError
from sealegs.policies.networks import Network
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.q_network import QNetwork, epsilon_greedy_noise
from sealegs.trees.operations import select


class Draws(NamedTuple):
    minibatches: Array
    """Random numbers for each gradient step's minibatch."""
    schedule: Array
    """As one vector, which costs one transfer: the number of gradient steps to take, how many
    have been taken since the target network last moved, beta and epsilon."""


class DQN(GradientAlgorithm):
    settings: DQNSettings
    replay: ReplayBuffer
    stochastic = False

    def __init__(self, task: Task, settings: DQNSettings) -> None:
        if not task.actions.discrete:
            raise SettingError(
                (FROM_ROOT, "algorithm", "name"),
                "dqn needs Discrete or MultiDiscrete actions, and these are a Box. Use ppo, or "
                "add the wrapper {id: DiscretizeAction, kwargs: {bins: 11}} to env.wrappers",
            )
        super().__init__(task, settings)
        self.objective = Objective(self.policy, settings)
        space = None if task.distorted or not task.spaces else task.spaces.observation_space
        self.replay = ReplayBuffer(
            settings,
            fields_of(task.observations, space),
            action_shape=task.actions.shape,
            mask_size=task.actions.outputs,
            num_envs=task.num_envs,
            window_steps=task.window_steps,
        )

    def network(self, layout: ObservationLayout) -> Network:
        if self.task.policy is not None:
            return super().network(layout)
        outputs, dueling = self.task.actions.outputs, self.settings.dueling
        return QNetwork(self.settings, layout, layout.size, outputs, dueling=dueling)

    def minibatches(self) -> tuple[int, int]:
        steps = schedules.gradient_steps_per_window(self.settings, self.task.window_steps)
        return steps, self.settings.minibatch_size

    def initial_statistics(self, weights: Array) -> Tree:
        return {"target": weights}

    def inherited_statistics(self, statistics: Tree, weights: Array) -> Tree:
        return self.initial_statistics(weights)

    def noise(self, block: Block) -> Array:
        task = self.task
        ages = block.ages[:, None] + np.arange(task.window_steps)
        ages = ages.reshape(block.windows, task.window_length, task.num_envs)
        epsilon = schedules.epsilon(self.settings, ages)
        rng = block.generator(self.seed, "actions")
        return epsilon_greedy_noise(task.actions, rng, epsilon, ages.shape)

    def draw_for_learning(self, block: Block) -> Draws:
        settings, size = self.settings, self.task.window_steps
        taken = schedules.gradient_steps_by(settings, size, block.ages)
        schedule = [
            schedules.gradient_steps_by(settings, size, block.ages + size) - taken,
            taken % settings.target_every_gradient_steps,
            schedules.importance_exponent(settings, taken),
            schedules.epsilon(settings, block.ages),
        ]
        rng = block.generator(self.seed, "minibatches")
        minibatches = self.replay.draw(rng, (block.windows, *self.minibatches()))
        return Draws(minibatches, np.stack(schedule, -1, dtype=np.float32))

    def gradient_steps(self, draws: Draws) -> Array:
        return draws.schedule[0]

    def learn(
        self, params: Params, rollout: Rollout, context: UpdateContext
    ) -> tuple[Params, Metrics]:
        count, phase, beta, epsilon = context.draws.schedule
        params = params._replace(buffer=self.replay.add(params.buffer, rollout))

        def step(params: Params, index: Array) -> tuple[Params, MetricVector]:
            sample = self.replay.sample(params.buffer, context.draws.minibatches[index], beta)
            target = params.statistics["target"]
            next_value = self.objective.next_value(
                self.unflatten(params.weights),
                self.unflatten(target),
                self.inputs(params, sample.next_observation),
                None if rollout.mask is None else sample.next_mask,
            )
            returns = sample.reward[:, None] + sample.discount[:, None] * next_value
            inputs = self.inputs(params, sample.observation)
            batch = Batch(inputs, sample.action, returns, sample.weight)
            loss = partial(self.objective.loss, batch=batch)
            params, metrics = context.gradient_step(params, loss, index)
            errors = metrics["td_error"].mean(-1)
            taken = phase.astype(jnp.int32) + index + 1
            params = params._replace(
                statistics={"target": self._moved_target(target, params.weights, taken)},
                buffer=self.replay.update_priorities(params.buffer, sample.row, errors),
            )
            return params, MetricVector.mean_of(metrics)

        if self.minibatches()[0] == 1 and not self.settings.prioritized:
            # A loop around a lone step adds a quarter to its time. The warm-up discards the step.
            stepped, sums = step(params, jnp.int32(0))
            params, names, total = (
                select(count > 0, stepped, params),
                sums.names,
                sums.values * count,
            )
        else:
            step = jax.jit(step, inline=True)  # so that asking for the names traces nothing twice
            names = jax.eval_shape(step, params, jnp.int32(0))[1].names

            def add_step(index: Array, loop: tuple[Params, Array]) -> tuple[Params, Array]:
                params, metrics = step(loop[0], index)
                return params, loop[1] + metrics.values

            start = params, jnp.zeros(len(names))
            params, total = jax.lax.fori_loop(
                jnp.int32(0), count.astype(jnp.int32), add_step, start
            )
        # During the warm-up all are NaN, which leaves the window out of `updates.jsonl`.
        metrics = dict(zip(names, total / count, strict=True))
        return params, {**metrics, "epsilon": jnp.where(count > 0, epsilon, jnp.nan)}

    def _moved_target(self, target: Array, weights: Array, gradient_steps: Array) -> Array:
        """The target network's weights after a gradient step."""
        share = self.settings.target_step_size
        moved = weights if share == 1 else target + share * (weights - target)
        is_due = gradient_steps % self.settings.target_every_gradient_steps == 0
        return jnp.where(is_due, moved, target)
