"""A sum tree, from which rows are drawn in proportion to their priorities (Schaul et al., 2016).

Each level is `[nodes, FAN]`: the masses of each node's children. The first level is the root, and
the last holds the rows' own priorities. A wide tree is shallow: five levels cover a million rows.
"""

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array

FAN = 16
Levels = list[jax.Array]

_RUNNING_SUM = np.triu(np.ones((FAN, FAN), np.float32))


def level_sizes(rows: int) -> list[int]:
    """How many nodes each level has."""
    nodes = -(-rows // FAN)
    return [1] if nodes == 1 else [*level_sizes(nodes), nodes]


def empty_levels(rows: int) -> list[Array]:
    return [np.zeros((nodes, FAN), np.float32) for nodes in level_sizes(rows)]


def assign(levels: Levels, rows: Array, priorities: Array) -> Levels:
    """Set the priorities of `rows`. Sums are made afresh, so rounding errors cannot build up."""
    assigned = []
    for level in reversed(levels):
        nodes = rows // FAN
        level = level.at[nodes, rows % FAN].set(priorities, mode="promise_in_bounds")
        rows, priorities = nodes, level.at[nodes].get(mode="promise_in_bounds").sum(-1)
        assigned.append(level)
    return assigned[::-1]


def draw(levels: Levels, uniform: Array) -> tuple[Array, Array]:
    """Rows and their priorities, for `[levels, count]` numbers in [0, 1)."""
    rows = jnp.zeros(uniform.shape[1], jnp.int32)
    for level, share in zip(levels, uniform, strict=True):
        masses = level.at[rows].get(mode="promise_in_bounds")
        running = jnp.matmul(masses, _RUNNING_SUM, precision="highest")
        # Should rounding leave no child past the mark, argmax takes the first, which is filled.
        child = ((running > share[:, None] * running[:, -1:]) & (masses > 0)).argmax(-1)
        rows = rows * FAN + child
    return rows, jnp.take_along_axis(masses, child[:, None], -1)[:, 0]
