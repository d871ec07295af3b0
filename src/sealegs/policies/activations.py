"""The activations of our own networks, against an array namespace."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from sealegs.arrays import Array, Namespace

Activation = Literal["tanh", "relu", "crelu", "elu", "gelu", "leaky_relu", "silu"]

_ZERO = np.zeros((), np.float32)


def tanh(xp: Namespace, x: Array) -> Array:
    return xp.tanh(x)


def relu(xp: Namespace, x: Array) -> Array:
    # JAX gives `maximum` half a gradient at exactly 0, where a blank image puts most units.
    return np.maximum(x, _ZERO) if xp is np else x * (x > 0)


def crelu(xp: Namespace, x: Array) -> Array:
    """Each unit has two outputs, and one of them is always active (Abbas et al., 2023)."""
    return relu(xp, xp.concatenate([x, -x], -1))


def elu(xp: Namespace, x: Array) -> Array:
    return xp.where(x > 0, x, xp.expm1(xp.where(x > 0, 0, x)))


def gelu(xp: Namespace, x: Array) -> Array:
    """In its tanh form, which is JAX's default."""
    return 0.5 * x * (1 + xp.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def leaky_relu(xp: Namespace, x: Array) -> Array:
    return xp.where(x > 0, x, 0.01 * x)


def silu(xp: Namespace, x: Array) -> Array:
    return 0.5 * x * (1 + xp.tanh(0.5 * x))  # x sigmoid(x), in a form that cannot overflow


ACTIVATIONS: dict[Activation, Callable[[Namespace, Array], Array]] = {
    "tanh": tanh,
    "relu": relu,
    "crelu": crelu,
    "elu": elu,
    "gelu": gelu,
    "leaky_relu": leaky_relu,
    "silu": silu,
}
