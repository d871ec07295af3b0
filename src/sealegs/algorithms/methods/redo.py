"""ReDo: recycling dormant units (Sokar et al., 2023)."""

import numpy as np

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.methods.context import MethodContext
from sealegs.algorithms.methods.method import Method, Update
from sealegs.algorithms.methods.settings import ReDoSettings
from sealegs.algorithms.methods.units import Units
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.task import Block
from sealegs.arrays import Array


class ReDo(Method):
    """Its state counts the units that it has recycled."""

    replaces_units = True

    def __init__(self, settings: ReDoSettings) -> None:
        self.settings = self.trigger = settings

    def attach(self, host: MethodContext) -> None:
        super().attach(host)
        self._units = Units.needed_by("redo", host)

    def init(self, params: Params) -> Array:
        return np.zeros((), np.int32)

    def draw(self, block: Block) -> Array:
        return self.host.draw_keys(block, "redo")

    def on_boundary(self, params: Params, state: Array, update: Update) -> tuple[Params, Array]:
        dormant = {
            layer: self._units.relative_activity(x) < self.settings.threshold
            for layer, x in self._units.activations(params, update.steps.observation).items()
        }
        count = sum(flags.sum(dtype=np.int32) for flags in dormant.values())
        return self._units.replaced(params, dormant, update.drawn), state + count

    def measure(self, params: Params, state: Array, update: Update) -> Metrics:
        return {"redo_recycled": state}
