"""The one way to turn a tree of arrays into vectors, and back.

An optimiser runs faster on one vector than on a dozen arrays, and each array that enters or leaves
a compiled call costs microseconds. Unlike `ravel_pytree`, making a layout compiles nothing.
"""

import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from sealegs.arrays import Array, Namespace, Tree


class _Place(NamedTuple):
    vector: int
    span: slice
    shape: tuple[int, ...]
    dtype: Any


_WORD = np.dtype(np.int32)
_FIT_A_WORD = ("float32", "int32", "uint32", "bool")


@jax.tree_util.register_static
class TreeLayout:
    """Where each leaf of trees shaped like `example` lies, in one vector for each dtype.

    A leaf of `separate_from` elements or more gets a vector of its own, and so is never copied.
    With `mixed`, the other 32-bit and boolean leaves share one vector, which holds their bits.
    """

    def __init__(
        self, example: Tree, *, separate_from: int = sys.maxsize, mixed: bool = False
    ) -> None:
        leaves = jax.tree.leaves(example)
        self.structure: Tree = jax.tree.structure(example)
        self.dtypes: list[Any] = []
        self.sizes: list[int] = []
        """The dtype and the length of each vector."""
        self._members: list[list[int]] = []
        self._places: list[_Place] = []
        vectors: dict[Any, int] = {}
        for index, leaf in enumerate(map(jax.typeof, leaves)):
            is_large = leaf.size >= separate_from
            dtype = (
                _WORD if mixed and not is_large and str(leaf.dtype) in _FIT_A_WORD else leaf.dtype
            )
            vector = vectors.setdefault(index if is_large else str(dtype), len(vectors))
            if vector == len(self.sizes):
                self.dtypes.append(dtype)
                self.sizes.append(0)
                self._members.append([])
            start = self.sizes[vector]
            self.sizes[vector] += leaf.size
            self._members[vector].append(index)
            span = slice(start, start + leaf.size)
            self._places.append(_Place(vector, span, leaf.shape, leaf.dtype))
        self._recast = [
            (index, place.dtype)
            for index, place in enumerate(self._places)
            if place.dtype != self.dtypes[place.vector]
        ]
        self._identity = repr((self.structure, self.dtypes, self._places))

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        """Equal layouts select the same compiled program."""
        return isinstance(other, TreeLayout) and self._identity == other._identity

    def flatten(self, xp: Namespace, tree: Tree) -> list[Array]:
        return self.join(xp, jax.tree.leaves(tree))

    def join(self, xp: Namespace, leaves: Sequence[Array]) -> list[Array]:
        """`flatten`, for a caller that already has the leaves."""
        vectors: list[Array] = []
        vector: Array
        if self._recast:
            leaves = list(leaves)
            for index, dtype in self._recast:
                if dtype != np.bool_:
                    leaves[index] = xp.asarray(leaves[index], dtype).view(_WORD)
        for members, dtype in zip(self._members, self.dtypes, strict=True):
            parts = [leaves[index] for index in members]
            if xp is not np or not isinstance(dtype, np.dtype):  # NumPy cannot hold a random key
                vector = jax.numpy.concatenate([jax.numpy.asarray(x, dtype).ravel() for x in parts])
            elif len(parts) == 1:
                vector = np.asarray(parts[0], dtype).ravel()
            else:
                vector = np.concatenate(parts, None, dtype=dtype, casting="unsafe")
            vectors.append(vector)
        return vectors

    def unflatten(self, vectors: Sequence[Array], *, scalars: bool = False) -> Tree:
        """The tree. NumPy vectors give views, and with `scalars` Python's numbers for shape ()."""
        if any(type(x) is not np.ndarray and isinstance(x, jax.Array) for x in vectors):
            leaves = self._split(vectors)
        else:
            leaves = [
                vectors[vector].item(span.start)
                if scalars and not shape
                else vectors[vector][span].reshape(shape)
                for vector, span, shape, _ in self._places
            ]
        for index, dtype in self._recast:
            leaves[index] = (
                leaves[index].astype(bool) if dtype == np.bool_ else leaves[index].view(dtype)
            )
        return self.structure.unflatten(leaves)

    def _split(self, vectors: Sequence[Array]) -> list[Array]:
        """The gradient of one `split` is one concatenation, where that of slices is many sums."""
        leaves: list[Any] = [None] * len(self._places)
        for vector, members in zip(vectors, self._members, strict=True):
            shapes = [self._places[index].shape for index in members]
            sizes = list(map(math.prod, shapes))
            # A caller may keep the tree in the front of a longer vector.
            pieces = jax.lax.split(vector[: sum(sizes)], sizes)
            for index, piece, shape in zip(members, pieces, shapes, strict=True):
                leaves[index] = piece.reshape(shape)
        return leaves


class Packed(NamedTuple):
    """A tree as vectors, with its layout. It passes in and out of compiled calls as it is."""

    layout: TreeLayout
    vectors: Sequence[Array]

    @classmethod
    def of(cls, xp: Namespace, tree: Tree) -> "Packed":
        layout = TreeLayout(tree)
        return cls(layout, layout.flatten(xp, tree))

    def tree(self) -> Tree:
        return self.layout.unflatten(self.vectors)
