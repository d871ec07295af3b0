"""What an algorithm knows before it begins, and where its random numbers come from."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import xxhash
from numpy.typing import NDArray

from sealegs.config.parsing.source import FROM_ROOT, within
from sealegs.config.schemas.environment import FactoryConfig
from sealegs.policies.actions import Actions
from sealegs.policies.custom import custom_network
from sealegs.policies.networks import MLPNetwork, Network
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.settings import MLP
from sealegs.policies.space_data import Spaces
from sealegs.policies.spaces import action_layout, observation_layout


@dataclass(frozen=True)
class Task:
    """The spaces, and the shape of the experience to come."""

    observations: ObservationLayout
    actions: Actions
    window_steps: int
    """The steps behind each update, over all envs."""
    total_steps: int | None = None
    """None for an agent that goes on for as long as it is driven."""
    num_envs: int = 1
    episodic: bool = True
    """Whether episodes can end and start again."""
    policy: FactoryConfig | None = None
    """The document's `algorithm.policy`."""
    spaces: Spaces | None = None
    """Gymnasium's own description of `observations` and `actions`."""
    distorted: bool = False
    """Whether an axis may take observations out of their space."""
    env: Any = None
    """In a run, its first environment. It is there to be looked at, and never stepped."""
    regimes: tuple[str, ...] = field(default=(), repr=False)
    """The distinct regimes that are known beforehand. Only an oracle should read them."""

    @classmethod
    def for_spaces(cls, spaces: Spaces, window_steps: int, **fields: Any) -> Self:
        layouts = observation_layout(spaces.observation_space), action_layout(spaces.action_space)
        return cls(*layouts, window_steps, spaces=spaces, **fields)

    @property
    def window_length(self) -> int:
        """The timesteps in a window. A timestep is one step of every env."""
        return self.window_steps // self.num_envs

    def network(
        self, default: MLP, layout: ObservationLayout, outputs: int = 0, inputs: int = 0
    ) -> Network:
        """The network to train: the one that `algorithm.policy` names, or else `default`."""
        sizes = inputs or layout.size, outputs or self.actions.outputs
        if self.policy is None:
            return MLPNetwork(default, layout, *sizes)
        with within(FROM_ROOT, "algorithm", "policy"):
            return custom_network(self.policy, self.spaces, layout, *sizes)


@dataclass(frozen=True)
class Block:
    """Consecutive windows whose random numbers and schedules are worked out together, on the host.

    The draws depend on the seed and the block alone, so they need no place in a checkpoint, and
    neither a pause nor the size of a compiled call can change them.
    """

    number: int
    windows: int
    task: Task
    birth: int = 0
    """The step at which the learner last started afresh."""

    @property
    def first_steps(self) -> NDArray[np.int64]:
        """The step of the run at which each window begins."""
        return (self.number * self.windows + np.arange(self.windows)) * self.task.window_steps

    @property
    def ages(self) -> NDArray[np.int64]:
        """The learner's own steps before each window. Exploration and warm-up follow these."""
        return np.maximum(self.first_steps - self.birth, 0)

    def generator(self, seed: int, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that adding one disturbs no other."""
        return generator(seed, purpose, self.number)


def generator(seed: int, purpose: str, number: int = 0) -> np.random.Generator:
    """The `number`th random stream that `seed` has for `purpose`."""
    key = (xxhash.xxh32_intdigest(purpose.encode()), number)
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key)))
