"""Acting from a Python loop with a Flax or Equinox module, which only JAX can run."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies.policy import Feedback, Policy


class JittedPolicy(Policy):
    """A policy that takes and returns NumPy arrays, by calling another through `jit(role, f)`."""

    def __init__(self, policy: Policy, jit: Callable[..., Any] = lambda _, f: jax.jit(f)) -> None:
        super().__init__(policy.observations, policy.actions)
        self.carry_size = policy.carry_size
        self._prepare, self._act, self._observe = (
            jit(role, partial(getattr(policy, role), jnp)) for role in ("prepare", "act", "observe")
        )

    def prepare(self, xp: Namespace, params: Tree) -> Tree:
        return self._prepare(params)

    def act(
        self,
        xp: Namespace,
        params: Tree,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
    ) -> tuple[Array, Array | None]:
        action, carry = self._act(params, carry, observation, mask, noise)
        return np.asarray(action), carry

    def observe(self, xp: Namespace, params: Tree, carry: Array, feedback: Feedback) -> Array:
        return np.asarray(self._observe(params, carry, feedback))
