"""The protocol for an environment that runs inside the compiled training loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import gymnasium

from sealegs.arrays import Array, Scalar, Tree
from sealegs.config.schemas.schedule import ScheduleConfig
from sealegs.envs.axes.kinds import Axis

Params = Mapping[str, Array]
"""The value of each of the environment's axes at this step."""


class Start(NamedTuple):
    """What `reset` returns."""

    state: Tree
    observation: Tree
    info: Mapping[str, Array] = MappingProxyType({})


class Outcome(NamedTuple):
    """What `step` returns. When an episode ends, `observation` is its last: do not reset."""

    state: Tree
    observation: Tree
    reward: Scalar
    terminated: Scalar = False
    truncated: Scalar = False
    info: Mapping[str, Array] = MappingProxyType({})
    """Scalars for reward components and `trace.info_keys`. Unread ones cost nothing."""


class CompiledEnv(ABC):
    """One environment, as pure JAX functions. Training batches them with `jax.vmap`.

    `state` is any tree of arrays whose shapes and types never change.
    """

    observation_space: gymnasium.Space[Any]
    action_space: gymnasium.Space[Any]

    axes: Mapping[str, Axis] = MappingProxyType({})
    """What a regime may set. Each arrives in `params` under its name."""

    refused_axes: Mapping[str, str] = MappingProxyType({})
    """Names that look like axes of this environment and would do nothing, each with the reason."""

    episodic: bool = True
    """False for an environment that never terminates or truncates."""

    schedule: ScheduleConfig | None = None
    """A schedule of the environment's own, which it follows and reports as `info["regime"]`."""

    regime_labels: tuple[str, ...] = ()
    """If it labels itself: the label for each integer that `info["regime"]` may hold."""

    @abstractmethod
    def reset(self, key: Array, params: Params) -> Start:
        """Begin an episode."""

    def draw(self, key: Array) -> Tree:
        """The random numbers for one step, which `step` receives as `noise`.

        Training draws a whole window's in one batch, several times faster than drawing inside
        `step`. They depend on the seed and the step's number alone, and so never on the policy.
        """
        return key

    @abstractmethod
    def step(self, state: Tree, action: Array, params: Params, noise: Tree) -> Outcome:
        """Take one step. `action` lies in the action space."""

    def action_mask(self, state: Tree) -> Array | None:
        """Which discrete actions are allowed in `state`, or None if all always are."""
        return None
