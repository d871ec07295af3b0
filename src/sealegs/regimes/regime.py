"""A regime, and a plan of which regimes are in force over a stretch of steps."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MIDPOINT = 0.5
"""How far into a drift the values that cannot be blended switch."""


@dataclass(frozen=True, eq=False)
class Regime:
    """A labelled state of the environment."""

    regime_id: str
    axes: Mapping[str, Any] = field(default_factory=dict)
    """The values that it sets. An axis left out takes the environment's own starting value."""
    origin: str | None = None
    """The regime that this one repeats, if it is an alias."""

    @property
    def root(self) -> str:
        """The label that this regime shares with its aliases."""
        return self.origin or self.regime_id


class Plan(NamedTuple):
    """For each of some steps: the regime in force, and how far it has drifted toward another."""

    regimes: Sequence[Regime]
    current: NDArray[np.int64]
    """Positions in `regimes`."""
    toward: NDArray[np.int64]
    """Equal to `current` wherever there is no drift."""
    fraction: NDArray[np.float64]

    @classmethod
    def without_drift(cls, regimes: Sequence[Regime], current: NDArray[np.int64]) -> "Plan":
        return cls(regimes, current, current, np.zeros(len(current)))

    def changes(self) -> list[int]:
        """The positions at which the axes may differ from the step before, and position 0."""
        moved = np.diff(self.current) | np.diff(self.toward) | (np.diff(self.fraction) != 0)
        return [0, *(np.flatnonzero(moved) + 1).tolist()]

    def at(self, position: int) -> tuple[Regime, Regime, float]:
        """One step's regime, the one it drifts toward, and how far it has gone."""
        here, there = self.regimes[self.current[position]], self.regimes[self.toward[position]]
        return here, there, float(self.fraction[position])


def mix(here: Mapping[str, Any], there: Mapping[str, Any], fraction: float) -> dict[str, Any]:
    """Axis values part-way from `here` to `there`. One that either lacks switches half-way."""
    if fraction == 0:
        return dict(here)
    return {
        name: blend(here[name], there[name], fraction) if name in here and name in there else value
        for name, value in (here if fraction < MIDPOINT else there).items()
    }


def interpolate(start: Any, end: Any, fraction: Any) -> Any:
    """The point `fraction` of the way from `start` to `end`, for numbers and arrays alike."""
    return start + fraction * (end - start)


def blend(start: Any, end: Any, fraction: float) -> Any:
    """One axis part-way through a drift. Numbers blend, also within mappings; the rest switch."""
    if is_number(start) and is_number(end):
        return start if start == end else interpolate(start, end, fraction)
    if _is_weight_map(start) and _is_weight_map(end):
        names = {**start, **end}
        return {key: blend(start.get(key, 0), end.get(key, 0), fraction) for key in names}
    if isinstance(start, Mapping) and isinstance(end, Mapping):
        return mix(start, end, fraction)
    return start if fraction < MIDPOINT else end


def is_number(value: Any) -> bool:
    if type(value) is float:  # a drift asks at every step, and the abstract class is slow
        return True
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _is_weight_map(value: Any) -> bool:
    return isinstance(value, Mapping) and all(map(is_number, value.values()))
