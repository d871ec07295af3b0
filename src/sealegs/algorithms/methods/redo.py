"""ReDo: recycling dormant units (Sokar et al., 2023)."""

import numpy as np

from sealegs.algorithms.backend import Block, Diagnostics
from sealegs.algorithms.methods.host import Host
from sealegs.algorithms.methods.method import Learnt, Method, Update
from sealegs.algorithms.methods.settings import ReDoSettings
from sealegs.algorithms.methods.units import Units, relative_activity
from sealegs.arrays import Array


class ReDo(Method):
    """Its state counts the units that it has recycled."""

    def __init__(self, settings: ReDoSettings) -> None:
        self.settings = self.trigger = settings

    def attach(self, host: Host) -> None:
        super().attach(host)
        self._units = Units.needed_by("redo", host)

    def init(self, learnt: Learnt) -> Array:
        return np.zeros((), np.int32)

    def draw(self, block: Block) -> Array:
        return self.host.draw_keys(block, "redo")

    def on_boundary(self, learnt: Learnt, state: Array, update: Update) -> tuple[Learnt, Array]:
        dormant = {
            place: relative_activity(x) < self.settings.threshold
            for place, x in self._units.activations(learnt, update.steps.observation).items()
        }
        count = sum(flags.sum(dtype=np.int32) for flags in dormant.values())
        return self._units.replaced(learnt, dormant, update.drawn), state + count

    def measure(self, learnt: Learnt, state: Array, update: Update) -> Diagnostics:
        return {"redo_recycled": state}
