"""The policy that takes any allowed action with equal chance."""

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies.policy import Policy


class UniformPolicy(Policy):
    always_samples = True

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self.actions.draw_uniform_noise(rng, shape)

    def act(
        self,
        xp: Namespace,
        params: Tree,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
    ) -> tuple[Array, Array | None]:
        return self.actions.choose(xp, noise, mask), carry
