"""Tables of a fixed number of rows: a named tuple of columns, with flags to choose rows.

Flags take the place of indices, because scatters and sorts keep a loop from becoming one kernel.
"""

from typing import TypeVar

import jax
import jax.numpy as jnp

from sealegs.arrays import Array

Table = TypeVar("Table")

_NEVER = 2**30


def least(values: Array | int, among: Array) -> Array:
    """Flags for the first row of `among` with the least value. None is set if `among` is empty."""
    rows = among.shape[-1]
    ranks = jnp.where(among, values * rows + jnp.arange(rows), _NEVER)
    return among & (ranks == ranks.min(-1, keepdims=True))


def read(column: Array, rows: Array) -> Array:
    """The sum of a column over the flagged rows, which for one row is its value."""
    return jnp.where(rows, column, 0).sum(-1)


def write(table: Table, rows: Array, row: Table) -> Table:
    """The table with `row` in place of the flagged rows."""
    written: Table = jax.tree.map(lambda column, value: jnp.where(rows, value, column), table, row)
    return written


def put(table: Table, free: Array, row: Table, wanted: Array) -> tuple[Table, Array]:
    """Write `row` to the first free row if `wanted`. Also say whether it found no room."""
    return write(table, least(0, free) & wanted, row), wanted & ~free.any()
