"""How an observation of any supported space becomes one flat vector of floats."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np

from sealegs.arrays import Array, Namespace, one_hot


@dataclass(frozen=True)
class Part:
    """One leaf of an observation space."""

    kind: Literal["numbers", "flags", "categories", "image"]
    path: Sequence[str | int] = ()
    """The keys and positions that lead to it."""
    shape: Sequence[int] = ()
    sizes: Sequence[int] = ()
    starts: Sequence[int] = ()
    """For categories: how many values each element takes, and the first of them."""
    scale: float = 1.0
    channels_first: bool = False
    """For an image: what its pixels are multiplied by, and how it arrives."""

    @property
    def size(self) -> int:
        return sum(self.sizes) if self.kind == "categories" else math.prod(self.shape)

    @property
    def image_shape(self) -> tuple[int, int, int]:
        """Height, width and channels, which is how an image is laid out once encoded."""
        if len(self.shape) == 4:
            frames, *frame = self.shape
            channels, height, width = frame if self.channels_first else (frame[2], *frame[:2])
            return height, width, frames * channels
        first, second, third = (*self.shape, 1)[:3]
        return (second, third, first) if self.channels_first else (first, second, third)

    @property
    def axis_order(self) -> tuple[int, ...] | None:
        """The transposition that puts an image's frames and channels last, if it needs one."""
        if self.kind == "image" and len(self.shape) == 4:
            return (2, 3, 0, 1) if self.channels_first else (1, 2, 0, 3)
        return (1, 2, 0) if self.channels_first else None

    def __str__(self) -> str:
        kind = "an image" if self.kind == "image" else self.kind
        text = f"{kind} of shape {list(self.shape)}" if self.shape else "a number"
        if self.kind == "categories":
            ranges = zip(self.starts, self.sizes, strict=True)
            text = f"integers in {', '.join(f'{x}..{x + n - 1}' for x, n in ranges)}"
        return f"{text} at {''.join(f'[{key!r}]' for key in self.path)}" if self.path else text

    def find(self, observation: Any) -> Any:
        """This part of a whole observation."""
        for key in self.path:
            observation = observation[key]
        return observation

    def encode(self, xp: Namespace, observation: Any) -> Array:
        return self.encode_leaf(xp, self.find(observation) if self.path else observation)

    def encode_leaf(self, xp: Namespace, observation: Any) -> Array:
        """`encode`, for this part alone."""
        if self.kind == "categories":
            values = xp.asarray(observation).reshape(len(self.sizes))
            choices = enumerate(zip(self.sizes, self.starts, strict=True))
            return xp.concatenate([one_hot(xp, values[i] - start, n) for i, (n, start) in choices])
        values = xp.asarray(observation, xp.float32)
        if values.size != self.size or (values.ndim > 1 and not _fits(values.shape, self.shape)):
            raise ValueError(f"expected {self}, got the shape {list(values.shape)}")
        if order := self.axis_order:
            values = values.reshape(self.shape).transpose(order)
        values = values.reshape(self.size)
        return values if self.scale == 1 else values * xp.float32(self.scale)

    def decode_image(self, values: Array) -> Array:
        """`[rows, size]` encoded pixels as `[rows, *shape]`, still scaled."""
        order = self.axis_order or tuple(range(len(self.shape)))
        moved = values.reshape(values.shape[0], *(self.shape[axis] for axis in order))
        return moved.transpose(0, *(order.index(axis) + 1 for axis in range(len(order))))


def _fits(shape: Sequence[int], expected: Sequence[int]) -> bool:
    """Whether two shapes differ only in dimensions of length 1."""
    return [n for n in shape if n != 1] == [n for n in expected if n != 1]


class ObservationLayout:
    """The parts of an observation, in the order in which they are encoded."""

    def __init__(self, parts: Sequence[Part], regimes: Sequence[str] = ()) -> None:
        self.parts = tuple(parts)
        self.regimes = tuple(regimes)
        """For an oracle policy: the labels of the one-hot that ends the vector."""
        ends = list(accumulate((part.size for part in parts), initial=0))
        self.slices = [slice(*pair) for pair in pairwise(ends)]
        self.size = ends[-1] + len(self.regimes)

    def __str__(self) -> str:
        return " and ".join(map(str, self.parts))

    @property
    def is_plain_vector(self) -> bool:
        """Whether encoding changes nothing but the type of the numbers."""
        part = self.parts[0]
        alone = len(self.parts) == 1 and not part.path
        return alone and part.kind == "numbers" and len(part.shape) == 1

    def encode(self, xp: Namespace, observation: Any) -> Array:
        """One environment's observation as a vector, without the regime."""
        encoded = [part.encode(xp, observation) for part in self.parts]
        return encoded[0] if len(encoded) == 1 else xp.concatenate(encoded)

    def where(self, kind: str) -> Array:
        """Which elements of the vector belong to parts of one kind."""
        chosen = np.zeros(self.size, bool)
        for part, span in zip(self.parts, self.slices, strict=True):
            chosen[span] = part.kind == kind
        return chosen

    def with_regimes(self, regimes: Sequence[str]) -> "ObservationLayout":
        return ObservationLayout(self.parts, regimes)

    def to_dict(self) -> dict[str, Any]:
        return {"parts": [asdict(part) for part in self.parts], "regimes": list(self.regimes)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "ObservationLayout":
        known = Part.__dataclass_fields__
        parts = [Part(**{key: part[key] for key in known}) for part in data["parts"]]
        for part in parts:
            if not isinstance(part.path, list | tuple):
                raise TypeError(f"the path of an observation's part is {part.path!r}")
        return cls(parts, data["regimes"])


def replaced(whole: Any, path: Sequence[Any], value: Any) -> Any:
    """A copy of a nested observation that has `value` at `path`."""
    if not path:
        return value
    key, inner = path[0], replaced(whole[path[0]], path[1:], value)
    if isinstance(whole, Mapping):
        return {**whole, key: inner}
    return (*whole[:key], inner, *whole[key + 1 :])
