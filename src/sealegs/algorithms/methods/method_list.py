"""An algorithm's methods on the host: building them, and their initial state and draws."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from sealegs.algorithms.base import Control, TrainState
from sealegs.algorithms.methods.context import MethodContext
from sealegs.algorithms.methods.diagnostics import LayerDiagnostics
from sealegs.algorithms.methods.method import Method
from sealegs.algorithms.methods.triggers import Trigger, build_trigger
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.settings import GradientSettings
from sealegs.algorithms.task import Block
from sealegs.arrays import Array, Tree
from sealegs.config.factories import constructing
from sealegs.config.parsing.source import within
from sealegs.config.registry import METHODS
from sealegs.errors import KeyPath, SettingError


class MethodList:
    """The presets, then `params.methods` in order, then the layer diagnostics."""

    host: MethodContext

    def __init__(self, settings: GradientSettings, *, stochastic: bool) -> None:
        self.by_name: dict[str, Method] = {}
        self.triggers: dict[str, Trigger] = {}
        self._paths: dict[str, KeyPath] = {}
        entries: list[tuple[KeyPath, Mapping[str, Any]]] = [((), x) for x in settings.presets]
        entries += [(("methods", index), x) for index, x in enumerate(settings.methods)]
        for path, entry in entries:
            with within(*path):
                self.by_name[entry["name"]] = _built(entry, stochastic)
            self._paths[entry["name"]] = path
        if (every_steps := settings.diagnostics_every_steps) is not None:
            self.by_name["_layers"] = LayerDiagnostics(every_steps, settings.dormant_threshold)
        self.replace_units = any(method.replaces_units for method in self.by_name.values())
        self.keep_weights = any(method.keeps_weights for method in self.by_name.values())

    def attach(self, host: MethodContext) -> None:
        self.host = host
        for name, method in self.by_name.items():
            with within(*self._paths.get(name, ())):
                with within("groups"):
                    host.groups.mask(method.groups or ())
                method.attach(dataclasses.replace(host, own_groups=method.groups))
                if trigger := build_trigger(name, method.trigger, host):
                    self.triggers[name] = trigger

    @property
    def privileges(self) -> frozenset[str]:
        return frozenset(x for trigger in self.triggers.values() for x in trigger.privileges)

    def init(self, state: TrainState, params: Params) -> TrainState:
        """`state`, with the methods' states, memories and triggers."""
        states, memory = {}, {}
        for name, method in self.by_name.items():
            with constructing(name):
                states[name] = jax.tree.map(_as_array, method.init(params))
                memory[name] = jax.tree.map(_as_array, method.blank_memory())
        triggers = {
            name: {"state": trigger.init(), "boundaries": np.zeros((), np.int32)}
            for name, trigger in self.triggers.items()
        }
        return state._replace(methods=states, memory=memory, control=Control(triggers))

    def start_from(self, states: Tree, params: Params) -> Tree:
        return {
            name: jax.tree.map(_as_array, method.start_from(states[name], params))
            for name, method in self.by_name.items()
        }

    def draw(self, block: Block) -> Tree:
        """The draws of each method, and those of each trigger."""
        return tuple(
            {name: each.draw(block) for name, each in members.items()}
            for members in (self.by_name, self.triggers)
        )


def _built(entry: Mapping[str, Any], stochastic: bool) -> Method:
    params = dict(entry)
    name, groups = params.pop("name"), params.pop("groups", None)
    method = METHODS.build(name, params)
    if not isinstance(method, Method):
        raise SettingError((), f"{name} must subclass sealegs.algorithms.methods.Method")
    method.groups = groups or method.groups
    if method.needs_stochastic_policy and not stochastic:
        raise SettingError(
            (), f"{name} needs a distribution over actions, and this algorithm's policy is greedy"
        )
    if method.trigger is None and method.defines("on_boundary"):
        raise SettingError((), f"{name} defines on_boundary, so it must set self.trigger")
    if method.groups and (method.defines("freezes") or method.defines("restarts")):
        raise SettingError(("groups",), f"{name} acts on the whole learner")
    return method


def _as_array(leaf: Any) -> Array:
    """A plugin's state may hold Python numbers, or NumPy's 64-bit ones."""
    array = np.asarray(leaf)
    return array.astype(jax.dtypes.canonicalize_dtype(array.dtype), copy=False)
