"""The linear policy that hill climbing searches over."""

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies.policy import Policy


class LinearPolicy(Policy):
    """Scores actions by `[observation, 1] @ weights`.

    Training passes noise of 1, which plays the candidate on trial. Zero noise plays the best.
    """

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return np.ones((*shape, 1), np.float32)

    def act(
        self,
        xp: Namespace,
        params: Tree,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
    ) -> tuple[Array, Array | None]:
        best, step = (observation.dot(w[:-1]) + w[-1] for w in (params["best"], params["step"]))
        return self.actions.choose(xp, best + noise * step, mask), carry
