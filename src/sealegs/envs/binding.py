"""How a regime's axes reach one Gymnasium environment."""

import functools
import inspect
from collections.abc import Collection, Mapping
from typing import Any

import gymnasium

from sealegs.config.frozen import thaw
from sealegs.envs.axes import Anything, Axis, axis_like
from sealegs.envs.axis_table import check_regime
from sealegs.envs.distortions import DISTORTIONS
from sealegs.envs.layers import MADE_WRAPPERS, Env, layers, owner_of
from sealegs.envs.stock import Knob, is_stock, stock_axes
from sealegs.regimes.regime import Regime

_UNKNOWN = object()
"""The starting value of an axis that `apply_regime` reads and nothing else reveals."""

_GYMNASIUM_NAMES = frozenset(dir(gymnasium.Wrapper)) | {"env", "regime_axes"}


class Binding:
    """For each name: the environment's `apply_regime`, else a stock axis, else an attribute.

    Owners and starting values are found once, before the first reset. Nothing is ever created.
    """

    def __init__(self, env: Env, names: Collection[str]) -> None:
        self._env = env
        self._receiver = owner_of(env, "apply_regime")
        stock = stock_axes(env.unwrapped)
        declared = self._declared(names)
        self.refused_axes = {
            name: why for name, why in stock.refused.items() if name not in declared
        }
        """Names that would do nothing, each with the reason."""
        self.refused_axes |= getattr(self._receiver, "refused_axes", {})
        attributes = self._attributes(names, known={*declared, *stock.knobs, *self.refused_axes})
        knobs = {**attributes, **stock.knobs}
        self.axes: dict[str, Axis] = {name: knob.axis for name, knob in knobs.items()} | declared
        """Everything that this environment offers."""

        self._passed = [name for name in declared if name in names]
        self._knobs = {n: knob for n, knob in knobs.items() if n in names and n not in declared}
        self._fragile = [name for name in self._knobs if name in attributes]
        self._values: Mapping[str, Any] = {}
        self.defaults = {
            name: axis.default
            for name, axis in self.axes.items()
            if (name in names or name in declared) and axis.default is not _UNKNOWN
        }
        """What a regime that leaves an axis out gets."""

    def select(self, regime: Regime) -> dict[str, Any]:
        """The part of a regime that this environment reads, checked."""
        check_regime(regime, self.axes)
        bound = (*self._passed, *self._knobs)
        return {name: value for name, value in regime.axes.items() if name in bound}

    def apply(self, values: Mapping[str, Any]) -> None:
        """Put the axes in force from the next step on. `values` include the defaults."""
        self._values = values
        if self._passed:
            self._receiver.apply_regime(
                {name: thaw(value) for name, value in values.items() if name not in self._knobs}
            )
        for name, knob in self._knobs.items():
            knob.turn(thaw(values[name]))

    def after_reset(self) -> None:
        """A reset may have put the environment's own values back into plain attributes."""
        for name in self._fragile:
            self._knobs[name].turn(thaw(self._values[name]))

    def _declared(self, names: Collection[str]) -> dict[str, Axis]:
        if self._receiver is None:
            return {}
        declared = getattr(self._receiver, "regime_axes", None)
        if declared is None:
            declared = [name for name in names if name not in DISTORTIONS]
        if isinstance(declared, Mapping):
            return {name: axis_like(value) for name, value in declared.items()}
        if isinstance(declared, str):
            declared = [declared]
        return {name: self._axis_from_attribute(name) for name in declared}

    def _axis_from_attribute(self, name: str) -> Axis:
        owner = owner_of(self._env, name)
        return Anything(_UNKNOWN if owner is None else thaw(getattr(owner, name)))

    def _attributes(self, names: Collection[str], known: set[str]) -> dict[str, Knob]:
        knobs: dict[str, Knob] = {}
        for layer in layers(self._env):
            if type(layer) in MADE_WRAPPERS:
                continue
            if is_stock(layer):
                inert = {*dir(layer), *inspect.signature(type(layer)).parameters} - known
                self.refused_axes |= dict.fromkeys(
                    inert & {*names}, "setting it would change nothing"
                )
                continue
            for name in sorted({*dir(layer)} - known - _GYMNASIUM_NAMES - knobs.keys()):
                static = inspect.getattr_static(layer, name, None)
                if name.startswith("_") or (isinstance(static, property) and name not in names):
                    continue
                if callable(static) or (isinstance(static, property) and static.fset is None):
                    if name in names:
                        self.refused_axes[name] = "it is a method or a read-only property"
                else:
                    axis = axis_like(thaw(getattr(layer, name, None)))
                    knobs[name] = Knob(axis, functools.partial(setattr, layer, name))
        return knobs
