"""The two controls: a learner that stops, and one that starts again."""

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import Block, Diagnostics
from sealegs.algorithms.methods.host import Host
from sealegs.algorithms.methods.method import Learnt, Method, Update
from sealegs.algorithms.methods.settings import FreezeSettings, ResetSettings
from sealegs.algorithms.methods.triggers import check_in_time
from sealegs.arrays import Array, Tree


class Freeze(Method):
    """Undoes every update from its moment on, normalisers included. Its state is whether it has."""

    def __init__(self, settings: FreezeSettings) -> None:
        self.settings = self.trigger = settings

    def attach(self, host: Host) -> None:
        super().attach(host)
        if self.settings.at_step is not None:
            check_in_time("freeze takes hold", self.settings.at_step, host.task)

    def init(self, learnt: Learnt) -> Array:
        return np.array(False)

    def draw(self, block: Block) -> Array:
        last = np.inf if self.settings.at_step is None else self.settings.at_step
        return block.first_steps + block.task.window_steps > last

    def on_boundary(self, learnt: Learnt, state: Array, update: Update) -> tuple[Learnt, Array]:
        return learnt, jnp.array(True)

    def after_update(self, learnt: Learnt, state: Array, update: Update) -> tuple[Learnt, Array]:
        frozen = state | update.drawn
        return jax.tree.map(lambda a, b: jnp.where(frozen, a, b), update.before, learnt), frozen

    def measure(self, learnt: Learnt, state: Array, update: Update) -> Diagnostics:
        return {"frozen": state}


class Reset(Method):
    """Goes back to the untrained learner, which is its state."""

    def __init__(self, settings: ResetSettings) -> None:
        self.trigger = settings

    def init(self, learnt: Learnt) -> Learnt:
        return learnt

    def start_from(self, state: Tree, learnt: Learnt) -> Tree:
        return state

    def on_boundary(self, learnt: Learnt, state: Learnt, update: Update) -> tuple[Learnt, Tree]:
        return state, state
