"""What an algorithm is: pure functions over one state value."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array, Tree
from sealegs.buffers.rollout import Rollout
from sealegs.policies.policy import Policy

if TYPE_CHECKING:
    from sealegs.buffers.replay import ReplayBuffer

BOUNDARIES = "boundaries"
"""The privilege that fills `Rollout.regime`, which shows when the regime changes."""
LABELS = "labels"
"""The privilege that appends the regime, one-hot, to every observation."""

Metrics = Mapping[str, Array]
"""Scalars for `updates.jsonl`. NaN means not measured this time; a row of NaNs is left out."""


class Control(NamedTuple):
    """What concerns the learner as a whole, and outlasts a restart."""

    triggers: Tree = ()
    frozen: Array = np.zeros((), bool)
    """Whether the last update was dropped."""
    restart: Array = np.zeros((), bool)
    """Set by an update, to have the learner start again from `Algorithm.restarted`."""


class TrainState(NamedTuple):
    """Everything that learning changes."""

    params: Tree
    """What acting needs, and so what is exported."""
    opt_state: Tree = ()
    statistics: Tree = ()
    """Whatever else the update keeps, such as a target network or the scale of returns."""
    methods: Tree = ()
    """Each continual method's state, by name."""
    control: Control = Control()
    buffer: Tree = ()
    memory: Tree = ()
    """The algorithm's replay buffer, and each method's own. They are updated in place, provided
    that an update writes to them before it samples from them."""


class Algorithm(ABC):
    """A way to learn. It is constructed as `algorithm(task, **params)`, and then never changes.

    `init`, `noise` and `draw` run on the host and may use seeds. `update` is compiled, and the
    program may be reused by a run that differs only in seeds, so it must not read one.
    """

    policy: Policy
    seed: int = 0
    privileges: frozenset[str] = frozenset()
    """What the document lets this learner know about regimes: `BOUNDARIES`, `LABELS`."""
    anneals: bool = False
    """Whether anything depends on `total_steps`, in which case a run cannot be extended."""
    takes_policy: bool = False
    """Whether it reads `Task.policy`. If not, a document that names one is refused."""
    replay: "ReplayBuffer | None" = None
    """The layout of `TrainState.buffer`, for an algorithm that learns off-policy."""
    wrapper_statistics: Mapping[str, Any] = MappingProxyType({})
    """For a policy that was trained elsewhere: what its normalising wrappers must be frozen at."""

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def init(self) -> TrainState:
        """The state before any learning."""

    def start_from(self, state: TrainState, params: Tree) -> TrainState:
        """The initial state, with another run's policy in place of the initial one."""
        return state._replace(params=params)

    def restarted(self, state: TrainState) -> TrainState:
        """The state to go on from when an update has asked for a restart. `buffer` is gone."""
        return self.init()

    def noise(self, block: Block) -> Array:
        """What `policy.act` is given at each step: `[windows, time, envs, ...]`."""
        shape = (block.windows, self.task.window_length, self.task.num_envs)
        return self.policy.draw_noise(block.generator(self.seed, "actions"), shape)

    def draw(self, block: Block) -> Tree:
        """What `update` is given besides experience: arrays with a row for each window."""
        return ()

    def update(
        self, state: TrainState, rollout: Rollout, draws: Tree
    ) -> tuple[TrainState, Metrics]:
        """Learn from one window. By default, nothing is learnt."""
        return state, {}

    @property
    def learns(self) -> bool:
        return type(self).update is not Algorithm.update
