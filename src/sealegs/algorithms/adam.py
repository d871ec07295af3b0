"""Adam on one flat vector of weights, after clipping the gradient's norm."""

import jax.numpy as jnp
import numpy as np
import optax

from sealegs.algorithms.flat import Flattener
from sealegs.arrays import Array, Tree


class ClippedAdam:
    def __init__(
        self, betas: tuple[float, float], epsilon: float, max_grad_norm: float | None
    ) -> None:
        self._adam = optax.scale_by_adam(*betas, eps=epsilon)
        self._limit = max_grad_norm

    def init(self, weights: Tree) -> Tree:
        """The state before any step. Unlike Optax's own `init`, this compiles nothing."""
        moments = np.zeros((2, Flattener(weights).size), np.float32)
        return optax.ScaleByAdamState(np.zeros((), np.int32), *moments)

    def update(self, gradient: Array, state: Tree) -> tuple[Array, Tree]:
        """The direction to step against, before the learning rate, and the next state."""
        if self._limit is not None:
            gradient *= jnp.minimum(1, self._limit / (jnp.sqrt(gradient @ gradient) + 1e-6))
        direction, state = self._adam.update(gradient, state)
        return direction, state
