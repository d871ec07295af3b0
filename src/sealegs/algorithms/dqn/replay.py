"""The replay buffer, as pure functions over one value.

Steps lie in one matrix in the order in which they were taken, so a minibatch is one gather and a
copy's next step is `copies` rows on. N-step returns are summed when they are sampled. Given to a
compiled function that writes before it samples, the buffer is updated in place.
"""

import math
import os
from itertools import accumulate, pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import Window
from sealegs.algorithms.dqn import priorities
from sealegs.algorithms.dqn.settings import ReplaySettings
from sealegs.arrays import Array, Tree
from sealegs.errors import SettingError

_PRIORITY_FLOOR = 1e-5
"""Added to every error, so that no step is never seen again."""


class Buffer(NamedTuple):
    rows: Array
    cursor: Array
    """The next row to write, and how many rows are filled."""
    levels: priorities.Levels | None = None
    top_priority: Array = None
    """The largest priority so far, which every new step is given."""


class Sample(NamedTuple):
    """Replayed steps, whose target is `reward + discount * value(next_observation)`."""

    observation: Array
    action: Array
    reward: Array
    """The discounted sum of up to n rewards."""
    discount: Array
    """Gamma to the power of the number of rewards summed, or 0 after a termination."""
    next_observation: Array
    next_mask: Array
    row: Array
    rarity: Array
    """The least priority in the sample over each step's own. To the power beta, its weight."""


class Replay:
    """The layout of a buffer, and what can be done with one."""

    def __init__(
        self,
        settings: ReplaySettings,
        *,
        observation_size: int,
        action_shape: tuple[int, ...],
        mask_size: int,
        copies: int,
    ) -> None:
        self.settings, self.capacity = settings, settings.buffer_steps
        self._action_shape, self._copies = action_shape, copies
        widths = [observation_size, math.prod(action_shape), 3, observation_size, mask_size]
        self._observation, self._action, self._outcome, self._next_observation, self._next_mask = (
            slice(*ends) for ends in pairwise(accumulate(widths, initial=0))
        )
        self._width = sum(widths)
        self._check_memory()

    def empty(self) -> Buffer:
        buffer = Buffer(np.zeros((self.capacity, self._width), np.float32), np.zeros(2, np.int32))
        if not self.settings.prioritized:
            return buffer
        levels = priorities.empty_levels(self.capacity)
        return buffer._replace(levels=levels, top_priority=np.ones((), np.float32))

    def add(self, buffer: Buffer, window: Window) -> Buffer:
        steps = window.rows()
        count, mask = len(steps.reward), steps.next_mask
        if mask is None:
            mask = jnp.ones((count, self._width - self._next_mask.start))
        outcome = steps.reward, steps.terminated, steps.truncated
        columns = steps.observation, steps.action, *outcome, steps.next_observation, mask
        rows = jnp.concatenate([x.reshape(count, -1) for x in columns], -1, dtype=jnp.float32)
        rows = rows[-self.capacity :]

        head, size = buffer.cursor
        places = (head + jnp.arange(len(rows))) % self.capacity
        cursor = (head + len(rows)) % self.capacity, jnp.minimum(size + len(rows), self.capacity)
        buffer = buffer._replace(
            rows=buffer.rows.at[places].set(rows, mode="promise_in_bounds", unique_indices=True),
            cursor=jnp.stack(cursor),
        )
        if buffer.levels is None:
            return buffer
        top = jnp.full(len(rows), buffer.top_priority)
        return buffer._replace(levels=priorities.assign(buffer.levels, places, top))

    def clear(self, buffer: Buffer, when: Array) -> Buffer:
        """Forget every step if `when` is true.

        A loop that runs once or never is done in place, where `cond` or `where` would copy.
        """

        def zeroed(_: Array, parts: Tree) -> Tree:
            return jax.tree.map(jnp.zeros_like, parts)

        parts = buffer.cursor, buffer.levels
        cursor, levels = jax.lax.fori_loop(0, when.astype(jnp.int32), zeroed, parts)
        return buffer._replace(cursor=cursor, levels=levels)

    def draw_picks(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """The random numbers for `sample`. The last of `shape` is the size of a minibatch."""
        if not self.settings.prioritized:
            # Signed, so that they travel to the update in one array with the actions.
            return rng.integers(2**32, size=shape, dtype=np.uint32).view(np.int32)
        depth = len(priorities.level_sizes(self.capacity))
        return rng.random((*shape[:-1], depth, shape[-1]), np.float32)

    def sample(self, buffer: Buffer, picks: Array) -> Sample:
        """A minibatch, drawn with replacement from a buffer that is not empty."""
        if buffer.levels is None:
            row = (picks.astype(jnp.uint32) % buffer.cursor[1].astype(jnp.uint32)).astype(jnp.int32)
            rarity = jnp.ones(len(row))
        else:
            row, priority = priorities.draw(buffer.levels, picks)
            rarity = priority.min() / priority
        first = last = buffer.rows.at[row].get(mode="promise_in_bounds")
        reward, discount = first[:, self._outcome.start], self.settings.gamma
        if self.settings.n_steps > 1:
            reward, discount, last = self._look_ahead(buffer, row)
        return Sample(
            first[:, self._observation],
            first[:, self._action].reshape(-1, *self._action_shape),
            reward,
            discount * (1 - last[:, self._outcome.start + 1]),
            last[:, self._next_observation],
            last[:, self._next_mask] > 0,
            row,
            rarity,
        )

    def reprioritize(self, buffer: Buffer, row: Array, error: Array) -> Buffer:
        """Record the latest errors of sampled rows. A uniform buffer is left as it is."""
        if buffer.levels is None:
            return buffer
        priority = (jnp.abs(error) + _PRIORITY_FLOOR) ** self.settings.priority_exponent
        return buffer._replace(
            levels=priorities.assign(buffer.levels, row, priority),
            top_priority=jnp.maximum(buffer.top_priority, priority.max()),
        )

    def _look_ahead(self, buffer: Buffer, row: Array) -> tuple[Array, Array, Array]:
        """Each row's n-step reward, its discount, and the last row that it sums.

        A sum stops early at the end of an episode, and at the newest step of its copy.
        """
        gamma, ahead = self.settings.gamma, np.arange(self.settings.n_steps, dtype=np.int32)
        newer = (buffer.cursor[0] - 1 - row) % self.capacity
        places = (row[:, None] + ahead * self._copies) % self.capacity
        outcomes = buffer.rows.at[places, self._outcome].get(mode="promise_in_bounds")
        stops = (outcomes[..., 1] + outcomes[..., 2] > 0) | (
            (ahead + 1) * self._copies > newer[:, None]
        )
        final = jnp.where(stops, ahead, ahead[-1]).min(-1)
        powers = np.float32(gamma**ahead)
        reward = jnp.where(ahead <= final[:, None], outcomes[..., 0] * powers, 0).sum(-1)
        last = (row + final * self._copies) % self.capacity
        discount = gamma * jnp.asarray(powers)[final]
        return reward, discount, buffer.rows.at[last].get(mode="promise_in_bounds")

    def _check_memory(self) -> None:
        if not hasattr(os, "sysconf"):
            return
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        # Restoring a checkpoint holds two buffers for a moment.
        most = memory // (2 * 4 * self._width)
        if self.capacity > most:
            raise SettingError(
                ("buffer_steps",),
                f"{self.capacity:,} steps of {4 * self._width:,} bytes would take over half of "
                f"this machine's {memory / 2**30:.0f} GiB. Give at most {most:,}",
            )
