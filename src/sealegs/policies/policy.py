"""What a policy is: the one way to act, for collecting, evaluating and exported bundles."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies.actions import Actions
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.recipes import Recipe


class Feedback(NamedTuple):
    """One finished step of every environment, as a policy with a memory receives it."""

    observation: Array
    action: Array
    reward: Array
    """As scored: what the learner gets."""
    next_observation: Array
    ended: Array


class Policy(ABC):
    """Pure functions of `params`. Every array begins `[envs]`, and observations are encoded."""

    carry_size: int = 0
    """Floats of memory for each environment, which start at zero. With none, `carry` is None."""

    carry_outlasts_episodes: bool = True
    """If false, all that `observe` does is clear the carry when an episode ends."""

    runs_on_numpy: bool = True
    """If false, the host calls `act` through `jax.jit`."""

    host_only: bool = False
    """If true, `act` is plain Python that also gets `raw=`, each observation as its
    environment gave it. A compiled environment is then stepped through a `GymnasiumAdapter`."""

    always_samples: bool = False
    """Whether there is no greedy action, so that evaluation has to sample."""

    def __init__(self, observations: ObservationLayout, actions: Actions) -> None:
        self.observations = observations
        self.actions = actions

    def recipe(self) -> dict[str, Any]:
        """What `from_recipe` needs besides the spaces, as plain data. Bundles hold it."""
        return {}

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        """The policy again, to act with saved parameters."""
        return cls(recipe.observations, recipe.actions)

    def initial_carry(self, num_envs: int) -> Array | None:
        return np.zeros((num_envs, self.carry_size), np.float32) if self.carry_size else None

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """The `noise` that makes `act` sample. Zeros make it greedy."""
        return self.actions.draw_noise(rng, shape)

    def prepare(self, xp: Namespace, params: Tree) -> Tree:
        """`params` as `act` and `observe` take them. This runs once a window, not once a step.

        The arrays may be those of the last call, with new values.
        """
        return params

    @abstractmethod
    def act(
        self,
        xp: Namespace,
        params: Tree,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
    ) -> tuple[Array, Array | None]:
        """Choose an action per environment. `actions.command` maps it into the action space."""

    def observe(self, xp: Namespace, params: Tree, carry: Array, feedback: Feedback) -> Array:
        """The carry after a step. It is called only if there is a carry."""
        return carry
