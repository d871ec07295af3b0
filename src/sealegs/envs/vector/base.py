"""The interface of a vector environment."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from sealegs.arrays import Array, Namespace
from sealegs.envs.running_statistics import Statistics
from sealegs.regimes.labels import Labels


class Encoder(Protocol):
    """How an observation becomes one vector of floats."""

    size: int

    @property
    def is_plain_vector(self) -> bool: ...

    def encode(self, xp: Namespace, observation: Any) -> Array: ...


@dataclass(frozen=True)
class OutputSpec:
    """What to read from each step, for an `EnvOutput`."""

    observations: Encoder
    choices: Sequence[slice]
    """Where each discrete choice lies in a mask. Empty for continuous actions."""
    signals: Mapping[str, str]
    """The `info` keys to read, each with the reason that it is needed."""
    labels: Labels

    @property
    def mask_size(self) -> int:
        return self.choices[-1].stop if self.choices else 0


class VectorEnv(ABC):
    """`num_envs` environments that step together, and give an `EnvOutput`.

    Gymnasium's own vector environments do not serve: they insert a step after each episode, and
    give neighbouring runs overlapping seeds.
    """

    unrestorable: str | None = None
    """Why a checkpoint will not bring these environments back, if it will not."""

    def __init__(self, num_envs: int, spec: OutputSpec) -> None:
        self.num_envs, self.spec, self.signal_count = num_envs, spec, len(spec.signals)

    @property
    @abstractmethod
    def is_masked(self) -> bool:
        """Whether the environment has published an action mask."""

    @property
    @abstractmethod
    def reports_regime(self) -> bool:
        """Whether the environment has reported a regime of its own."""

    def statistics(self) -> Statistics:
        """What the first env's normalising wrappers have measured."""
        return {}

    @abstractmethod
    def set_statistics(self, statistics: Statistics, *, frozen: bool) -> None:
        """Give every env's normalising wrappers these statistics, from the next `begin` on."""

    def renew(self) -> None:  # noqa: B027
        """Make sure that nothing of earlier episodes is left for the next `begin` to meet."""

    def close(self) -> None:  # noqa: B027
        pass
