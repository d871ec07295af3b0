"""What a backend is: pure functions over one state value."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from sealegs.arrays import Array, Tree
from sealegs.config.environment import FactoryConfig
from sealegs.config.source import FROM_ROOT, within
from sealegs.policies.actions import Actions
from sealegs.policies.custom import custom_network
from sealegs.policies.networks import MLPNetwork, Network
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.policy import Policy
from sealegs.policies.settings import MLP

BOUNDARIES = "boundaries"
"""The grant that fills `Window.regime`, from which a learner can tell when the regime changes."""

LABELS = "labels"
"""The grant that appends the regime, one-hot, to every observation: see `Task.told`."""


@dataclass(frozen=True)
class Task:
    """What a backend is told about the run before it begins."""

    observations: ObservationLayout
    actions: Actions
    window_steps: int
    total_steps: int
    num_envs: int = 1
    episodic: bool = False
    """Whether episodes can end and start again: `rollout.auto_reset`, in a world that has ends."""
    policy: FactoryConfig | None = None
    """The document's `algorithm.policy`."""
    env: Any = None
    """The compiled environment, or the first Gymnasium copy. For looking at, never for stepping."""
    regimes: tuple[str, ...] = field(default=(), repr=False)
    """The distinct regimes that are known beforehand. Only `told` should read them."""

    @property
    def ticks(self) -> int:
        """The length of a window, in steps of each copy."""
        return self.window_steps // self.num_envs

    def told(self) -> ObservationLayout:
        """The observations of a backend that has the `LABELS` grant."""
        return self.observations.with_regimes(self.regimes)

    def network(self, default: MLP, layout: ObservationLayout, inputs: int) -> Network:
        """The network to train: the one that `algorithm.policy` names, or else `default`."""
        if self.policy is None:
            return MLPNetwork(default, layout, inputs, self.actions.outputs)
        with within(FROM_ROOT, "algorithm", "policy"):
            return custom_network(self.policy, self.env, layout, inputs, self.actions.outputs)


class Learner(NamedTuple):
    """Everything that learning changes. The names are the checkpoint's components."""

    policy: Tree
    """What acting needs, and so what is exported."""
    optimizer: Tree = ()
    loss: Tree = ()
    """Whatever else the update keeps: targets, anchors, running statistics."""
    replay_buffer: Tree = ()
    """Updated in place, provided that an update writes to it before it samples from it."""


class Window(NamedTuple):
    """The experience behind one update. Every array begins `[ticks, copies]`."""

    observation: Array
    """Encoded, and not yet normalised."""
    action: Array
    """As sampled: counted from 0, and neither scaled nor clipped."""
    reward: Array
    next_observation: Array
    """What the step led to. At the end of an episode, its final observation."""
    terminated: Array
    truncated: Array
    """Never true together with `terminated`."""
    mask: Array | None = None
    next_mask: Array | None = None
    carry: Array | None = None
    next_carry: Array | None = None
    regime: Array | None = None
    """A number for each step's regime, shared with its aliases. None without a grant."""

    @property
    def ended(self) -> Array:
        return self.terminated | self.truncated

    def rows(self) -> "Window":
        """The same steps with every array beginning `[ticks * copies]`."""
        rows = self.reward.size
        return Window(*(x if x is None else x.reshape(rows, *x.shape[2:]) for x in self))


@dataclass(frozen=True)
class Block:
    """Consecutive windows whose random numbers are drawn together, on the host.

    The draws depend on the seed and the block alone, so they need no place in a checkpoint, and
    neither a pause nor the size of a compiled call can change them.
    """

    number: int
    windows: int
    task: Task

    @property
    def first_steps(self) -> NDArray[np.int64]:
        """The step at which each window begins. Work out schedules from this, in 64 bits."""
        return (self.number * self.windows + np.arange(self.windows)) * self.task.window_steps

    def generator(self, seed: int, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that adding one disturbs no other."""
        return generator(seed, purpose, self.number)


def generator(seed: int, purpose: str, number: int = 0) -> np.random.Generator:
    """The `number`th random stream that `seed` has for `purpose`."""
    key = (xxhash.xxh32_intdigest(purpose.encode()), number)
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key)))


Diagnostics = Mapping[str, Array]
"""Scalars for `updates.jsonl`. NaN means not measured this time; a row of them is left out."""


class Backend(ABC):
    """A way to learn. It is constructed as `backend(task, **params)`, and then never changes.

    `init`, `noise` and `draw` run on the host and may use seeds. `update` is compiled, and the
    program may be reused by a run that differs only in seeds, so it must not read one.
    """

    policy: Policy
    seed: int = 0

    grants: frozenset[str] = frozenset()
    """What the document lets this learner know about regimes: `BOUNDARIES`, `LABELS`."""

    anneals: bool = False
    """Whether anything depends on `total_steps`, in which case a run cannot be extended."""

    takes_policy: bool = False
    """Whether it reads `Task.policy`. If not, a document that names one is refused."""

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def init(self) -> Learner:
        """The state before any learning."""

    def start_from(self, learner: Learner, policy: Tree) -> Learner:
        """The initial state, with another run's policy in place of the initial one."""
        return learner._replace(policy=policy)

    def noise(self, block: Block) -> Array:
        """What `policy.act` is given at each step: `[windows, ticks, copies, ...]`."""
        shape = (block.windows, self.task.ticks, self.task.num_envs)
        return self.policy.draw_noise(block.generator(self.seed, "actions"), shape)

    def draw(self, block: Block) -> Tree:
        """What `update` is given besides experience: arrays with a row for each window."""
        return ()

    def update(self, learner: Learner, window: Window, drawn: Tree) -> tuple[Learner, Diagnostics]:
        """Learn from one window. By default, nothing is learnt."""
        return learner, {}

    @property
    def learns(self) -> bool:
        return type(self).update is not Backend.update
