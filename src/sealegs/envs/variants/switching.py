"""A `lax.switch` that stays a branch under `vmap`."""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap

from sealegs.arrays import Array, Tree

Branches = Sequence[Callable[..., Tree]]


def switch(branches: Branches, index: Array, *operands: Tree) -> Tree:
    """`branches[index](*operands)`. A batch runs only the branches that one of its rows chose.

    JAX's own would run them all and select. A branch must not close over a batched value.
    """

    @custom_vmap
    def one(index: Array, operands: Tree) -> Tree:
        return jax.lax.switch(index, branches, *operands)

    many = custom_vmap(partial(_run_chosen, branches))

    @one.def_vmap
    def _(size: int, is_batched: Tree, *arguments: Tree) -> tuple[Tree, Tree]:
        return _all_batched(many(*_broadcast(size, is_batched, arguments)))

    @many.def_vmap
    def _(size: int, is_batched: Tree, *arguments: Tree) -> tuple[Tree, Tree]:
        nested = _broadcast(size, is_batched, arguments)
        inner = nested[0].shape[1]
        flat = many(*jax.tree.map(lambda x: x.reshape(size * inner, *x.shape[2:]), nested))
        return _all_batched(jax.tree.map(lambda x: x.reshape(size, inner, *x.shape[1:]), flat))

    return one(index, operands)


def _run_chosen(branches: Branches, index: Array, operands: Tree) -> Tree:
    """One pass for each distinct index, which is nearly always one pass."""
    batched = [jax.vmap(branch) for branch in branches]

    def run_next(loop: Tree) -> Tree:
        waiting, outputs = loop
        leader = jnp.argmax(waiting)
        is_own = index == index[leader]

        def where_own(own: Array, other: Array) -> Array:
            return jnp.where(is_own.reshape(-1, *[1] * (own.ndim - 1)), own, other)

        # Other rows repeat the leader's, because a branch might never return from foreign data.
        safe = jax.tree.map(lambda x: where_own(x, x[leader]), operands)
        new = jax.lax.switch(index[leader], batched, *safe)
        return waiting & ~is_own, jax.tree.map(where_own, new, outputs)

    blank = jax.tree.map(
        lambda x: jnp.zeros(x.shape, x.dtype), jax.eval_shape(batched[0], *operands)
    )
    start = (jnp.ones(index.shape, bool), blank)
    return jax.lax.while_loop(lambda loop: loop[0].any(), run_next, start)[1]


def _broadcast(size: int, is_batched: Tree, arguments: Tree) -> Tree:
    return jax.tree.map(
        lambda x, has: x if has else jnp.broadcast_to(x, (size, *jnp.shape(x))),
        list(arguments),
        list(is_batched),
    )


def _all_batched(outputs: Tree) -> tuple[Tree, Tree]:
    return outputs, jax.tree.map(lambda _: True, outputs)
