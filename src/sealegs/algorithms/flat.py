"""A tree of weights as one vector, on which an optimiser runs faster than on a dozen arrays."""

import jax
import jax.numpy as jnp

from sealegs.arrays import Array, Tree


class Flattener:
    """Converts trees shaped like `example`. Unlike `ravel_pytree`, building it computes nothing."""

    def __init__(self, example: Tree) -> None:
        leaves = jax.tree.leaves(example)
        self._structure: Tree = jax.tree.structure(example)
        self._shapes = [leaf.shape for leaf in leaves]
        self._sizes = [leaf.size for leaf in leaves]
        self.size = sum(self._sizes)

    def flatten(self, tree: Tree) -> Array:
        return jnp.concatenate([jnp.ravel(leaf) for leaf in jax.tree.leaves(tree)])

    def unflatten(self, vector: Array) -> Tree:
        pieces = jax.lax.split(vector, self._sizes)
        return self._structure.unflatten(map(jnp.reshape, pieces, self._shapes))
