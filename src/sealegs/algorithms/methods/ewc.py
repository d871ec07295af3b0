"""Elastic weight consolidation (Kirkpatrick et al., 2017), online (Schwarz et al., 2018)."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.methods.context import MethodContext
from sealegs.algorithms.methods.method import Method, Update
from sealegs.algorithms.methods.settings import EWCSettings
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.task import Block
from sealegs.arrays import Array

_GRADIENTS_AT_ONCE = 16


class Anchor(NamedTuple):
    weights: Array
    importance: Array


class Recent(NamedTuple):
    """A few steps of each recent window. Every array begins `[windows, rows]`."""

    observation: Array
    mask: Array
    noise: Array
    """Samples an action from whatever the policy has become by the boundary."""
    filled: Array


class Drawn(NamedTuple):
    slot: Array
    rows: Array
    noise: Array


class EWC(Method):
    """loss += strength / 2 sum_i F_i (w_i - anchor_i)^2.

    At a boundary the anchor moves to the weights from before that window's update, and
    F = decay F + the Fisher diagonal of the policy on the steps before that window.
    """

    needs_stochastic_policy = True

    def __init__(self, settings: EWCSettings) -> None:
        self.settings = self.trigger = settings

    @property
    def has_loss(self) -> bool:
        return self.settings.strength > 0

    def attach(self, host: MethodContext) -> None:
        super().attach(host)
        settings, steps = self.settings, host.task.window_steps
        windows = min(math.ceil(settings.horizon_steps / steps), settings.samples)
        self._rows = min(math.ceil(settings.samples / windows), steps)
        self._slots = windows + 1
        given = settings.fisher_seed
        self._seed = getattr(host.settings, "fisher_seed", host.seed) if given is None else given

    def init(self, params: Params) -> Anchor:
        return Anchor(params.weights, np.zeros_like(params.weights))

    def blank_memory(self) -> Recent:
        shape, policy = (self._slots, self._rows), self.host.policy
        return Recent(
            np.zeros((*shape, policy.input_size), np.float32),
            np.ones((*shape, policy.actions.outputs), bool),
            np.zeros((*shape, policy.actions.outputs), np.float32),
            np.zeros(shape, bool),
        )

    def draw(self, block: Block) -> Drawn:
        rng, steps = block.generator(self._seed, "fisher"), block.task.window_steps
        rows = rng.permuted(np.tile(np.arange(steps, dtype=np.int32), (block.windows, 1)), axis=1)
        return Drawn(
            (block.first_steps // steps % self._slots).astype(np.int32),
            rows[:, : self._rows],
            self.host.policy.draw_noise(rng, (block.windows, self._rows)),
        )

    def remember(self, update: Update) -> Recent:
        steps, (slot, rows, noise) = update.steps, update.drawn
        mask = True if steps.mask is None else steps.mask[rows]
        is_own = True if steps.valid is None else steps.valid[rows]
        new = steps.observation[rows], mask, noise, is_own
        return Recent(*(x.at[slot].set(y) for x, y in zip(update.memory, new, strict=True)))

    def loss(self, weights: Array, state: Anchor, update: Update, index: Array) -> Array:
        return (
            self.settings.strength / 2 * (state.importance * (weights - state.weights) ** 2).sum()
        )

    def on_boundary(self, params: Params, state: Anchor, update: Update) -> tuple[Params, Anchor]:
        recent = update.memory
        # The newest window is partly of the next regime.
        recent = recent._replace(filled=recent.filled.at[update.drawn.slot].set(False))
        rows = Recent(*(x.reshape(self._slots * self._rows, *x.shape[2:]) for x in recent))
        fisher = self.fisher_diagonal(update.before, rows) * self.host.mask
        if self.settings.normalize:
            fisher /= jnp.maximum(fisher.sum() / self.host.mask.sum(), 1e-30)
        return params, Anchor(
            update.before.weights, self.settings.decay * state.importance + fisher
        )

    def fisher_diagonal(self, params: Params, rows: Recent) -> Array:
        """The mean over filled rows of (d log pi(a | s) / dw)^2, with a drawn from pi."""
        policy, actions = self.host.policy, self.host.policy.actions
        inputs, weights = self.host.inputs(params, rows.observation), params.weights
        prepared = policy.prepare(jnp, {**params.policy, "weights": self.host.unflatten(weights)})
        action, _ = policy.act(
            jnp, prepared, *policy.split(rows.observation), rows.mask, rows.noise
        )

        def log_prob(weights: Array, x: Array, mask: Array, action: Array) -> Array:
            distribution, _ = policy.evaluate(
                jnp, self.host.unflatten(weights), x[None], mask[None]
            )
            return actions.log_prob(jnp, distribution, action[None])[0]

        def add(total: jax.Array, batch: list[Array]) -> tuple[jax.Array, None]:
            gradients = jax.vmap(jax.grad(log_prob), (None, 0, 0, 0))(weights, *batch[:3])
            return total + jnp.where(batch[3][:, None], gradients**2, 0).sum(0), None

        batches = [_in_batches(x) for x in (inputs, rows.mask, action, rows.filled)]
        total, _ = jax.lax.scan(add, jnp.zeros_like(weights), batches)
        return total / jnp.maximum(rows.filled.sum(), 1)


def _in_batches(rows: Array) -> Array:
    padding = [(0, -len(rows) % _GRADIENTS_AT_ONCE)] + [(0, 0)] * (rows.ndim - 1)
    return jnp.pad(rows, padding).reshape(-1, _GRADIENTS_AT_ONCE, *rows.shape[1:])
