"""Actor-critic networks: what one is, and our own."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.tower import LayerStyle, Tower

if TYPE_CHECKING:
    from sealegs.policies.settings import MLP


class Network(ABC):
    """Maps `[rows, inputs]` to `[rows, outputs]` logits or means, and to `[rows]` values."""

    runs_on_numpy: bool = False

    @abstractmethod
    def init(self, rng: np.random.Generator) -> dict[str, Tree]:
        """Fresh weights, all float32."""

    @abstractmethod
    def __call__(self, xp: Namespace, weights: Tree, x: Array) -> tuple[Array, Array]:
        """The outputs and the values."""

    def actor(self, xp: Namespace, weights: Tree, x: Array) -> Array:
        """The outputs alone, which is all that acting needs."""
        return self(xp, weights, x)[0]

    def unpack_actor(self, weights: Tree) -> Tree:
        """`weights` as `run_actor` takes them."""
        return weights

    def run_actor(self, xp: Namespace, unpacked: Tree, x: Array) -> Array:
        """`actor`, for a caller that has many inputs and gives them one at a time."""
        return self.actor(xp, unpacked, x)

    @abstractmethod
    def recipe(self) -> dict[str, Any]:
        """Plain data from which `Recipe.network` rebuilds the actor."""


class Architecture(NamedTuple):
    """What an `MLP` says, as plain values."""

    hidden_sizes: Sequence[int]
    shared_sizes: Sequence[int]
    style: LayerStyle
    squash_outputs: bool = False
    critic_sizes: Sequence[int] | None = None


class MLPNetwork(Network):
    """An `MLP` sized for one task."""

    runs_on_numpy = True

    def __init__(
        self, mlp: "MLP | Architecture", layout: ObservationLayout, inputs: int, outputs: int
    ) -> None:
        self.mlp, self.inputs = mlp, inputs
        self.towers: dict[str, Tower] = {}
        """By the name of their weights. `actor` and `critic` both read `shared`, if it exists."""
        reads: dict[str, Any] = {"layout": layout}
        if mlp.shared_sizes:
            shared = Tower(inputs, mlp.shared_sizes, None, mlp.style, layout=layout)
            self.towers["shared"], inputs = shared, shared.size
            reads = {"regime": shared.passed_regime}
        critic_sizes = mlp.hidden_sizes if mlp.critic_sizes is None else mlp.critic_sizes
        # A small last layer starts the policy close to uniform.
        self._actor = self.towers["actor"] = Tower(
            inputs, mlp.hidden_sizes, outputs, mlp.style, output_gain=0.01, **reads
        )
        self.towers["critic"] = Tower(inputs, critic_sizes, 1, mlp.style, **reads)
        self._squashes = mlp.squash_outputs

    def init(self, rng: np.random.Generator) -> dict[str, Tree]:
        return {name: tower.init(rng) for name, tower in self.towers.items()}

    def __call__(self, xp: Namespace, weights: Tree, x: Array) -> tuple[Array, Array]:
        x = self._shared(xp, weights, x)
        outputs = self._actor.apply(xp, weights["actor"], x)
        outputs = xp.tanh(outputs) if self._squashes else outputs
        return outputs, self.towers["critic"].apply(xp, weights["critic"], x)[:, 0]

    def actor(self, xp: Namespace, weights: Tree, x: Array) -> Array:
        return self.run_actor(xp, self.unpack_actor(weights), x)

    def unpack_actor(self, weights: Tree) -> Tree:
        shared = self.towers.get("shared")
        return shared and shared.unpack(weights["shared"]), self._actor.unpack(weights["actor"])

    def run_actor(self, xp: Namespace, unpacked: Tree, x: Array) -> Array:
        shared, actor = unpacked
        x = self._actor.run(xp, actor, self.towers["shared"].run(xp, shared, x) if shared else x)
        return xp.tanh(x) if self._squashes else x

    def recipe(self) -> dict[str, Any]:
        return {
            "kind": "mlp",
            "inputs": self.inputs,
            "hidden_sizes": list(self.mlp.hidden_sizes),
            "shared_sizes": list(self.mlp.shared_sizes),
            "squash_outputs": self._squashes,
            **self.mlp.style.recipe(),
        }

    def _shared(self, xp: Namespace, weights: Tree, x: Array) -> Array:
        return self.towers["shared"].apply(xp, weights["shared"], x) if "shared" in weights else x
