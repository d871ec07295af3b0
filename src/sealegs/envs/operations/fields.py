"""A flat observation whose stretches have names."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import gymnasium
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array


class Field(NamedTuple):
    """`size` whole numbers, shown as shares of `full` and capped at 1."""

    size: int
    full: int


class Fields:
    """The layout of an observation."""

    def __init__(self, **fields: Field) -> None:
        self.fields = fields
        ends = list(accumulate((field.size for field in fields.values()), initial=0))
        self.slices = {
            name: slice(*pair) for name, pair in zip(fields, pairwise(ends), strict=True)
        }
        self.size = ends[-1]
        self._units = np.concatenate([[1 / f.full] * f.size for f in fields.values()], dtype="f4")

    def new_space(self) -> gymnasium.spaces.Box:
        return gymnasium.spaces.Box(0, 1, (self.size,), np.float32)

    def write(self, **values: Array) -> Array:
        parts = [jnp.atleast_1d(values[name]).astype(jnp.float32) for name in self.fields]
        return jnp.minimum(jnp.concatenate(parts) * self._units, 1)

    def read(self, observation: Array, name: str) -> Array:
        """One field of `[..., size]` observations, back in its own units."""
        return (observation[..., self.slices[name]] * self.fields[name].full).round()
