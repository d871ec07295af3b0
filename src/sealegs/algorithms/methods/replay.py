"""Cloning past behaviour from a reservoir, after Rolnick et al. (2019).

Remembered steps never enter the policy gradient: that would need V-trace, which makes it CLEAR.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.methods.context import MethodContext
from sealegs.algorithms.methods.method import Method, Update
from sealegs.algorithms.methods.settings import ReplaySettings
from sealegs.algorithms.task import Block
from sealegs.arrays import Array, Tree
from sealegs.buffers.reservoir import Reservoir, random_bits
from sealegs.errors import SettingError

_LOWEST_ALLOWED = -1e29
"""A masked action's log-probability is below this, so the reservoir needs no masks."""
_MOST_BYTES = 2**33


class Draws(NamedTuple):
    keep: Array
    """Random bits for each of the window's steps."""
    replay: Array
    """Random bits for `[gradient steps, rows]`."""


class Replay(Method):
    """loss += policy_cloning KL(pi_then || pi) + value_cloning (V - V_then)^2, on replayed steps.

    A row of the reservoir holds an observation, and the policy's distribution and value there.
    """

    needs_stochastic_policy = True

    def __init__(self, settings: ReplaySettings) -> None:
        self.settings = settings

    @property
    def has_loss(self) -> bool:
        return self.settings.policy_cloning + self.settings.value_cloning > 0

    def attach(self, host: MethodContext) -> None:
        super().attach(host)
        settings, actions = self.settings, host.policy.actions
        gradient_steps, rows = host.minibatches
        self._shape = gradient_steps, max(1, round(rows * settings.share / (1 - settings.share)))
        distribution = actions.outputs * (1 if actions.discrete else 2)
        self._ends = np.cumsum([host.policy.input_size, distribution, 1]).tolist()
        given = settings.replay_seed
        self._seed = getattr(host.settings, "replay_seed", host.seed) if given is None else given
        if (size := 4 * settings.capacity_steps * self._ends[-1]) > _MOST_BYTES:
            problem = f"would take {size / 2**30:,.0f} GiB, and the limit is {_MOST_BYTES >> 30}"
            raise SettingError(("capacity_steps",), problem)

    def blank_memory(self) -> Reservoir:
        return Reservoir.empty(self.settings.capacity_steps, self._ends[-1])

    def draw(self, block: Block) -> Draws:
        rng = block.generator(self._seed, "replay")
        shapes = (block.task.window_steps,), self._shape
        return Draws(*(random_bits(rng, (block.windows, *shape)) for shape in shapes))

    def remember(self, update: Update) -> Tree:
        if not self.has_loss:
            return update.memory
        steps, before, (mean, deviation) = update.steps, update.before, update.value_scale
        inputs = self.host.inputs(before, steps.observation)
        weights = self.host.unflatten(before.weights)
        distribution, output = self.host.policy.evaluate(jnp, weights, inputs, steps.mask)
        rows = jnp.column_stack([steps.observation, distribution, mean + deviation * output])
        return update.memory.add(rows, update.drawn.keep, steps.valid)

    def loss(self, weights: Array, state: Tree, update: Update, index: Array) -> Array:
        policy, (mean, deviation) = self.host.policy, update.value_scale
        rows = update.memory.sample(update.drawn.replay[index])
        observation, then, value = jnp.split(rows, self._ends[:-1], 1)
        mask = None if update.steps.mask is None else then > _LOWEST_ALLOWED
        inputs = self.host.inputs(update.before, observation)
        now, output = policy.evaluate(jnp, self.host.unflatten(weights), inputs, mask)
        loss = self.settings.policy_cloning * policy.actions.kl(jnp, then, now)
        if self.settings.value_cloning:
            loss += self.settings.value_cloning * (output - (value[:, 0] - mean) / deviation) ** 2
        # Only a learner that is told to pass over some steps can have remembered none.
        return loss.mean() if update.steps.valid is None else loss.mean() * (update.memory.seen > 0)
