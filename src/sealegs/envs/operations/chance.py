"""Chance in whole numbers. A roll is uniform on `range(CERTAIN)`."""

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array

CERTAIN = 2**15
"""The chance of something that always happens. Two chances multiply without overflowing."""


def roll(key: Array, count: int) -> Array:
    """`count` independent rolls."""
    return (jax.random.bits(key, (count,), jnp.uint16) >> 1).astype(jnp.int32)


def as_chance(share: Array) -> Array:
    """A probability out of `CERTAIN`. Only 0 becomes impossible."""
    return jnp.ceil(share * CERTAIN).astype(jnp.int32)


def percentile(rolled: Array) -> Array:
    """A roll as a number from 0 to 99."""
    return rolled * 100 // CERTAIN


def pick(rolled: Array, chances: Array) -> Array:
    """One of several outcomes, as a row of flags."""
    ends: Array = (np.tri(len(chances), dtype=np.int32) * chances).sum(-1)
    point = rolled * ends[-1] // CERTAIN
    return (ends - chances <= point) & (point < ends)


def whole(rolled: Array, hundredths: Array) -> Array:
    """`hundredths / 100`, rounded up or down so that it is right on average."""
    return (hundredths + percentile(rolled)) // 100
