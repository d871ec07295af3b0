"""Dense and convolutional layers, as plain dicts of arrays and functions of them."""

import math
from typing import Literal, NamedTuple

import numpy as np

from sealegs.arrays import Array, Namespace

Layer = dict[str, Array]
"""`weight` `[inputs, outputs]` and `bias`; with LayerNorm, also `scale` and `shift`."""

Initializer = Literal["orthogonal", "uniform"]
HIDDEN_GAIN = math.sqrt(2)


def new_layer(
    rng: np.random.Generator,
    inputs: int,
    outputs: int,
    *,
    initializer: Initializer,
    gain: float = HIDDEN_GAIN,
    layer_norm: bool = False,
) -> Layer:
    """`orthogonal` (Saxe et al., 2014) times `gain`, or `uniform` in +-1/sqrt(inputs)."""
    if initializer == "uniform":
        both = rng.uniform(-1, 1, (inputs + 1, outputs)) / math.sqrt(inputs)
        weight, bias = both[:-1], both[-1]
    else:
        q, r = np.linalg.qr(rng.standard_normal((max(inputs, outputs), min(inputs, outputs))))
        q *= gain * np.sign(np.diag(r))
        weight, bias = q if inputs >= outputs else q.T, np.zeros(outputs)
    layer = {"weight": weight, "bias": bias}
    if layer_norm:
        layer |= {"scale": np.ones(outputs), "shift": np.zeros(outputs)}
    return {name: np.ascontiguousarray(array, np.float32) for name, array in layer.items()}


def dense(xp: Namespace, layer: Layer, x: Array) -> Array:
    """`[rows, inputs]` to `[rows, outputs]`, before the activation."""
    x = x.dot(layer["weight"]) + layer["bias"]
    return layer_normed(xp, layer, x) if "scale" in layer else x


def layer_normed(xp: Namespace, layer: Layer, x: Array) -> Array:
    x = x - x.mean(-1, keepdims=True)
    return x / xp.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * layer["scale"] + layer["shift"]


class Convolution(NamedTuple):
    """A square, unpadded convolution: a dense layer applied to every patch.

    On a CPU, XLA runs this at least as fast as it runs its own convolution.
    """

    kernel: int
    stride: int
    channels: int

    def output_shape(self, shape: tuple[int, ...]) -> tuple[int, int, int]:
        height, width = ((side - self.kernel) // self.stride + 1 for side in shape[:2])
        return height, width, self.channels

    def apply(self, xp: Namespace, layer: Layer, images: Array) -> Array:
        """`[rows, height, width, channels]` in and out."""
        height, width, _ = self.output_shape(images.shape[1:])
        size, step = self.kernel, self.stride
        patches: Array
        if xp is np:  # a view of the patches costs one call, where slicing costs one for each cell
            images = np.ascontiguousarray(images)
            row, down, across, channel = images.strides
            shape = (len(images), height, width, size, size * images.shape[3])
            strides = (row, down * step, across * step, down, channel)
            patches = np.ndarray(shape, images.dtype, images, strides=strides)
        elif size == step:
            tiles = images[:, : height * size, : width * size]
            patches = tiles.reshape(len(images), height, size, width, -1).transpose(0, 1, 3, 2, 4)
        else:
            views = [
                images[
                    :, y : y + step * (height - 1) + 1 : step, x : x + step * (width - 1) + 1 : step
                ]
                for y in range(size)
                for x in range(size)
            ]
            patches = xp.concatenate(views, -1)
        outputs = dense(xp, layer, patches.reshape(len(images) * height * width, -1))
        return outputs.reshape(len(images), height, width, self.channels)


def convolutions_for(shape: tuple[int, int, int]) -> list[Convolution]:
    """A small encoder: one 3x3 layer for a board; for a picture, tiles and then strided layers."""
    side = min(shape[:2])
    if side <= 16:
        return [Convolution(3, 1, 16)]
    stack = [Convolution(4, 4, 16) if side >= 48 else Convolution(2, 2, 16)]
    while min((shape := stack[-1].output_shape(shape))[:2]) > 6:
        stack.append(Convolution(3, 2, 32))
    return stack
