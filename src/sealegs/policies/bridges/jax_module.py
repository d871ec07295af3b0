"""What the bridges to JAX's network libraries have in common."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies.bridges.bridge import Bridge, Build, Weights


class JaxBridge(Bridge):
    def __init__(self, build: Build, example: Array, state_size: int = 0) -> None:
        super().__init__(build, example, state_size)
        self.module = build(0)
        trained, self._call = self._split(self.module, 0)
        self._names = list(_named(trained))
        self._structure: Tree = jax.tree.structure(trained)
        self._compiled = jax.jit(partial(self.apply, jnp))

    @abstractmethod
    def _split(self, module: Any, seed: int) -> tuple[Tree, Callable[..., Any]]:
        """The module's trainable arrays, and the function of those and a batch that it computes."""

    def weights(self, seed: int) -> Weights:
        with jax.ensure_compile_time_eval():  # a method may ask while its update is being traced
            trained, _ = self._split(self._build(seed), seed)
        return {name: np.asarray(leaf) for name, leaf in _named(trained).items()}

    def apply(self, xp: Namespace, weights: Weights, x: Array) -> Any:
        trained = self._structure.unflatten(weights[name] for name in self._names)
        return self._call(trained, *self.arguments(x))

    def sample(self, weights: Weights, x: Array) -> Any:
        return jax.tree.map(np.asarray, self._compiled(weights, x))


def dotted_name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _named(tree: Tree) -> Weights:
    return {dotted_name(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}
