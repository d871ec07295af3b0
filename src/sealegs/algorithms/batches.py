"""Reading windows of any length as batches of about one length, which a change detector needs."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array, Tree
from sealegs.buffers.rollout import Rollout
from sealegs.policies.actions import Actions


class HeldRows(NamedTuple):
    """The latest short windows, and how many of them no batch has yet covered."""

    rows: Tree
    unread: Array


class Batcher:
    """Splits a long window evenly, leaving out its first few rows if need be. Joins short ones."""

    def __init__(self, window_rows: int, batch_rows: int) -> None:
        self._window_rows = window_rows
        self._joined = max(1, round(batch_rows / window_rows))
        self._count = max(1, round(window_rows / batch_rows))
        self.rows = window_rows * self._joined // self._count

    def init(self, example: Tree) -> HeldRows:
        """`example` is one row of what `scan` will be given."""
        held = self.rows * (self._joined > 1)
        rows = jax.tree.map(lambda x: np.zeros((held, *x.shape), x.dtype), example)
        return HeldRows(rows, np.zeros((), np.int32))

    def scan(
        self,
        read: Callable[[Tree, Tree], tuple[Tree, Array]],
        state: Tree,
        held: HeldRows,
        rows: Tree,
        *,
        otherwise: Array,
    ) -> tuple[Tree, HeldRows, Array]:
        """`read(state, batch)` each finished batch, and give each row its batch's result.

        The rows of a batch that is not yet finished get `otherwise`.
        """
        if self._joined > 1:
            rows = jax.tree.map(lambda a, b: jnp.concatenate([a[len(b) :], b]), held.rows, rows)
            unread = (held.unread + 1) % self._joined
            state, result = jax.lax.cond(
                unread == 0, read, lambda x, _: (x, otherwise), state, rows
            )
            return state, HeldRows(rows, unread), jnp.full(self._window_rows, result)
        spare, shape = self._window_rows % self._count, (self._count, self.rows)
        batches = jax.tree.map(lambda x: x[spare:].reshape(*shape, *x.shape[1:]), rows)
        state, results = jax.lax.scan(read, state, batches)
        return state, held, jnp.pad(jnp.repeat(results, self.rows), (spare, 0), mode="edge")


def transitions_in(steps: Rollout, actions: Actions) -> tuple[Array, ...]:
    """`[rows]` of steps, as `Transitions.rows` takes them."""
    action = actions.features(jnp, steps.action)
    return steps.observation, action, steps.reward, steps.next_observation


def blank_step(observation_size: int, action_size: int) -> tuple[Array, ...]:
    """One row of `transitions_in`."""
    shapes = (observation_size,), (action_size,), (), (observation_size,)
    return tuple(np.zeros(shape, np.float32) for shape in shapes)
