"""Random numbers inside compiled code, from a key that the host has drawn.

`jax.random` would cost more than all the rest of a small gradient step.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array


def hashed_uniform(key: Array, size: int) -> Array:
    """Numbers in [-1, 1), from a counter through two rounds of MurmurHash3's finaliser."""
    bits = jnp.arange(size, dtype=jnp.uint32)
    for word in key:
        bits += word
        bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
        bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
        bits ^= bits >> 16
    return (bits >> 8).astype(jnp.float32) * 2**-23 - 1


def hashed_normal(key: Array, shape: tuple[int, ...]) -> Array:
    """Standard normal numbers. Half a step up keeps the uniform ones off -1."""
    uniform = hashed_uniform(key, math.prod(shape)) + 2**-24
    return math.sqrt(2) * jax.lax.erf_inv(uniform).reshape(shape)
