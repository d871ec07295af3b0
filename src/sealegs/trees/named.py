"""A tree of arrays as a flat mapping from names, which is how a checkpoint holds one."""

from collections.abc import Mapping

import jax
import numpy as np

from sealegs.arrays import Array, Tree
from sealegs.config.values.plain_data import differences
from sealegs.errors import InputError
from sealegs.trees.operations import on_host


def named_leaves(tree: Tree) -> dict[str, Array]:
    """Each array under its path, such as `weights/actor/layers/0/bias`."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): on_host(leaf)
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def with_leaves(template: Tree, leaves: Mapping[str, Array], *, pads: bool = False) -> Tree:
    """A tree like `template` that holds `leaves`, whose names, shapes and types must match.

    With `pads`, the rows that `without_blank_rows` removed are put back.
    """
    expected = named_leaves(template)
    if pads:
        leaves = {name: padded(leaf, expected.get(name, leaf)) for name, leaf in leaves.items()}
    if problems := list(differences(_signature(leaves), _signature(expected))):
        raise InputError(f"the saved arrays do not fit this run: {'; '.join(problems[:3])}")
    return jax.tree.unflatten(jax.tree.structure(template), [leaves[name] for name in expected])


def without_blank_rows(array: Array) -> Array:
    """An array without the rows of zero bytes at its end, which a buffer has yet to fill."""
    if not isinstance(array, np.ndarray) or not array.ndim or not array.size:
        return array
    used = np.flatnonzero(np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8).any(1))
    return array[: used[-1] + 1 if len(used) else 0]


def padded(array: Array, example: Array) -> Array:
    """`array`, with rows of zeros added until it has as many as `example`."""
    if not array.ndim or array.ndim != example.ndim or len(array) >= len(example):
        return array
    return np.pad(array, [(0, len(example) - len(array))] + [(0, 0)] * (array.ndim - 1))


def _signature(leaves: Mapping[str, Array]) -> dict[str, str]:
    return {name: f"{leaf.dtype}{list(leaf.shape)}" for name, leaf in leaves.items()}
