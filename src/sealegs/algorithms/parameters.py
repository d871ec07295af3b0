"""A network's weights as one vector, made of named parameter groups."""

from collections.abc import Collection
from itertools import accumulate, pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.errors import SettingError, suggest
from sealegs.trees.layout import TreeLayout


class Params(NamedTuple):
    """What an update works on, and what a method may change."""

    weights: Array
    """Every trained weight as one vector, group after group. `unflatten` gives the layers."""
    optimizer: Tree
    """The Optax state. By default it is Adam's `count`, `mu` and `nu`, laid out like `weights`."""
    policy: Tree
    """The rest of what acting needs, such as the observations' normaliser."""
    statistics: Tree
    """The rest of what the algorithm keeps, such as the scale of returns, or a target network."""
    buffer: Tree = ()
    """The algorithm's replay buffer. Methods are not given it."""
    gradient_states: Tree = ()
    """The states of the methods that transform gradients, which change at every gradient step."""


class ParameterGroups:
    """The top-level keys of a network's weights, such as `actor`, `critic` and `log_std`."""

    def __init__(self, example: Tree) -> None:
        self.example = example
        self._layout = TreeLayout(example)
        names = sorted(example)
        sizes = [sum(x.size for x in jax.tree.leaves(example[name])) for name in names]
        ends = pairwise(accumulate(sizes, initial=0))
        self.slices = {name: slice(*pair) for name, pair in zip(names, ends, strict=True)}
        """Where each group lies in the vector."""
        self.size = sum(sizes)

    def flatten(self, weights: Tree, xp: Namespace = jnp) -> Array:
        return self._layout.flatten(xp, weights)[0]

    def unflatten(self, vector: Array) -> Tree:
        return self._layout.unflatten([vector])

    def mask(self, names: Collection[str]) -> Array:
        """Flags the weights of the named groups."""
        mask = np.zeros(self.size, bool)
        for name in names:
            self.check(name)
            mask[self.slices[name]] = True
        return mask

    def check(self, name: str) -> None:
        if name not in self.slices:
            known = ", ".join(self.slices)
            hint = suggest(name, self.slices)
            hint = hint if known in hint else f"{hint} The groups are {known}."
            raise SettingError((), f"this network has no parameter group {name!r}. {hint}")
