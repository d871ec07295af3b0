"""What a regime provider is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sealegs.regimes.regime import Plan, Regime


class Provider(ABC):
    """Says which regime is in force at each step. Define `regime_at`; the rest is optional.

    A provider that keeps state needs `state_dict` and `load_state_dict`, or it cannot resume.
    """

    observes: bool = False
    """Whether `observe` should be called. The run is then planned one window at a time."""

    waits_for_episode_end: bool = False
    """Whether each environment keeps its regime until its episode ends."""

    @abstractmethod
    def regime_at(self, step: int) -> Regime:
        """The regime in force at `step`. Asking again, or about a later step, changes nothing."""

    def known_regimes(self) -> Sequence[Regime]:
        """The regimes to check before the run. Between them they name every axis ever driven."""
        return [self.regime_at(0)]

    def plan(self, steps: NDArray[np.int64]) -> Plan:
        """`regime_at` for many steps."""
        regimes: list[Regime] = []
        current = np.empty(len(steps), np.int64)
        for position, step in enumerate(steps.tolist()):
            regime = self.regime_at(step)
            if not regimes or vars(regime) != vars(regimes[-1]):
                regimes.append(regime)
            current[position] = len(regimes) - 1
        return Plan.without_drift(regimes, current)

    def next_shift(self, step: int) -> int | None:
        """The first step after `step` at which another regime begins, if that is known."""
        return None

    def observe(self, window: Any) -> None:  # noqa: B027
        """See a finished `sealegs.algorithms.Rollout`, as NumPy arrays, before the next begins."""

    def detection(self) -> str | None:
        """A detector's present label, which the trace keeps apart from the true one."""
        return None

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:  # noqa: B027
        pass
