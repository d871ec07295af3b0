"""The learner as its methods see it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import Block, Task, generator
from sealegs.algorithms.flat import Flattener
from sealegs.algorithms.methods.method import Learnt
from sealegs.arrays import Array, Tree
from sealegs.errors import SettingError
from sealegs.policies.network_policy import NetworkPolicy

_LEFT_ALONE = ("scale", "shift", "log_std")


@dataclass(frozen=True)
class Host:
    task: Task
    policy: NetworkPolicy
    seed: int
    minibatches: tuple[int, int] | None = None
    """For PPO: the gradient steps in an update, and the rows in each."""
    seeds: Mapping[str, int] = field(default_factory=dict)
    """The backend's `fisher_seed` and `replay_seed`."""

    def require_ppo(self, name: str) -> tuple[int, int]:
        """`minibatches`, for a method that needs a stochastic policy."""
        if self.minibatches is None:
            raise SettingError((), f"{name} needs a stochastic policy, so it works only with PPO")
        return self.minibatches

    def flatten(self, weights: Tree) -> Array:
        return self._flattener.flatten(weights)

    def unflatten(self, weights: Array) -> Tree:
        return self._flattener.unflatten(weights)

    def inputs(self, learnt: Learnt, observation: Array) -> Array:
        """What the network reads, for `[rows]` of observations."""
        params = {**learnt.policy, "weights": self.unflatten(learnt.weights)}
        return self.policy.inputs(jnp, self.policy.prepare(jnp, params), observation, None)

    @cached_property
    def regularized(self) -> Array:
        """Flags every weight but LayerNorm's and the actions' log deviation.

        In a user's module, a normalisation's gain is known by its starting as all ones.
        """
        return self._per_weight(lambda name, x: name not in _LEFT_ALONE and not (x == 1).all())

    def draw_keys(self, block: Block, purpose: str) -> Array:
        """A key to `fresh_weights` for each window."""
        return block.generator(self.seed, purpose).integers(
            2**32, size=(block.windows, 2), dtype="u4"
        )

    def fresh_weights(self, key: Array) -> Array:
        """Uniform draws with the spread that each array has at first. A constant array recurs."""
        centre = self._per_weight(lambda _, x: 0 if np.ptp(x) else x.flat[0])
        spread = self._per_weight(lambda _, x: np.sqrt(np.mean(x**2)) if np.ptp(x) else 0)
        return centre + math.sqrt(3) * spread * _uniform(key, len(spread))

    @cached_property
    def example(self) -> Tree:
        """Initial weights. Their seed is fixed, because compiled code depends on them."""
        return self.policy.init(generator(0, "example"))["weights"]

    @cached_property
    def _flattener(self) -> Flattener:
        return Flattener(self.example)

    def _per_weight(self, describe: Callable[[str, Array], Array]) -> Array:
        leaves = [
            (jax.tree_util.keystr(path[-1:], simple=True), np.asarray(leaf))
            for path, leaf in jax.tree.leaves_with_path(self.example)
        ]
        values = [describe(name, x) if x.size else 0 for name, x in leaves]
        return np.repeat(np.array(values, np.float32), [x.size for _, x in leaves])


def _uniform(key: Array, size: int) -> Array:
    """Numbers in [-1, 1), from a counter through two rounds of MurmurHash3's finaliser.

    `jax.random` would cost more than all the rest of a method that draws at every update.
    """
    bits = jnp.arange(size, dtype=jnp.uint32)
    for word in key:
        bits += word
        bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
        bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
        bits ^= bits >> 16
    return (bits >> 8).astype(jnp.float32) * 2**-23 - 1
