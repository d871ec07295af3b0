"""Shrink and perturb (Ash and Adams, 2020)."""

import jax.numpy as jnp

from sealegs.algorithms.backend import Block
from sealegs.algorithms.methods.method import Learnt, Method, Update
from sealegs.algorithms.methods.settings import ShrinkPerturbSettings
from sealegs.arrays import Array, Tree


class ShrinkPerturb(Method):
    """w = shrink w + perturb w', where w' is a fresh draw of the weights."""

    def __init__(self, settings: ShrinkPerturbSettings) -> None:
        self.settings = self.trigger = settings

    def draw(self, block: Block) -> Array:
        return self.host.draw_keys(block, "shrink_perturb")

    def on_boundary(self, learnt: Learnt, state: Tree, update: Update) -> tuple[Learnt, Tree]:
        return self._applied(learnt, update.drawn, 1), state

    def after_update(self, learnt: Learnt, state: Tree, update: Update) -> tuple[Learnt, Tree]:
        if self.settings.trigger is None:
            learnt = self._applied(learnt, update.drawn, update.gradient_steps)
        return learnt, state

    def _applied(self, learnt: Learnt, key: Array, times: Array) -> Learnt:
        """One step with the mean of `times` of them and, for shrink near 1, their variance."""
        shrink, perturb = self.settings.shrink**times, self.settings.perturb * times**0.5
        moved = shrink * learnt.weights + perturb * self.host.fresh_weights(key)
        return learnt._replace(weights=jnp.where(self.host.regularized, moved, learnt.weights))
