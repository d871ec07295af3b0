"""Axis values as arrays over time, so that a shift is data and never a recompilation."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from sealegs.envs.axes.kinds import Axis
from sealegs.envs.axes.nested import grouped
from sealegs.errors import SettingError
from sealegs.regimes.regime import MIDPOINT, Plan, Regime, interpolate

Values = dict[str, NDArray[Any]]


def check_regime(regime: Regime, axes: Mapping[str, Axis]) -> None:
    """Refuse a value that its axis does not accept. The error's path is the axis's name."""
    for name, value in regime.axes.items():
        if name in axes and (problem := axes[name].problem(value)):
            raise SettingError((name,), f"{problem} (in regime {regime.regime_id!r})")


def starting_values(axes: Mapping[str, Axis]) -> Values:
    """Each axis at the environment's own starting value."""
    return {name: axis.finish(axis.encode(axis.default)) for name, axis in axes.items()}


class AxisTable:
    """Turns a plan into an array per axis, with a row for each of the plan's steps."""

    def __init__(self, axes: Mapping[str, Axis]) -> None:
        self.axes = axes
        self._encoded: WeakKeyDictionary[Regime, Values] = WeakKeyDictionary()

    def values(self, plan: Plan) -> Values:
        if not self.axes:
            return {}
        used, positions = np.unique([plan.current, plan.toward], return_inverse=True)
        here, there = positions.reshape(2, -1)
        rows = [self._encode(plan.regimes[index]) for index in used]
        values = {}
        for name, axis in self.axes.items():
            table = np.stack([row[name] for row in rows])
            if axis.blends and plan.fraction.any():
                fraction = plan.fraction.reshape(-1, *[1] * (table.ndim - 1))
                values[name] = axis.finish(interpolate(table[here], table[there], fraction))
            else:
                values[name] = axis.finish(table)[np.where(plan.fraction < MIDPOINT, here, there)]
        return values

    def _encode(self, regime: Regime) -> Values:
        if regime not in self._encoded:
            values = grouped(regime.axes, self.axes)
            check_regime(Regime(regime.regime_id, values), self.axes)
            self._encoded[regime] = {
                name: axis.encode(values.get(name, axis.default))
                for name, axis in self.axes.items()
            }
        return self._encoded[regime]
