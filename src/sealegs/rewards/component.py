"""What a reward component is: one pure, elementwise function of a step."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from sealegs.arrays import Array, Namespace


class RewardStep(NamedTuple):
    """What a component sees. Every array has the same shape, which may be any."""

    reward: Array
    """The environment's own reward."""
    terminated: Array
    truncated: Array
    info: Mapping[str, Array]
    """Each signal after the step."""
    previous: Mapping[str, Array]
    """Each signal before it. On an episode's first step this is what `reset` published, or else
    the same as `info`."""


class Component(ABC):
    """One term of a reward. It keeps no state, so there is nothing of it to checkpoint."""

    weight: float = 1.0
    clip: tuple[float | None, float | None] = (None, None)
    """Defaults, which a specification may override. None is an open end."""

    signals: Mapping[str, str] = MappingProxyType({})
    """The numeric `info` keys that `value` reads, each with what it means."""

    qualifier: str | None = None
    """Tells this term from others of its type in one specification, better than a number does."""

    @abstractmethod
    def value(self, xp: Namespace, step: RewardStep) -> Array:
        """The term before its clip and its weight. `xp` is `numpy` or `jax.numpy`."""
