"""The axes of several variants as one set."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sealegs.envs.axes.kinds import Anything, Axis, Choice, Number, Vector, Weights

VARIANT = "variant"


@dataclass(frozen=True)
class PerVariant(Axis):
    """An axis that variants share by name, but not by starting value. None stands for that value.

    Compiled code gets a row for each of `own`.
    """

    own: Mapping[str, Axis]

    @property
    def blends(self) -> bool:  # type: ignore[override]
        return self._first.blends

    @property
    def _first(self) -> Axis:
        return next(iter(self.own.values()))

    def problem(self, value: Any) -> str | None:
        for variant, axis in self.own.items():
            if value is not None and (problem := axis.problem(value)):
                return f"{problem}, for the variant {variant!r}"
        return None

    def encode(self, value: Any) -> NDArray[Any]:
        return np.stack(
            [x.encode(x.default if value is None else value) for x in self.own.values()]
        )

    def finish(self, values: NDArray[Any]) -> NDArray[Any]:
        return self._first.finish(values)

    def canonical(self, value: Any) -> Hashable:
        return tuple(x.canonical(x.default if value is None else value) for x in self.own.values())


def common_axes(members: Mapping[str, Any]) -> tuple[dict[str, Axis], dict[str, str]]:
    """The axes that any of `members` offers, with `variant`; and the names to refuse, with why."""
    offers: dict[str, dict[str, Axis]] = {}
    refused: dict[str, str] = {}
    for variant, member in members.items():
        refused |= {name: f"in {variant!r}, {why}" for name, why in member.refused_axes.items()}
        for name, axis in member.axes.items():
            offers.setdefault(name, {})[variant] = axis
    offers.pop(VARIANT, None)

    names = tuple(members)
    axes: dict[str, Axis] = {
        VARIANT: Choice(names[0], names, description="Which environment.", ends_episode=True)
    }
    for name, own in offers.items():
        first, *others = own.values()
        if any(_form(axis) != _form(first) for axis in others):
            refused[name] = f"it takes different kinds of value in {' and '.join(own)}"
        elif all(_is_same(axis, first) for axis in others):
            axes[name] = first
        else:
            ends_episode = any(axis.ends_episode for axis in own.values())
            axes[name] = PerVariant(None, own, ends_episode=ends_episode)
    return axes, {name: why for name, why in refused.items() if name not in axes}


def _form(axis: Axis) -> object:
    is_sized = isinstance(axis, Weights | Vector)
    shape = axis.encode(axis.default).shape if is_sized else None
    kind = Number if isinstance(axis, Number) else type(axis)
    return kind, shape, isinstance(axis, Number) and axis.integer


def _is_same(one: Axis, other: Axis) -> bool:
    """A starting value may be any attribute, such as an array, on which `==` means little."""
    if isinstance(one, Anything):
        return one.default is other.default and one.ends_episode == other.ends_episode
    return one == other and not (isinstance(one, Weights) and [*one.default] != [*other.default])
