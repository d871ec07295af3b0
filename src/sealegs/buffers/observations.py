"""Large observations in a replay buffer: each is held once, and as bytes where that is exact."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array
from sealegs.buffers.rollout import Rollout
from sealegs.policies.observations import ObservationLayout

_STEPS_PER_TRUNCATION = 16
"""There is room for the final observation of a truncated episode once in this many steps."""


class Field(NamedTuple):
    """A stretch of an encoded observation."""

    span: slice
    unit: float | None = None
    """If its values are this times a byte, only the byte is stored."""

    @property
    def size(self) -> int:
        return int(self.span.stop - self.span.start)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float32 if self.unit is None else np.uint8)

    def encode(self, observation: Array) -> Array:
        """This stretch of `[rows]` of observations, as it is stored."""
        values = observation[:, self.span]
        return values if self.unit is None else jnp.round(values / self.unit).astype(np.uint8)


def decoded(fields: Sequence[Field], arrays: Sequence[Array]) -> jax.Array:
    """`[rows]` of observations, from what each field stored."""
    pairs = zip(arrays, fields, strict=True)
    return jnp.concatenate([x * np.float32(field.unit or 1) for x, field in pairs], -1)


def fields_of(layout: ObservationLayout, space: Any = None) -> list[Field]:
    """How to store each part. Without the observation's `space`, everything is stored as floats."""
    if space is None:
        return [Field(slice(0, layout.size))]
    fields = []
    for part, span in zip(layout.parts, layout.slices, strict=True):
        is_bytes = part.kind in ("flags", "categories") or part.find(space).dtype == np.uint8
        fields.append(Field(span, part.scale if is_bytes else None))
    if layout.regimes:
        fields.append(Field(slice(layout.slices[-1].stop, layout.size), 1.0))
    return fields


class StoredObservations(NamedTuple):
    steps: list[jax.Array]
    """For each field: a row for where each env now stands, and then one for each step."""
    finals: list[jax.Array]
    """For each field: a ring of the final observations of truncated episodes."""
    final_of_row: jax.Array
    row_of_final: jax.Array
    next_final: jax.Array


class ObservationStore:
    """A step's next observation is that of its env's next step, unless the episode was truncated.

    After a termination none is needed.
    """

    def __init__(
        self, fields: Sequence[Field], capacity: int, num_envs: int, window_steps: int
    ) -> None:
        self._fields, self._capacity, self._num_envs = fields, capacity, num_envs
        self._finals = min(max(capacity // _STEPS_PER_TRUNCATION, window_steps), capacity)
        size = sum(field.size * field.dtype.itemsize for field in fields)
        self.bytes_per_step = size + size * self._finals // capacity + 8

    def init(self) -> StoredObservations:
        steps, finals = (
            [np.zeros((rows, field.size), field.dtype) for field in self._fields]
            for rows in (self._num_envs + self._capacity, self._finals)
        )
        indices = (np.zeros(shape, np.int32) for shape in (self._capacity, self._finals, ()))
        return StoredObservations._make([steps, finals, *indices])

    def add(self, stored: StoredObservations, steps: Rollout, rows: Array) -> StoredObservations:
        """Write `[count]` steps, which end with one of each env, at `rows` of the buffer."""
        num_envs, is_final = self._num_envs, steps.truncated
        ring = (stored.next_final + jnp.cumsum(is_final) - 1) % self._finals
        slots = jnp.where(is_final, ring, self._finals)  # a write past the end is dropped
        places = jnp.concatenate([jnp.arange(num_envs), num_envs + rows])
        latest = jnp.concatenate([steps.next_observation[-num_envs:], steps.observation])
        return StoredObservations(
            self._written(stored.steps, places, latest),
            self._written(stored.finals, slots, steps.next_observation),
            stored.final_of_row.at[rows].set(ring),
            stored.row_of_final.at[slots].set(rows, mode="drop"),
            (stored.next_final + is_final.sum()) % self._finals,
        )

    def observation(self, stored: StoredObservations, row: Array) -> jax.Array:
        return decoded(self._fields, [x[self._num_envs + row] for x in stored.steps])

    def next_observation(
        self, stored: StoredObservations, row: Array, newer: Array, truncated: Array
    ) -> tuple[Array, Array]:
        """The observations that followed some rows, and whether each is still held.

        `newer` counts the steps that were added after each row.
        """
        num_envs, slot = self._num_envs, stored.final_of_row[row]
        following = num_envs + (row + num_envs) % self._capacity
        place = jnp.where(newer < num_envs, num_envs - 1 - newer, following)
        fields = [
            jnp.where(truncated[:, None], finals[slot], steps[place])
            for steps, finals in zip(stored.steps, stored.finals, strict=True)
        ]
        return decoded(self._fields, fields), ~truncated | (stored.row_of_final[slot] == row)

    def _written(self, arrays: list[jax.Array], places: Array, values: Array) -> list[jax.Array]:
        pairs = zip(arrays, self._fields, strict=True)
        return [x.at[places].set(field.encode(values), mode="drop") for x, field in pairs]
