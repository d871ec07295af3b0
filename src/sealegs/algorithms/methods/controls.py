"""The two controls: a learner that stops, and one that starts again."""

import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.methods.context import MethodContext
from sealegs.algorithms.methods.method import Method, Update
from sealegs.algorithms.methods.settings import FreezeSettings, ResetSettings
from sealegs.algorithms.methods.triggers import check_in_time
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.task import Block
from sealegs.arrays import Array, Tree


class Freeze(Method):
    """Drops every update from its first boundary, or from `at_step`, normalisers included."""

    def __init__(self, settings: FreezeSettings) -> None:
        self.settings = self.trigger = settings

    def attach(self, host: MethodContext) -> None:
        super().attach(host)
        if self.settings.at_step is not None:
            check_in_time("freeze takes hold", self.settings.at_step, host.task)

    def draw(self, block: Block) -> Array:
        last = np.inf if self.settings.at_step is None else self.settings.at_step
        return block.first_steps + block.task.window_steps > last

    def freezes(self, update: Update) -> Array:
        return jnp.logical_or(update.drawn, update.boundaries > 0)

    def measure(self, params: Params, state: Tree, update: Update) -> Metrics:
        return {"frozen": self.freezes(update)}


class Reset(Method):
    """Starts the learner again at each boundary, with an empty buffer and an age of zero."""

    def __init__(self, settings: ResetSettings) -> None:
        self.trigger, self.keeps_weights = settings, settings.keep_weights

    def restarts(self, update: Update) -> Array | bool:
        return update.at_boundary
