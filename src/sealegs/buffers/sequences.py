"""Runs of one env's consecutive steps, in a ring whose rows lie in the order they were taken."""

import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array


def sequence_rows(first: Array, length: int, cursor: Array, num_envs: int) -> tuple[Array, Array]:
    """The `[length, sequences]` rows from each of `first` on, and which are their env's newest.

    `cursor` is the ring's next row, and how many are filled. A sequence that reaches the newest
    step goes on from the oldest, so that every row is drawn equally often.
    """
    head, filled = cursor[0], jnp.maximum(cursor[1], 1)
    rows = (first + num_envs * np.arange(length, dtype=np.int32)[:, None]) % filled
    return rows, (head - 1 - rows) % filled < num_envs


def following(is_last: Array) -> Array:
    """Whether each step goes on from the one before it, given those after which nothing does."""
    return jnp.concatenate([jnp.zeros_like(is_last[:1]), ~is_last[:-1]])
