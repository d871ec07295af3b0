"""The replay buffer, as pure functions over one value.

Steps lie in one matrix in the order in which they were taken, so an env's next step is `num_envs`
rows on. N-step returns are summed when they are sampled. A compiled function that writes before it
samples updates the buffer in place.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array
from sealegs.buffers import priorities
from sealegs.buffers.observations import Field, ObservationStore, StoredObservations
from sealegs.buffers.reservoir import index_below, random_bits
from sealegs.buffers.rollout import Rollout
from sealegs.buffers.sequences import following, sequence_rows
from sealegs.buffers.settings import ReplayBufferSettings, check_memory

_PRIORITY_FLOOR = 1e-5
"""Added to every error, so that every step can be drawn again."""
_SMALL_OBSERVATION = 64
"""Up to this many numbers, a row holds both of its observations, so a minibatch is one gather."""


class ReplayState(NamedTuple):
    rows: jax.Array
    cursor: jax.Array
    """The next row to write, and how many rows are filled."""
    levels: priorities.Levels | None = None
    top_priority: Array | None = None
    """The largest priority so far, which every new step is given."""
    observations: StoredObservations | None = None


class Sample(NamedTuple):
    """Replayed steps, whose target is `reward + discount * value(next_observation)`."""

    observation: Array
    action: Array
    reward: Array
    """The discounted sum of up to n rewards."""
    discount: Array
    """Gamma to the power of the number of rewards summed, or 0 after a termination."""
    next_observation: Array
    next_mask: Array | None
    row: Array
    weight: Array
    """The importance weight. It is 0 for a step whose final observation has been overwritten."""
    follows: Array | None = None
    next_follows: Array | None = None
    """For sequences, whose rows are `[time * sequences]`: `[time, sequences]` flags of the
    observations, and of the next observations, that go on from the one before."""


class ReplayBuffer:
    """The layout of a buffer, and the operations on it. `fields` describe an observation.

    Turn `stores_once` off unless each env's steps follow on from one another.
    """

    def __init__(
        self,
        settings: ReplayBufferSettings,
        fields: Sequence[Field],
        *,
        action_shape: tuple[int, ...],
        mask_size: int,
        num_envs: int,
        window_steps: int,
        stores_once: bool = True,
    ) -> None:
        self.settings, self.capacity = settings, settings.buffer_steps
        self._action_shape, self._num_envs = action_shape, num_envs
        size, self._store = sum(field.size for field in fields), None
        if stores_once and size > _SMALL_OBSERVATION and self.capacity >= num_envs:
            size, self._store = 0, ObservationStore(fields, self.capacity, num_envs, window_steps)
        widths = [size, math.prod(action_shape), 3, size, mask_size]
        self._observation, self._action, self._outcome, self._next_observation, self._next_mask = (
            slice(*ends) for ends in pairwise(accumulate(widths, initial=0))
        )
        self._width = sum(widths)
        self.bytes_per_step = 4 * self._width + (self._store.bytes_per_step if self._store else 0)
        check_memory(self.capacity, self.bytes_per_step)

    def init(self) -> ReplayState:
        prioritized = self.settings.prioritized
        return ReplayState._make(
            [
                np.zeros((self.capacity, self._width), np.float32),
                np.zeros(2, np.int32),
                priorities.empty_levels(self.capacity) if prioritized else None,
                np.ones((), np.float32) if prioritized else None,
                self._store and self._store.init(),
            ]
        )

    def add(self, state: ReplayState, rollout: Rollout) -> ReplayState:
        steps: Rollout = jax.tree.map(lambda x: x[-self.capacity :], rollout.rows())
        count, mask = len(steps.reward), steps.next_mask
        if mask is None:
            mask = jnp.ones((count, self._width - self._next_mask.start))
        size = self._observation.stop
        columns = [steps.observation[:, :size], steps.action, steps.reward, steps.terminated]
        columns += [steps.truncated, steps.next_observation[:, :size], mask]
        rows = jnp.concatenate(
            [x.reshape(count, x.size // count) for x in columns], -1, dtype=jnp.float32
        )
        head, filled = state.cursor
        places = (head + jnp.arange(count)) % self.capacity
        cursor = (head + count) % self.capacity, jnp.minimum(filled + count, self.capacity)
        state = state._replace(
            rows=state.rows.at[places].set(rows, mode="promise_in_bounds", unique_indices=True),
            cursor=jnp.stack(cursor),
        )
        if self._store and state.observations:
            state = state._replace(observations=self._store.add(state.observations, steps, places))
        if state.levels is None or state.top_priority is None:
            return state
        top = jnp.full(count, state.top_priority)
        return state._replace(levels=priorities.assign(state.levels, places, top))

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """The random numbers for `sample`. The last of `shape` is the size of a minibatch."""
        if not self.settings.prioritized:
            return random_bits(rng, shape)
        depth = len(priorities.level_sizes(self.capacity))
        return rng.random((*shape[:-1], depth, shape[-1]), np.float32)

    def sample(
        self, state: ReplayState, draws: Array, beta: Array | float = 1.0, length: int = 1
    ) -> Sample:
        """A minibatch, drawn with replacement from a buffer that is not empty.

        Each row that is drawn starts a sequence of `length` steps, which all have its weight.
        With priorities, weight = (least priority in the minibatch / own priority) ^ `beta`.
        """
        row: Array
        discount: Array | float
        reward: Array
        if state.levels is None:
            row = index_below(draws, state.cursor[1])
            weight = jnp.ones(len(row))
        else:
            row, priority = priorities.draw(state.levels, draws)
            weight = (priority.min() / priority) ** beta
        if length > 1:
            rows, is_newest = sequence_rows(row, length, state.cursor, self._num_envs)
            row, weight = rows.ravel(), jnp.tile(weight, length)
        first = last = state.rows.at[row].get(mode="promise_in_bounds")
        reward, discount, last_row = first[:, self._outcome.start], self.settings.gamma, row
        if self.settings.n_steps > 1:
            reward, discount, last_row = self._look_ahead(state, row)
            last = state.rows.at[last_row].get(mode="promise_in_bounds")
        observation, next_observation, is_held = self._observations(
            state, row, first, last_row, last
        )
        sample = Sample(
            observation,
            first[:, self._action].reshape(-1, *self._action_shape),
            reward,
            discount * (1 - last[:, self._outcome.start + 1]),
            next_observation,
            last[:, self._next_mask] > 0,
            row,
            weight if is_held is None else weight * is_held,
        )
        if length == 1:
            return sample
        ends, next_ends = (
            x[:, self._outcome][:, 1:].any(-1).reshape(rows.shape) for x in (first, last)
        )
        newer = self._newer(state, last_row).reshape(rows.shape)
        # Near the end of an episode or of the buffer, several targets stop at one observation.
        next_ends |= jnp.roll(newer, -1, 0) != newer - self._num_envs
        return sample._replace(
            follows=following(ends | is_newest), next_follows=following(next_ends)
        )

    def update_priorities(self, state: ReplayState, row: Array, error: Array) -> ReplayState:
        """Record the latest errors of sampled rows. A uniform buffer is left as it is."""
        if state.levels is None or state.top_priority is None:
            return state
        priority = (jnp.abs(error) + _PRIORITY_FLOOR) ** self.settings.priority_exponent
        return state._replace(
            levels=priorities.assign(state.levels, row, priority),
            top_priority=jnp.maximum(state.top_priority, priority.max()),
        )

    def contents(self, state: ReplayState, length: int) -> Iterator[Rollout]:
        """Every whole timestep that the buffer holds, oldest first, `length` of them at a time."""
        (head, filled), num_envs = np.asarray(state.cursor).tolist(), self._num_envs
        order = (head - np.arange(filled - filled % num_envs, 0, -1)) % self.capacity
        state = jax.device_put(state)
        for row in np.split(order, range(length * num_envs, len(order), length * num_envs)):
            rows = state.rows[row]
            observation, next_observation, _ = self._observations(state, row, rows, row, rows)
            reward, terminated, truncated = rows[:, self._outcome].T
            action = rows[:, self._action].reshape(-1, *self._action_shape)
            steps = Rollout(
                observation, action, reward, next_observation, terminated > 0, truncated > 0
            )
            steps = steps._replace(next_mask=rows[:, self._next_mask] > 0)
            if len(row):
                yield jax.tree.map(lambda x: np.array(x).reshape(-1, num_envs, *x.shape[1:]), steps)

    def _observations(
        self, state: ReplayState, row: Array, first: Array, last_row: Array, last: Array
    ) -> tuple[Array, Array, Array | None]:
        """The observation at `row`, the one after `last_row`, and whether that one is held."""
        if self._store is None or state.observations is None:
            return first[:, self._observation], last[:, self._next_observation], None
        newer, truncated = self._newer(state, last_row), last[:, self._outcome.start + 2] > 0
        after = self._store.next_observation(state.observations, last_row, newer, truncated)
        return self._store.observation(state.observations, row), *after

    def _look_ahead(self, state: ReplayState, row: Array) -> tuple[Array, Array, Array]:
        """Each row's n-step reward, its discount, and the last row that it sums.

        A sum stops early at the end of an episode, and at the newest step of its env.
        """
        gamma, ahead = self.settings.gamma, np.arange(self.settings.n_steps, dtype=np.int32)
        places = (row[:, None] + ahead * self._num_envs) % self.capacity
        outcomes = state.rows.at[places, self._outcome].get(mode="promise_in_bounds")
        is_newest = (ahead + 1) * self._num_envs > self._newer(state, row)[:, None]
        stops = (outcomes[..., 1] + outcomes[..., 2] > 0) | is_newest
        final = jnp.where(stops, ahead, ahead[-1]).min(-1)
        powers = (gamma**ahead).astype(np.float32)
        reward = jnp.where(ahead <= final[:, None], outcomes[..., 0] * powers, 0).sum(-1)
        last_row = (row + final * self._num_envs) % self.capacity
        return reward, gamma * jnp.asarray(powers)[final], last_row

    def _newer(self, state: ReplayState, row: Array) -> Array:
        return (state.cursor[0] - 1 - row) % self.capacity
