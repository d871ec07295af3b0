"""A tree of arrays as a flat mapping from names, which is how a checkpoint holds one."""

from collections.abc import Mapping

import jax
import numpy as np

from sealegs.arrays import Array, Tree
from sealegs.config.plain_data import differences
from sealegs.errors import InputError


def named_leaves(tree: Tree) -> dict[str, Array]:
    """Each array under its path, such as `weights/actor/layers/0/bias`."""
    return {name: on_host(leaf) for name, leaf in _leaves(tree).items()}


def with_leaves(template: Tree, leaves: Mapping[str, Array], *, pads: bool = False) -> Tree:
    """A tree like `template` that holds `leaves`, whose names, shapes and types must match.

    With `pads`, what `without_blank_rows` took away is put back.
    """
    expected = _leaves(template)
    if pads:
        leaves = {name: _padded(leaf, expected.get(name, leaf)) for name, leaf in leaves.items()}
    if problems := list(differences(_signature(leaves), _signature(expected))):
        raise InputError(f"the saved arrays do not fit this run: {'; '.join(problems[:3])}")
    return jax.tree.unflatten(jax.tree.structure(template), [leaves[name] for name in expected])


def without_blank_rows(array: Array) -> Array:
    """An array without the rows of zero bytes at its end, which a buffer has yet to fill."""
    if not isinstance(array, np.ndarray) or not array.ndim or not array.size:
        return array
    used = np.flatnonzero(np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8).any(1))
    return array[: used[-1] + 1 if len(used) else 0]


def _padded(array: Array, example: Array) -> Array:
    if not array.ndim or array.ndim != example.ndim or len(array) >= len(example):
        return array
    return np.pad(array, [(0, len(example) - len(array))] + [(0, 0)] * (array.ndim - 1))


def _leaves(tree: Tree) -> dict[str, Array]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _signature(leaves: Mapping[str, Array]) -> dict[str, str]:
    return {name: f"{leaf.dtype}{list(leaf.shape)}" for name, leaf in leaves.items()}


def on_host(leaf: Array) -> Array:
    """An array as NumPy's, without a copy where that is possible."""
    return leaf if is_key(leaf) else np.asarray(leaf)


def is_key(array: Array) -> bool:
    """Whether this is a JAX random key, which is neither a number nor a NumPy array."""
    return not isinstance(array.dtype, np.dtype)


def same_type(example: Array, value: Array) -> Array:
    """`value`, with the exact type and shape of `example`."""
    if is_key(example):
        return value
    return jax.lax.convert_element_type(value, example.dtype).reshape(example.shape)
