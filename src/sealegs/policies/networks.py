"""Actor-critic networks: what one is, and our own."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.tower import LayerStyle, Tower

if TYPE_CHECKING:
    from sealegs.policies.settings import MLP as MLP


def __getattr__(name: str) -> Any:
    if name == "MLP":  # imported on demand, because it needs Pydantic and a bundle does not
        return importlib.import_module("sealegs.policies.settings").MLP
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


class Network(ABC):
    """Maps `[rows, inputs]` to an action distribution's `[rows, outputs]`, and to `[rows]` values."""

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


class Architecture(NamedTuple):
    """What an `MLP` says, as plain values."""

    hidden_sizes: Sequence[int]
    shared_sizes: Sequence[int]
    style: LayerStyle


class MLPNetwork(Network):
    """An `MLP` sized for one task."""

    runs_on_numpy = True

    def __init__(
        self, mlp: "MLP | Architecture", layout: ObservationLayout, inputs: int, outputs: int
    ) -> None:
        self.mlp = mlp
        self.towers: dict[str, Tower] = {}
        """By the name of their weights. `actor` and `critic` both read `shared`, if it exists."""
        images: ObservationLayout | None = layout
        if mlp.shared_sizes:
            self.towers["shared"] = Tower(inputs, mlp.shared_sizes, None, mlp.style, layout=layout)
            inputs, images = mlp.shared_sizes[-1], None
        # A small last layer starts the policy close to uniform.
        for name, size, gain in [("actor", outputs, 0.01), ("critic", 1, 1.0)]:
            self.towers[name] = Tower(
                inputs, mlp.hidden_sizes, size, mlp.style, output_gain=gain, layout=images
            )

    def init(self, rng: np.random.Generator) -> dict[str, Tree]:
        return {name: tower.init(rng) for name, tower in self.towers.items()}

    def __call__(self, xp: Namespace, weights: Tree, x: Array) -> tuple[Array, Array]:
        x = self._shared(xp, weights, x)
        outputs = self.towers["actor"].apply(xp, weights["actor"], x)
        return outputs, self.towers["critic"].apply(xp, weights["critic"], x)[:, 0]

    def actor(self, xp: Namespace, weights: Tree, x: Array) -> Array:
        return self.towers["actor"].apply(xp, weights["actor"], self._shared(xp, weights, x))

    def _shared(self, xp: Namespace, weights: Tree, x: Array) -> Array:
        return self.towers["shared"].apply(xp, weights["shared"], x) if "shared" in weights else x
