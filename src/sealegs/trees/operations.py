"""Leaf-by-leaf operations on trees."""

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array, Tree


def select(condition: Array, chosen: Tree, otherwise: Tree) -> Tree:
    """`where` for trees. `condition` is a scalar, or has an element for each row of the leaves."""

    def leaf(a: Array, b: Array) -> Array:
        extra = (1,) * (jnp.ndim(b) - jnp.ndim(condition))
        return (
            a
            if a is b
            else jnp.where(jnp.reshape(condition, (*jnp.shape(condition), *extra)), a, b)
        )

    return jax.tree.map(leaf, chosen, otherwise)


def stacked(tree: Tree, count: int) -> Tree:
    """`count` copies of a tree, as NumPy arrays that begin `[count]`."""
    return jax.tree.map(lambda x: np.repeat(np.asarray(x)[None], count, 0), tree)


def get_row(stack: Tree, index: Array | int) -> Tree:
    return jax.tree.map(lambda x: jax.lax.dynamic_index_in_dim(x, index, keepdims=False), stack)


def set_row(stack: Tree, index: Array | int, row: Tree) -> Tree:
    return jax.tree.map(
        lambda x, y: jax.lax.dynamic_update_index_in_dim(x, y, index, 0), stack, row
    )


def cast_like(example: Tree, tree: Tree) -> Tree:
    """`tree`, with the exact dtypes and shapes of `example`, so that nothing compiles twice."""

    def leaf(old: Array, new: Array) -> Array:
        if is_key(old):
            return new
        return jax.lax.convert_element_type(new, old.dtype).reshape(old.shape)

    return jax.tree.map(leaf, example, tree)


def on_host(leaf: Array) -> Array:
    """An array as NumPy's, without a copy where that is possible."""
    return leaf if is_key(leaf) else np.asarray(leaf)


def is_key(array: Array) -> bool:
    """Whether this is a JAX random key, which is neither a number nor a NumPy array."""
    return not isinstance(array.dtype, np.dtype)
