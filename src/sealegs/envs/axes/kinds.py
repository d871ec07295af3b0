"""The kinds of axis that an environment can offer, and the checking of a schedule against them."""

import json
import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sealegs.config.values.plain_data import writable
from sealegs.errors import suggest
from sealegs.regimes.regime import is_number

UNKNOWN = object()
"""The starting value of an axis that `apply_regime` reads and nothing else reveals."""


@dataclass(frozen=True)
class Axis(ABC):
    """Something about an environment that a regime may set."""

    default: Any
    """The environment's own starting value, which it takes when a regime leaves the axis out."""
    _: KW_ONLY
    description: str = ""
    ends_episode: bool = False
    """Whether a change truncates the episode, because only a reset can bring it about."""
    requires: tuple[str, bool] | None = None
    """A flag axis, and the value that it must have for this axis to act."""

    blends = False
    """Whether a drift passes through values in between."""

    @abstractmethod
    def problem(self, value: Any) -> str | None:
        """What is wrong with `value`, or None."""

    def encode(self, value: Any) -> NDArray[Any]:
        """A valid value as an array, always of the same shape."""
        return np.asarray(value, np.float64)

    def finish(self, values: NDArray[Any]) -> NDArray[Any]:
        """Encoded and perhaps blended values, as compiled code receives them."""
        return values.astype(np.float32)

    def canonical(self, value: Any) -> Hashable:
        """A form of a valid value that is equal for all values that give the same environment."""
        return self.finish(self.encode(value)).tobytes()


@dataclass(frozen=True, kw_only=True)
class Number(Axis):
    """A finite number from `low` to `high`, and greater than `above`."""

    low: float = -math.inf
    high: float = math.inf
    above: float = -math.inf
    integer: bool = False
    """Whole numbers only. A drift rounds."""
    why_bounded: str = ""
    """Added to the error for a value outside `low` and `high`."""

    blends = True

    def problem(self, value: Any) -> str | None:
        if not is_number(value) or not math.isfinite(value):
            return f"expected a number, got {value!r}"
        if self.integer and value != int(value):
            return f"expected a whole number, got {value!r}"
        if value <= self.above:
            return f"must be above {self.above:g}, got {value!r}"
        why = f": {self.why_bounded}" if self.why_bounded else ""
        if value < self.low:
            return f"must be at least {self.low:g}, got {value!r}{why}"
        if value > self.high:
            return f"must be at most {self.high:g}, got {value!r}{why}"
        return None

    def canonical(self, value: Any) -> Hashable:
        return float(value)

    def finish(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.rint(values).astype(np.int32) if self.integer else super().finish(values)


class Weights(Axis):
    """Weights over the names in `default`. Compiled code gets shares, in that order."""

    blends = True

    def problem(self, value: Any) -> str | None:
        if not isinstance(value, Mapping):
            return f"expected weights over {', '.join(self.default)}, got {value!r}"
        for name, weight in value.items():
            if name not in self.default:
                return f"unknown name {name!r}. {suggest(name, self.default)}"
            if problem := Number(0, low=0).problem(weight):
                return f"the weight of {name}: {problem}"
        return None if any(value.values()) else "at least one weight must be above 0"

    def encode(self, value: Any) -> NDArray[Any]:
        return np.array([value.get(name, 0) for name in self.default], np.float64)

    def finish(self, values: NDArray[Any]) -> NDArray[Any]:
        return super().finish(values / values.sum(-1, keepdims=True))


class Flag(Axis):
    """True or false."""

    def problem(self, value: Any) -> str | None:
        return None if isinstance(value, bool) else f"expected true or false, got {value!r}"

    def finish(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.astype(bool)


@dataclass(frozen=True)
class Choice(Axis):
    """One of `options`. Compiled code gets its position."""

    options: tuple[str, ...]

    def problem(self, value: Any) -> str | None:
        known = value in self.options
        return None if known else f"unknown choice {value!r}. {suggest(value, self.options)}"

    def encode(self, value: Any) -> NDArray[Any]:
        return super().encode(self.options.index(value))

    def finish(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.astype(np.int32)


class Vector(Axis):
    """Nested lists of numbers with the shape of `default`."""

    def problem(self, value: Any) -> str | None:
        items, shape = np.array(value, dtype=object), np.shape(self.default)
        if items.shape == shape and all(is_number(x) and math.isfinite(x) for x in items.flat):
            return None
        return f"expected numbers in the shape {list(shape)}, got {value!r}"


class Anything(Axis):
    """A value that only the environment can judge. It cannot enter compiled code."""

    def problem(self, value: Any) -> str | None:
        return None

    def encode(self, value: Any) -> NDArray[Any]:
        """A checksum, which shows only whether the value has changed."""
        return np.asarray(zlib.crc32(repr(self.canonical(value)).encode()))

    def finish(self, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def canonical(self, value: Any) -> Hashable:
        return float(value) if is_number(value) else json.dumps(writable(value))


def axis_like(default: Any) -> Axis:
    """The kind of axis that a bare starting value suggests."""
    if isinstance(default, Axis):
        return default
    if isinstance(default, bool | np.bool_):
        return Flag(bool(default))
    return Number(default) if is_number(default) else Anything(default)
