"""Actor-critic networks: what one is, and our own."""

from abc import ABC, abstractmethod

import numpy as np
from pydantic import Field

from sealegs.arrays import Array, Namespace, Tree
from sealegs.config.settings import Count, Settings
from sealegs.policies.layers import Activation, Initializer
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.tower import LayerStyle, Tower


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


class MLP(Settings):
    """Our own network: an actor and a critic of dense layers, with an encoder for each image."""

    hidden_sizes: list[Count] = Field(default=[64, 64])
    """The hidden layers of the actor, and of the critic."""
    shared_sizes: list[Count] = Field(default=[])
    """Layers that the two share, before their own."""
    activation: Activation = "tanh"
    """The hidden layers' activation."""
    layer_norm: bool = False
    """Apply LayerNorm before each hidden activation."""
    initializer: Initializer = "orthogonal"
    """How weights are drawn: orthogonal, or uniform within 1/sqrt(inputs)."""

    @property
    def style(self) -> LayerStyle:
        return LayerStyle(self.activation, self.layer_norm, self.initializer)


class MLPNetwork(Network):
    """An `MLP` sized for one task."""

    runs_on_numpy = True

    def __init__(self, mlp: MLP, layout: ObservationLayout, inputs: int, outputs: int) -> None:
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
