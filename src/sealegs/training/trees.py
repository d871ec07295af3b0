"""A tree of arrays as a flat mapping from names, which is how a checkpoint holds one."""

from collections.abc import Mapping

import jax
import numpy as np

from sealegs.arrays import Array, Tree
from sealegs.config.plain_data import differences
from sealegs.errors import InputError


def named_leaves(tree: Tree) -> dict[str, Array]:
    """Each array under its path, such as `weights/actor/layers/0/bias`."""
    return {name: _on_host(leaf) for name, leaf in _leaves(tree).items()}


def with_leaves(template: Tree, leaves: Mapping[str, Array]) -> Tree:
    """A tree like `template` that holds `leaves`, whose names, shapes and types must match."""
    expected = _leaves(template)
    if problems := list(differences(_signature(leaves), _signature(expected))):
        raise InputError(f"the saved arrays do not fit this run: {'; '.join(problems[:3])}")
    return jax.tree.structure(template).unflatten(leaves[name] for name in expected)


def _leaves(tree: Tree) -> dict[str, Array]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _signature(leaves: Mapping[str, Array]) -> dict[str, str]:
    return {name: f"{leaf.dtype}{list(leaf.shape)}" for name, leaf in leaves.items()}


def _on_host(leaf: Array) -> Array:
    return leaf if jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key) else np.asarray(leaf)
