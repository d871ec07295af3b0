"""A uniform sample of every row that has been offered (Vitter, 1985, Algorithm R)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array

_MOST_COUNTED = 2**30
"""Past this many rows, the newest are kept a little more often than the oldest."""


class Reservoir(NamedTuple):
    rows: jax.Array
    seen: jax.Array

    @classmethod
    def empty(cls, capacity: int, width: int) -> "Reservoir":
        return cls._make([np.zeros((capacity, width), np.float32), np.zeros((), np.int32)])

    def add(self, rows: Array, draws: Array, valid: Array | None = None) -> "Reservoir":
        """Offer the `valid` ones of `rows`. `draws` holds `random_bits` for each."""
        capacity, order = len(self.rows), jnp.arange(len(rows))
        number = self.seen + (order if valid is None else jnp.cumsum(valid) - 1)
        slots = jnp.where(number < capacity, number, index_below(draws, number + 1))
        slots = jnp.minimum(slots if valid is None else jnp.where(valid, slots, capacity), capacity)
        # Of two rows that draw one slot the later wins, as it would one row at a time.
        winner = jnp.zeros(capacity + 1, order.dtype).at[slots].max(order)
        slots = jnp.where(winner[slots] == order, slots, capacity)
        seen = jnp.minimum(number[-1] + 1, _MOST_COUNTED)
        return Reservoir(self.rows.at[slots].set(rows, mode="drop"), seen)

    def sample(self, draws: Array) -> jax.Array:
        """A row for each of `draws`, with replacement. An empty reservoir gives zeros."""
        held = jnp.clip(self.seen, 1, len(self.rows))
        return self.rows.at[index_below(draws, held)].get(mode="promise_in_bounds")


def random_bits(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """32 bits each. They are signed, so that they travel in one array with other integers."""
    return rng.integers(2**32, size=shape, dtype=np.uint32).view(np.int32)


def index_below(bits: Array, limit: Array) -> jax.Array:
    """A uniform index below `limit`, for each element of `random_bits`."""
    return (jnp.asarray(bits).astype(jnp.uint32) % limit.astype(jnp.uint32)).astype(jnp.int32)
