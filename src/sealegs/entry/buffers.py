"""Buffer types. `serial_pipeline` reads their settings, and a loop of one's own fills them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from sealegs.arrays import Array
from sealegs.config.settings import Count, Natural, NonNegative, Share
from sealegs.entry.sections import Component, Section
from sealegs.errors import SettingError

if TYPE_CHECKING:
    from sealegs.entry.standalone_replay import Minibatch, StandaloneReplay


class BufferSection(Section):
    inert: ClassVar[tuple[str, ...]] = (
        "deepcopy",
        "enable_track_used_data",
        "monitor",
        "periodic_thruput_seconds",
        "thruput_controller",
        "train_iter_per_log",
    )

    replay_buffer_size: Count = 10_000
    """How many of the latest steps it holds."""


class AdvancedSection(BufferSection):
    replay_buffer_size: Count = 4096
    """How many of the latest steps it holds."""
    alpha: NonNegative = 0.6
    """The exponent that turns a squared error into a priority."""
    beta: Share = 0.4
    """The exponent of the importance weights, at first."""
    anneal_step: Natural = 100_000
    """Over this many gradient steps that exponent rises to 1. Zero holds it."""


class DequeSection(BufferSection):
    # The policy's own `priority` and `priority_IS_weight` decide, whatever the buffer's type.
    inert = (*BufferSection.inert, "priority", "priority_IS_weight", "priority_max_limit")

    priority_power_factor: NonNegative = 0.6
    """The exponent that turns a squared error into a priority."""
    IS_weight_power_factor: Share = 0.4
    """The exponent of the importance weights, at first."""
    IS_weight_anneal_train_iter: Natural = 100_000
    """Over this many gradient steps that exponent rises to 1. Zero holds it."""


class NaiveReplayBuffer(Component):
    """The latest steps, sampled uniformly. The other buffers add priorities to it.

    Args:
        cfg: The `policy.other.replay_buffer` section.
        discount_factor, nstep, priority: As in the `policy` section.
        seed: Seeds the choice of minibatches.
    """

    section: ClassVar[type[Section]] = BufferSection
    config: ClassVar = {"type": "naive", **BufferSection.default_config()}

    def __init__(
        self,
        cfg: Mapping[str, Any] | None = None,
        *,
        discount_factor: float = 0.97,
        nstep: int = 1,
        priority: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__(cfg)
        if priority and "priority_exponent" not in self.params():
            raise SettingError(("type",), "naive keeps no priorities. Use advanced or deque")
        self._use = {
            "gamma": discount_factor,
            "n_steps": nstep,
            "prioritized": priority,
            "seed": seed,
        }

    def params(self) -> dict[str, Any]:
        """Its part of an off-policy backend's `params`."""
        return {"buffer_steps": self.fields.replay_buffer_size}

    def push(self, data: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        """Add a step, or a step of each environment, in the same order every time.

        A step has `obs`, `action`, `reward`, `next_obs`, `done` and, if a time limit ended its
        episode, `truncated`.
        """
        self._replay.push([data] if isinstance(data, Mapping) else data)

    def sample(self, size: int) -> "Minibatch | None":
        """`size` steps drawn with replacement, or None while it holds fewer."""
        return self._replay.sample(size) if self.count() >= size else None

    def update(self, batch: "Minibatch", errors: Array) -> None:
        """Give a minibatch's steps the priorities that their latest errors, unsquared, call for."""
        self._replay.reprioritize(batch, errors)

    def count(self) -> int:
        return self._replay.count

    def state_dict(self) -> dict[str, Any]:
        return self._replay.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._replay.load_state_dict(state)

    @cached_property
    def _replay(self) -> "StandaloneReplay":
        from sealegs.algorithms.dqn.settings import DQNSettings
        from sealegs.entry.standalone_replay import StandaloneReplay

        return StandaloneReplay(DQNSettings.parse(self.params() | self._use))


class AdvancedReplayBuffer(NaiveReplayBuffer):
    section = AdvancedSection
    config: ClassVar = {"type": "advanced", **AdvancedSection.default_config()}

    def params(self) -> dict[str, Any]:
        fields = self.fields
        return super().params() | _priority_params(fields.alpha, fields.beta, fields.anneal_step)


class DequeBuffer(NaiveReplayBuffer):
    section = DequeSection
    config: ClassVar = {"type": "deque", **DequeSection.default_config()}

    def params(self) -> dict[str, Any]:
        fields = self.fields
        return super().params() | _priority_params(
            fields.priority_power_factor,
            fields.IS_weight_power_factor,
            fields.IS_weight_anneal_train_iter,
        )


def _priority_params(alpha: float, beta: float, anneal_gradient_steps: int) -> dict[str, Any]:
    return {
        "priority_exponent": 2 * alpha,  # of the absolute error
        "importance_exponent": beta,
        "importance_anneal_gradient_steps": anneal_gradient_steps or None,
    }
