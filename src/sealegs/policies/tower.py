"""A stack of dense layers, with an encoder in front for each image."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies.activations import ACTIVATIONS, Activation, relu
from sealegs.policies.layers import (
    HIDDEN_GAIN,
    Initializer,
    convolutions_for,
    layer_normed,
    new_layer,
)
from sealegs.policies.observations import ObservationLayout


@dataclass(frozen=True)
class LayerStyle:
    """What every tower of a network has in common."""

    activation: Activation = "tanh"
    layer_norm: bool = False
    initializer: Initializer = "orthogonal"
    head_per_regime: bool = False
    """The one-hot regime chooses among output layers, and no hidden layer reads it."""

    def recipe(self) -> dict[str, Any]:
        heads = {"head_per_regime": True} if self.head_per_regime else {}
        return {"activation": self.activation, "layer_norm": self.layer_norm, **heads}

    @classmethod
    def from_recipe(cls, data: Mapping[str, Any]) -> Self:
        heads = data.get("head_per_regime", False)
        return cls(data["activation"], data["layer_norm"], head_per_regime=heads)

    @property
    def outputs_per_unit(self) -> int:
        return 2 if self.activation == "crelu" else 1


class Tower:
    """Maps `[rows, inputs]` to `[rows, size]`. Its weights are `{"images": ..., "layers": ...}`.

    With `outputs`, a linear layer of that size follows the hidden ones. `layout` says which of the
    inputs are images, and which are the regime. After a tower with no `outputs`, which passes the
    regime on, `regime` says so.
    """

    def __init__(
        self,
        inputs: int,
        hidden_sizes: Sequence[int],
        outputs: int | None,
        style: LayerStyle,
        *,
        output_gain: float = 1.0,
        layout: ObservationLayout | None = None,
        regime: slice | None = None,
    ) -> None:
        if style.head_per_regime and layout:
            regime = slice(layout.size - len(layout.regimes), layout.size)
        self._regime = regime
        heads = regime.stop - regime.start if regime else 0
        inputs -= heads
        self.style = style
        self.hidden_sizes, self.hidden_count = hidden_sizes, len(hidden_sizes)
        self._activation = ACTIVATIONS[style.activation]
        self._output_gain = output_gain
        spans = zip(layout.parts, layout.slices, strict=True) if layout else ()
        self.images = [
            (span, part.image_shape, convolutions_for(part.image_shape))
            for part, span in spans
            if part.kind == "image"
        ]
        for span, shape, stack in self.images:
            for convolution in stack:
                shape = convolution.output_shape(shape)
            inputs += math.prod(shape) - (span.stop - span.start)
        reads = [inputs, *(size * style.outputs_per_unit for size in hidden_sizes)]
        last = [outputs * max(heads, 1)] if outputs else []
        self._shapes = list(zip(reads, [*hidden_sizes, *last], strict=False))
        self.size = outputs or reads[-1] + heads
        self.passed_regime = slice(reads[-1], self.size) if regime and not outputs else None

    def init(self, rng: np.random.Generator) -> Tree:
        initializer = self.style.initializer
        images = []
        for _, shape, stack in self.images:
            channels = [shape[2], *(convolution.channels for convolution in stack)]
            images.append(
                [
                    new_layer(rng, each.kernel**2 * inputs, each.channels, initializer=initializer)
                    for each, inputs in zip(stack, channels, strict=False)
                ]
            )
        layers = [
            new_layer(
                rng,
                *shape,
                initializer=initializer,
                gain=HIDDEN_GAIN if index < self.hidden_count else self._output_gain,
                layer_norm=self.style.layer_norm and index < self.hidden_count,
            )
            for index, shape in enumerate(self._shapes)
        ]
        return {"images": images, "layers": layers}

    def apply(
        self, xp: Namespace, weights: Tree, x: Array, activations: list[Array] | None = None
    ) -> Array:
        """Run the tower. Each hidden dense layer's output is appended to `activations`."""
        return self.run(xp, self.unpack(weights), x, activations)

    def unpack(self, weights: Tree) -> Tree:
        """`weights` as `run` takes them, which suits a caller with many inputs, one at a time.

        NumPy adds two arrays of one shape in half the time that it takes to broadcast one of them,
        so each bias becomes a row.
        """
        layers = [
            (x["weight"], x["bias"][None], x if "scale" in x else None) for x in weights["layers"]
        ]
        count = self.hidden_count
        return weights["images"] if self.images else None, layers[:count], layers[count:]

    def run(
        self, xp: Namespace, unpacked: Tree, x: Array, activations: list[Array] | None = None
    ) -> Array:
        (images, hidden, last), activation = unpacked, self._activation
        if span := self._regime:
            regime, x = x[:, span], xp.concatenate([x[:, : span.start], x[:, span.stop :]], -1)
        if images:
            x = self._encode_images(xp, images, x)
        for weight, bias, norm in hidden:
            x = x.dot(weight)
            x += bias
            x = activation(xp, layer_normed(xp, norm, x) if norm else x)
            if activations is not None:
                activations.append(x)
        for weight, bias, _ in last:
            x = x.dot(weight)
            x += bias
        if span and last:
            x = (x.reshape(len(x), -1, self.size) * regime[:, :, None]).sum(1)
        elif span:
            x = xp.concatenate([x, regime], -1)
        return x

    def _encode_images(self, xp: Namespace, weights: Tree, x: Array) -> Array:
        pieces, done = [], 0
        for (span, shape, stack), layers in zip(self.images, weights, strict=True):
            image = x[:, span].reshape(len(x), *shape)
            for convolution, layer in zip(stack, layers, strict=True):
                image = relu(xp, convolution.apply(xp, layer, image))
            pieces += [x[:, done : span.start], image.reshape(len(x), -1)]
            done = span.stop
        return xp.concatenate([*pieces, x[:, done:]], -1)
