"""The algorithm as its methods see it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.noise import hashed_uniform
from sealegs.algorithms.optimizer import Optimizer
from sealegs.algorithms.parameters import ParameterGroups, Params
from sealegs.algorithms.settings import GradientSettings
from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array, Tree
from sealegs.policies.network_policy import NetworkPolicy

_NOT_REGULARIZED = ("scale", "shift", "log_std", "log_alpha")


@dataclass(frozen=True)
class MethodContext:
    """What a method finds in `self.host`."""

    task: Task
    policy: NetworkPolicy
    groups: ParameterGroups
    optimizer: Optimizer
    settings: GradientSettings
    minibatches: tuple[int, int]
    """The most gradient steps in an update, and the rows in each."""
    own_groups: Sequence[str] | None = None
    """The groups that this method acts on. None means all."""

    @property
    def seed(self) -> int:
        return self.settings.seed

    def flatten(self, weights: Tree) -> Array:
        return self.groups.flatten(weights)

    def unflatten(self, weights: Array) -> Tree:
        """The vector as `{group: layers}`."""
        return self.groups.unflatten(weights)

    def inputs(self, params: Params, observation: Array) -> Array:
        """What the network reads, for `[rows]` of observations."""
        return self.policy.normalize(jnp, params.policy, observation)

    @cached_property
    def mask(self) -> Array:
        """Flags the weights of the groups that this method acts on."""
        return self.groups.mask(self.own_groups or list(self.groups.slices))

    @cached_property
    def regularized(self) -> Array:
        """`mask`, without LayerNorm's parameters, the actions' log deviation and the temperature.

        In a user's module, a normalisation's gain is known by its starting as all ones.
        """
        return self.mask * self._per_weight(
            lambda name, x: name not in _NOT_REGULARIZED and not (x == 1).all()
        )

    def draw_keys(self, block: Block, purpose: str) -> Array:
        """A key to `fresh_weights` for each window."""
        rng = block.generator(self.seed, purpose)
        return rng.integers(2**32, size=(block.windows, 2), dtype="u4")

    def fresh_weights(self, key: Array) -> Array:
        """Uniform draws with the spread that each array has at first. A constant array recurs."""
        centre = self._per_weight(lambda _, x: 0 if np.ptp(x) else x.flat[0])
        spread = self._per_weight(lambda _, x: np.sqrt(np.mean(x**2)) if np.ptp(x) else 0)
        return centre + math.sqrt(3) * spread * hashed_uniform(key, len(spread))

    def _per_weight(self, describe: Callable[[str, np.ndarray], float]) -> Array:
        leaves = [
            (jax.tree_util.keystr(path[-1:], simple=True), np.asarray(leaf))
            for path, leaf in jax.tree.leaves_with_path(self.groups.example)
        ]
        values = [describe(name, x) if x.size else 0 for name, x in leaves]
        return np.repeat(np.array(values, np.float32), [x.size for _, x in leaves])
