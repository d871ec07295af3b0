"""The provider that follows a schedule."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sealegs.config.schemas.schedule import ScheduleConfig
from sealegs.config.settings import Settings
from sealegs.regimes.provider import Provider
from sealegs.regimes.regime import Plan, Regime

_FOR_EVER = 2**62


class ScheduledSettings(Settings):
    """Follows a schedule."""

    file_fields = ("schedule",)

    schedule: ScheduleConfig
    """The schedule, or the path of a file that holds it."""


class Timeline(Provider):
    """A schedule laid out along the steps of a run."""

    def __init__(self, schedule: ScheduleConfig) -> None:
        schedule = schedule.expand()
        self.waits_for_episode_end = schedule.wait_for_episode_end
        entries = schedule.regimes
        self._regimes = [
            Regime(entry.regime_id, origin.axes, None if origin is entry else origin.regime_id)
            for entry, origin in zip(entries, schedule.origins(), strict=True)
        ]
        durations = np.array([entry.duration_steps or 1 for entry in entries])
        self._ends = np.cumsum(durations)
        wraps = schedule.shift_mode == "cyclic" and entries[-1].duration_steps is not None
        if not wraps:
            self._ends[-1] = _FOR_EVER
        self._period = int(self._ends[-1])
        labels = [entry.regime_id for entry in entries]
        following = [*labels[1:], labels[0] if wraps else labels[-1]]
        self._shifts = self._ends[[a != b for a, b in zip(labels, following, strict=True)]]
        self._wraps = wraps
        self._drifts = schedule.shift_mode == "linear_drift"
        self._drift_steps = np.minimum(durations, schedule.drift_window)

    def known_regimes(self) -> Sequence[Regime]:
        return self._regimes

    @property
    def wraps(self) -> bool:
        """Whether the first regime follows the last."""
        return self._wraps

    @property
    def drifts(self) -> bool:
        """Whether values ease from one regime into the next."""
        return self._drifts

    @property
    def steady_steps(self) -> int:
        """How many steps pass under the first regime's own values."""
        return int(self._ends[0] - (self._drift_steps[0] - 1 if self._drifts else 0))

    def regime_at(self, step: int) -> Regime:
        return self.plan(np.array([step])).at(0)[0]

    def plan(self, steps: NDArray[np.int64]) -> Plan:
        steps = steps % self._period
        current = np.searchsorted(self._ends, steps, side="right")
        if not self._drifts:
            return Plan.without_drift(self._regimes, current)
        width = self._drift_steps[current]
        fraction = np.maximum(steps - (self._ends[current] - width), 0) / width
        return Plan(self._regimes, current, current + (fraction > 0), fraction)

    def next_shift(self, step: int) -> int | None:
        cycle, offset = divmod(step, self._period)
        ahead = self._shifts[np.searchsorted(self._shifts, offset, side="right") :]
        if len(ahead):
            return cycle * self._period + int(ahead[0])
        if self._wraps and len(self._shifts):
            return (cycle + 1) * self._period + int(self._shifts[0])
        return None


def scheduled(settings: ScheduledSettings) -> Timeline:
    return Timeline(settings.schedule)
