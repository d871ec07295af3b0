"""A tree of small arrays as a few long vectors."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array, Namespace, Tree


@jax.tree_util.register_static
@dataclass(frozen=True)
class Layout:
    """How a tree's leaves lie in one vector for each type of number.

    Every array that enters or leaves a compiled call costs microseconds, and a world has dozens.
    """

    structure: Any
    dtypes: tuple[Any, ...]
    places: tuple[tuple[int, int, tuple[int, ...]], ...]
    """For each leaf: its vector, where it starts, and its shape."""

    @classmethod
    def of(cls, tree: Tree) -> "Layout":
        leaves, structure = jax.tree.flatten(tree)
        lengths: dict[Any, int] = {}
        places = []
        for leaf in map(jax.typeof, leaves):
            start = lengths.setdefault(leaf.dtype, 0)
            places.append((list(lengths).index(leaf.dtype), start, leaf.shape))
            lengths[leaf.dtype] += leaf.size
        return cls(structure, tuple(lengths), tuple(places))

    def pack(self, xp: Namespace, tree: Tree) -> "Packed":
        parts: list[list[Array]] = [[] for _ in self.dtypes]
        for leaf, (vector, _, _) in zip(jax.tree.leaves(tree), self.places, strict=True):
            parts[vector].append(xp.asarray(leaf, self.dtypes[vector]).ravel())
        return Packed(self, [xp.concatenate(each) for each in parts])

    def unpack(self, vectors: Sequence[Array], scalar_at: Callable[[Any, int], Any]) -> Tree:
        return self.structure.unflatten(
            [
                vectors[vector][start : start + math.prod(shape)].reshape(shape)
                if shape
                else scalar_at(vectors[vector], start)
                for vector, start, shape in self.places
            ]
        )


class Packed(NamedTuple):
    layout: Layout
    buffers: Sequence[Array]

    @classmethod
    def of(cls, tree: Tree) -> "Packed":
        return Layout.of(tree).pack(jnp, tree)

    def tree(self) -> Tree:
        return self.layout.unpack(self.buffers, operator.getitem)

    def on_host(self) -> Tree:
        """The tree as fresh NumPy arrays, with Python's own numbers for its scalars."""
        return self.layout.unpack([np.array(buffer) for buffer in self.buffers], np.ndarray.item)
