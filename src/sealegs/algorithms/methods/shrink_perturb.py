"""Shrink and perturb (Ash and Adams, 2020)."""

import jax.numpy as jnp

from sealegs.algorithms.methods.method import Method, Update
from sealegs.algorithms.methods.settings import ShrinkPerturbSettings
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.task import Block
from sealegs.arrays import Array, Tree


class ShrinkPerturb(Method):
    """w = shrink w + perturb w', where w' is a fresh draw of the weights."""

    def __init__(self, settings: ShrinkPerturbSettings) -> None:
        self.settings = self.trigger = settings

    def draw(self, block: Block) -> Array:
        return self.host.draw_keys(block, "shrink_perturb")

    def on_boundary(self, params: Params, state: Tree, update: Update) -> tuple[Params, Tree]:
        return self._applied(params, update.drawn, 1), state

    def after_update(self, params: Params, state: Tree, update: Update) -> tuple[Params, Tree]:
        if self.settings.trigger is None:
            params = self._applied(params, update.drawn, update.gradient_steps)
        return params, state

    def _applied(self, params: Params, key: Array, times: Array | int) -> Params:
        """One step with the mean of `times` of them and, for shrink near 1, their variance."""
        shrink, perturb = self.settings.shrink**times, self.settings.perturb * times**0.5
        moved = shrink * params.weights + perturb * self.host.fresh_weights(key)
        return params._replace(weights=jnp.where(self.host.regularized, moved, params.weights))
