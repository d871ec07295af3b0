"""The PPO backend: the one PPO update."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.adam import ClippedAdam
from sealegs.algorithms.backend import (
    LABELS,
    Backend,
    Block,
    Diagnostics,
    Learner,
    Task,
    Window,
    generator,
)
from sealegs.algorithms.flat import Flattener
from sealegs.algorithms.methods.host import Host
from sealegs.algorithms.methods.stack import Methods, Round
from sealegs.algorithms.ppo.advantages import generalized_advantages
from sealegs.algorithms.ppo.loss import MEASURES, Batch, ppo_loss
from sealegs.algorithms.ppo.settings import PPOSettings
from sealegs.arrays import Array, Tree
from sealegs.policies import normalizer
from sealegs.policies.network_policy import NetworkPolicy


class Drawn(NamedTuple):
    """What one update needs from the host."""

    order: Array
    """The rows of each minibatch: `[epochs, minibatches, rows]`."""
    learning_rate: Array
    methods: Tree


class PPO(Backend):
    takes_policy = True

    def __init__(self, task: Task, settings: PPOSettings) -> None:
        super().__init__(task)
        self.settings = settings
        self.seed = settings.seed
        self.anneals = settings.anneal_learning_rate
        layout = task.told() if settings.told_regime else task.observations
        network = task.network(settings, layout, layout.size)
        self.policy = self._trained = NetworkPolicy(
            layout, task.actions, network, normalizes=settings.normalize_observations
        )
        self._adam = ClippedAdam(settings.adam_betas, settings.adam_epsilon, settings.max_grad_norm)
        minibatches = math.ceil(task.window_steps / settings.minibatch_size)
        self._minibatch_shape = minibatches, math.ceil(task.window_steps / minibatches)
        self._gradient_steps = settings.epochs * minibatches
        shape = self._gradient_steps, self._minibatch_shape[1]
        seeds = {"fisher_seed": settings.fisher_seed, "replay_seed": settings.replay_seed}
        host = Host(task, self._trained, self.seed, shape, seeds)
        self.methods = Methods(settings, host, settings.presets)
        self.grants = self.methods.grants.union([LABELS] * settings.told_regime)

    def init(self) -> Learner:
        return self.methods.init(self._untrained())

    def start_from(self, learner: Learner, policy: Tree) -> Learner:
        return self.methods.start_from(learner._replace(policy=policy))

    def draw(self, block: Block) -> Drawn:
        settings, steps = self.settings, self.task.window_steps
        minibatches, rows = self._minibatch_shape
        order = np.tile(np.arange(steps, dtype=np.int32), (block.windows, settings.epochs, 1))
        if minibatches > 1:
            block.generator(self.seed, "minibatches").permuted(order, axis=-1, out=order)
        # Where the window does not divide evenly, the last minibatch borrows from the first.
        order = np.concatenate([order, order[..., : minibatches * rows - steps]], -1)
        left = 1 - self.anneals * block.first_steps / self.task.total_steps
        return Drawn(
            order.reshape(block.windows, settings.epochs, minibatches, rows),
            (settings.learning_rate * left).astype(np.float32),
            self.methods.draw(block),
        )

    def update(self, learner: Learner, window: Window, drawn: Drawn) -> tuple[Learner, Diagnostics]:
        methods = self._begin(learner, window, drawn)
        return methods.finish(*self._improve(learner, window, drawn, methods))

    def _untrained(self) -> Learner:
        params = self._trained.init(generator(self.seed, "weights"), self.settings.initial_log_std)
        return Learner(
            policy=params,
            optimizer=self._adam.init(params["weights"]),
            loss={
                "returns": normalizer.initial_moments(),
                "average_reward": np.zeros((), np.float32),
            },
        )

    def _begin(self, learner: Learner, window: Window, drawn: Drawn, **known: Array) -> Round:
        returns = learner.loss["returns"]
        scale = returns["mean"], normalizer.deviation(jnp, returns)
        return self.methods.begin(
            learner, window, drawn.methods, self._gradient_steps, value_scale=scale, **known
        )

    def _improve(
        self,
        learner: Learner,
        window: Window,
        drawn: Drawn,
        methods: Round,
        rows: Array | None = None,
    ) -> tuple[Learner, Diagnostics]:
        """Take the update's gradient steps. With `rows`, row `rows[i]` stands in for row `i`."""
        settings, policy = self.settings, self._trained
        steps = window.rows()
        prepared = policy.prepare(jnp, learner.policy)
        inputs = policy.inputs(jnp, prepared, steps.observation, steps.carry)
        next_inputs = policy.inputs(jnp, prepared, steps.next_observation, steps.next_carry)

        # Only the actor ran while collecting. Log-probabilities and values are batched here.
        weights = learner.policy["weights"]
        distribution, output = policy.evaluate(jnp, weights, inputs, steps.mask)
        log_prob = policy.actions.log_prob(jnp, distribution, steps.action)
        advantage, returns = self._estimate(weights, learner.loss, window, inputs, next_inputs)
        used, orders = (..., drawn.order) if rows is None else (rows, rows[drawn.order])
        running = self._track(learner.loss, returns[used], steps.reward[used])
        target = self._to_output(running, returns)
        batch = Batch(inputs, steps.mask, steps.action, log_prob, output, advantage, target)

        flattener = Flattener(weights)

        def epoch(state: Tree, plan: tuple[Array, Array]) -> tuple[Tree, Array]:
            current, (order, indices) = batch, plan
            if settings.recompute_advantages:
                latest = flattener.unflatten(state[0])
                fresh, returns = self._estimate(latest, running, window, inputs, next_inputs)
                current = batch._replace(advantage=fresh, target=self._to_output(running, returns))
            step = self._gradient_step(flattener, drawn.learning_rate, methods)
            return jax.lax.scan(step, state, (self._minibatches(current, order), indices))

        start = (flattener.flatten(weights), learner.optimizer)
        indices = np.arange(self._gradient_steps, dtype=np.int32).reshape(orders.shape[:2])
        (flat, optimizer), measures = jax.lax.scan(epoch, start, (orders, indices))

        params = {**learner.policy, "weights": flattener.unflatten(flat)}
        params = policy.track(jnp, params, steps.observation, settings.normalizer_horizon_steps)
        names = (*MEASURES, *self.methods.measures)
        diagnostics = dict(zip(names, measures.mean((0, 1)), strict=True))
        diagnostics["explained_variance"] = 1 - advantage[used].var() / returns[used].var()
        return learner._replace(policy=params, optimizer=optimizer, loss=running), diagnostics

    def _estimate(
        self, weights: Tree, running: Tree, window: Window, inputs: Array, next_inputs: Array
    ) -> tuple[Array, Array]:
        """Each row's advantage and return."""
        settings = self.settings
        value, next_value = (
            self._from_output(running, self._trained.network(jnp, weights, x)[1]).reshape(
                window.reward.shape
            )
            for x in (inputs, next_inputs)
        )
        reward, terminal_value = window.reward, 0.0
        if settings.reward_centring:
            # A terminal state pays 0 for ever, and that must be centred too, or the best policy
            # would change (Naik et al., 2024).
            reward = reward - running["average_reward"]
            terminal_value = -running["average_reward"] / (1 - settings.gamma)
        advantage = generalized_advantages(
            reward,
            value,
            next_value,
            window.terminated,
            window.truncated,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            terminal_value=terminal_value,
        )
        return advantage.ravel(), (advantage + value).ravel()

    def _track(self, running: Tree, returns: Array, reward: Array) -> Tree:
        settings, average = self.settings, running["average_reward"]
        running = dict(running)
        if settings.normalize_values:
            horizon = settings.normalizer_horizon_steps
            running["returns"] = normalizer.track(jnp, running["returns"], returns, horizon)
        if settings.reward_centring:
            running["average_reward"] += settings.reward_centring * (reward.mean() - average)
        return running

    def _from_output(self, running: Tree, output: Array) -> Array:
        if not self.settings.normalize_values:
            return output
        return running["returns"]["mean"] + normalizer.deviation(jnp, running["returns"]) * output

    def _to_output(self, running: Tree, value: Array) -> Array:
        if not self.settings.normalize_values:
            return value
        return (value - running["returns"]["mean"]) / normalizer.deviation(jnp, running["returns"])

    def _minibatches(self, batch: Batch, order: Array) -> Batch:
        """One epoch's minibatches, gathered and standardised together: `[minibatches, rows]`."""
        batches: Batch = jax.tree.map(lambda x: x.at[order].get(mode="promise_in_bounds"), batch)
        if not self.settings.normalize_advantages or order.shape[-1] == 1:
            return batches
        centred = batches.advantage - batches.advantage.mean(-1, keepdims=True)
        spread = batches.advantage.std(-1, keepdims=True, ddof=1)
        return batches._replace(advantage=centred / (spread + 1e-8))

    def _gradient_step(
        self, flattener: Flattener, learning_rate: Array, methods: Round
    ) -> Callable[[Tree, tuple[Batch, Array]], tuple[Tree, Array]]:
        def loss(flat: Array, batch: Batch, index: Array) -> tuple[Array, Array]:
            own = ppo_loss(flattener.unflatten(flat), batch, self._trained, self.settings)
            return methods.add_loss(*own, flat, index)

        def step(state: Tree, minibatch: tuple[Batch, Array]) -> tuple[Tree, Array]:
            flat, optimizer = state
            gradient, measures = jax.grad(loss, has_aux=True)(flat, *minibatch)
            direction, optimizer = self._adam.update(gradient, optimizer)
            flat = methods.after_step(flat - learning_rate * direction, learning_rate)
            return (flat, optimizer), measures

        return step
