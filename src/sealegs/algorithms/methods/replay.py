"""Cloning past behaviour from a reservoir, after Rolnick et al. (2019).

Remembered steps never enter the policy gradient: that would need V-trace, which makes it CLEAR.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import Block
from sealegs.algorithms.methods.host import Host
from sealegs.algorithms.methods.method import Method, Update
from sealegs.algorithms.methods.settings import ReplaySettings
from sealegs.arrays import Array, Tree
from sealegs.errors import SettingError

_LOWEST_OPEN = -1e29
"""A masked action's log-probability is below this, so the reservoir needs no masks."""

_MOST_BYTES = 2**33


class Drawn(NamedTuple):
    slots: Array
    """Where each of the window's steps goes. Past the end, if it is not kept."""
    picks: Array
    """`[gradient steps, rows]` to replay."""


class Replay(Method):
    """loss += policy_cloning KL(pi_then || pi) + value_cloning (V - V_then)^2, on replayed steps.

    A row of the reservoir holds an observation, the policy's distribution and value when it
    acted, and its context.
    """

    def __init__(self, settings: ReplaySettings) -> None:
        self.settings = settings

    @property
    def has_loss(self) -> bool:
        return self.settings.policy_cloning + self.settings.value_cloning > 0

    def attach(self, host: Host) -> None:
        super().attach(host)
        settings, actions = self.settings, host.policy.actions
        gradient_steps, rows = host.require_ppo("replay")
        self._shape = gradient_steps, max(1, round(rows * settings.share / (1 - settings.share)))
        distribution = actions.outputs * (1 if actions.discrete else 2)
        self._ends = np.cumsum([host.policy.observations.size, distribution, 1, 1])
        given = settings.replay_seed
        self._seed = host.seeds["replay_seed"] if given is None else given
        if (size := 4 * settings.capacity_steps * int(self._ends[-1])) > _MOST_BYTES:
            problem = f"would take {size / 2**30:,.0f} GiB, and the limit is {_MOST_BYTES >> 30}"
            raise SettingError(("capacity_steps",), problem)

    def blank_memory(self) -> Array:
        return np.zeros((self.settings.capacity_steps, self._ends[-1]), np.float32)

    def draw(self, block: Block) -> Drawn:
        rng, capacity = block.generator(self._seed, "replay"), self.settings.capacity_steps
        steps = block.first_steps[:, None] + np.arange(block.task.window_steps)
        held = np.minimum(steps[:, -1] + 1, capacity)[:, None, None]
        slots = reservoir_slots(rng, steps, capacity)
        return Drawn(slots, rng.integers(held, size=(block.windows, *self._shape), dtype=np.int32))

    def remember(self, update: Update) -> Array:
        if not self.has_loss:
            return update.memory
        steps, before, (mean, deviation) = update.steps, update.before, update.value_scale
        inputs, weights = self.host.inputs(before, steps.observation), before.weights
        distribution, output = self.host.policy.evaluate(
            jnp, self.host.unflatten(weights), inputs, steps.mask
        )
        slots, context = update.drawn.slots, jnp.zeros_like(output)
        if update.context is not None and update.in_context is not None:
            context += jnp.where(update.in_context, update.context, -1)
        columns = [steps.observation, distribution, mean + deviation * output, context]
        return update.memory.at[slots].set(jnp.column_stack(columns), mode="drop")

    def loss(self, weights: Array, state: Tree, update: Update, index: Array) -> Array:
        policy, (mean, deviation) = self.host.policy, update.value_scale
        rows = update.memory.at[update.drawn.picks[index]].get(mode="promise_in_bounds")
        observation, then, value, context = jnp.split(rows, self._ends[:-1], 1)
        mask = None if update.steps.mask is None else then > _LOWEST_OPEN
        inputs = self.host.inputs(update.before, observation)
        now, output = policy.evaluate(jnp, self.host.unflatten(weights), inputs, mask)
        loss = self.settings.policy_cloning * policy.actions.kl(jnp, then, now)
        if self.settings.value_cloning:
            loss += self.settings.value_cloning * (output - (value[:, 0] - mean) / deviation) ** 2
        if update.context is None:
            return loss.mean()
        own = context[:, 0] == update.context
        return jnp.where(own, loss, 0).sum() / jnp.maximum(own.sum(), 1)


def reservoir_slots(rng: np.random.Generator, steps: Array, capacity: int) -> Array:
    """Algorithm R (Vitter, 1985) for `[windows, rows]` of step numbers.

    Of two steps in a window that draw one slot, the later wins, as it would one step at a time.
    """
    slots = np.where(steps < capacity, steps, np.minimum(rng.integers(steps + 1), capacity))
    order = slots.argsort(1, kind="stable")
    ranked = np.take_along_axis(slots, order, 1)
    ranked[:, :-1][ranked[:, :-1] == ranked[:, 1:]] = capacity
    np.put_along_axis(slots, order, ranked, 1)
    return slots.astype(np.int32)
