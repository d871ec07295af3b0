"""Validating an observation that comes from the user's own loop, before a policy acts on it."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np

from sealegs.arrays import Array
from sealegs.errors import InputError
from sealegs.policies.observations import ObservationLayout, Part, replaced

OutOfBounds = Literal["raise", "clip", "allow"]
Bounds = Sequence[Mapping[str, Any] | None]
"""For each part of a layout, `low` and `high` of its Box as plain data, or None if it is no Box."""

_ROUNDING = 1e-6
"""How far past a bound a value may lie, relative to the bound: about eight float32 steps."""
_LARGEST = float(np.finfo(np.float32).max)


class ObservationCheck:
    """Encodes one observation, or raises an `InputError` that names the field at fault.

    A missing key, a wrong shape, NaN, infinity and an unknown category are always errors.

    Args:
        layout: How the policy reads observations.
        bounds: From `observation_bounds.bounds_of`. Without it, any finite value is inside.
        out_of_bounds: Whether a value outside its Box is an error, is clipped, or passes unchanged.
    """

    def __init__(
        self,
        layout: ObservationLayout,
        bounds: Bounds | None = None,
        out_of_bounds: OutOfBounds = "raise",
    ) -> None:
        if out_of_bounds not in (choices := get_args(OutOfBounds)):
            raise InputError(f"out_of_bounds is {out_of_bounds!r}. Choose from: {choices}")
        if bounds is None or out_of_bounds == "allow":
            bounds = [None] * len(layout.parts)
        self._fields = [
            _Field(part, box, clips=out_of_bounds == "clip")
            for part, box in zip(layout.parts, bounds, strict=True)
        ]

    def encode(self, observation: Any) -> tuple[Any, Array]:
        """The observation after any clipping, and a new float32 vector that encodes it."""
        vectors = []
        for field in self._fields:
            vector = field.encode_if_valid(observation)
            if vector is None:
                value = field.clipped(observation)
                observation = replaced(observation, field.part.path, value)
                vector = field.part.encode_leaf(np, value)
            vectors.append(vector)
        return observation, vectors[0].copy() if len(vectors) == 1 else np.concatenate(vectors)


class _Field:
    """One leaf of an observation."""

    def __init__(self, part: Part, box: Mapping[str, Any] | None, *, clips: bool) -> None:
        self.part, self._clips, self._shape = part, clips, tuple(part.shape)
        self._is_categorical, self._field_name = part.kind == "categories", _name(part.path)
        low, high = (box["low"], box["high"]) if box else (-np.inf, np.inf)
        if self._is_categorical:
            low = np.reshape(part.starts, self._shape)
            high = low + np.reshape(part.sizes, self._shape) - 1
        elif part.kind == "flags":
            low, high = 0, 1
        self._low, self._high = (np.full(self._shape, x, np.float64) for x in (low, high))
        # Finite limits, so that the comparison with them catches infinity as well as NaN.
        low, high = (np.clip(x, -_LARGEST, _LARGEST) for x in (self._low, self._high))
        slack = 0 if self._is_categorical else _ROUNDING
        unit = np.minimum(high - low, 1)
        least = np.maximum(low - slack * np.maximum(abs(low), unit), -_LARGEST)
        most = np.minimum(high + slack * np.maximum(abs(high), unit), _LARGEST)
        self._dtype: Any = np.float64 if self._is_categorical else np.float32
        self._least, self._most = np.asarray(least, self._dtype), np.asarray(most, self._dtype)
        self._all_true = np.ones(self._shape, bool).tobytes()

    def encode_if_valid(self, observation: Any) -> Array | None:
        """The path that every step takes. Comparing bytes costs a fraction of `all()`."""
        try:
            value = np.asarray(self.part.find(observation), self._dtype)
        except (LookupError, TypeError, ValueError):
            return None
        if value.shape != self._shape:
            return None
        above, below = value >= self._least, value <= self._most
        if not above.tobytes() == below.tobytes() == self._all_true:
            return None
        vector = self.part.encode_leaf(np, value)
        if self._is_categorical and np.count_nonzero(vector) != value.size:
            return None
        return vector

    def clipped(self, observation: Any) -> Array:
        """The leaf in its space's shape and within its bounds, or an error that says why not."""
        value = self._numbers(self._find(observation))
        if not (is_finite := np.abs(value.astype(np.float64)) <= _LARGEST).all():
            index = _first(~is_finite)
            shown = "NaN" if np.isnan(value[index]) else value[index]
            raise InputError(f"{self._name(index)} is {shown}. Give a finite number")
        is_outside = (value < self._least) | (value > self._most)
        if self.part.kind in ("categories", "flags"):
            if (is_wrong := is_outside | (value != np.floor(value))).any():
                index = _first(is_wrong)
                raise InputError(
                    f"{self._name(index)} is {value[index]}, which is out of range. Give an "
                    f"integer in {self._low[index]:.0f}..{self._high[index]:.0f}"
                )
        elif is_outside.any():
            if self._clips:
                inside = np.clip(value, self._low, self._high)
                rounded = inside.astype(value.dtype)
                return rounded if value.dtype.kind == "f" or (rounded == inside).all() else inside
            index = _first(is_outside)
            raise InputError(
                f"{self._name(index)} is {value[index]!s}, outside its Box "
                f"[{self._low[index]:.7g}, {self._high[index]:.7g}]. Create the policy with "
                "out_of_bounds='clip' to clip such values, or 'allow' to use them as they are"
            )
        return value

    def _find(self, observation: Any) -> Any:
        for depth, key in enumerate(self.part.path):
            try:
                observation = observation[key]
            except (LookupError, TypeError):
                holder = _name(self.part.path[:depth])
                if isinstance(observation, Mapping):
                    keys = reprlib.repr(list(observation))
                    raise InputError(f"{holder} lacks the key {key!r}. It has {keys}") from None
                raise InputError(
                    f"{holder} is {reprlib.repr(observation)}, which has no item {key!r}"
                ) from None
        return observation

    def _numbers(self, leaf: Any) -> Array:
        try:
            value = np.asarray(leaf)
            if value.dtype.kind not in "iuf":
                value = np.asarray(leaf, np.float64)
        except (TypeError, ValueError):
            raise InputError(
                f"{self._name()} is {reprlib.repr(leaf)}, which does not fit: expected numbers "
                f"of shape {list(self._shape)}"
            ) from None
        # Axes of length 1 do not change the order of the numbers. A transposed array would.
        if value.squeeze().shape != self._low.squeeze().shape:
            raise InputError(
                f"{self._name()} has shape {list(value.shape)}, and the policy reads numbers of "
                f"shape {list(self._shape)}"
            )
        return value.reshape(self._shape)

    def _name(self, index: tuple[int, ...] = ()) -> str:
        return self._field_name + (str(list(index)) if index else "")


def _name(path: Sequence[str | int]) -> str:
    return "observation" + "".join(f"[{key!r}]" for key in path)


def _first(flags: Array) -> tuple[int, ...]:
    return tuple(np.argwhere(flags)[0].tolist())
