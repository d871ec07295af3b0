"""The provider that labels a run by watching it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sealegs.arrays import Array, one_hot
from sealegs.regimes.constant import Pinned
from sealegs.regimes.detector_settings import DetectorProviderSettings
from sealegs.regimes.page_hinkley import BATCH_STEPS, ChangeDetector, Watch
from sealegs.regimes.provider import Provider
from sealegs.regimes.regime import Plan, Regime
from sealegs.regimes.scheduled import Timeline


class Detector(Provider):
    """Begins at `detected_0`, and takes the next number after each window with an alarm."""

    observes = True

    def __init__(self, settings: DetectorProviderSettings) -> None:
        self._settings = settings
        self._timeline = settings.schedule and Timeline(settings.schedule)
        self._alarms = 0
        self.waits_for_episode_end = self._labeller().waits_for_episode_end
        self._unread: list[Array] = []
        """The observations, actions, rewards and next observations of an unfinished batch."""
        self._choices: list[int] = []
        """For discrete actions: how many values each took in the first batch."""
        self._detector: ChangeDetector | None = None
        self._watch: Watch | None = None

    def regime_at(self, step: int) -> Regime:
        return self._labeller().regime_at(step)

    def known_regimes(self) -> Sequence[Regime]:
        return self._labeller().known_regimes()

    def plan(self, steps: NDArray[np.int64]) -> Plan:
        return self._labeller().plan(steps)

    def next_shift(self, step: int) -> int | None:
        return self._labeller().next_shift(step)

    def detection(self) -> str:
        return f"detected_{self._alarms}"

    def observe(self, window: Any) -> None:
        rows = window.rows()
        action = rows.action.reshape(len(rows.action), -1)
        steps = [rows.observation, action, rows.reward, rows.next_observation]
        if self._unread:
            steps = [np.concatenate(pair) for pair in zip(self._unread, steps, strict=True)]
        whole = len(steps[0]) // BATCH_STEPS * BATCH_STEPS
        self._unread = [np.array(x[whole:]) for x in steps]
        starts = range(0, whole, BATCH_STEPS)
        alarms = [self._read(*(x[start : start + BATCH_STEPS] for x in steps)) for start in starts]
        self._alarms += any(alarms)

    def state_dict(self) -> dict[str, Any]:
        watch = self._watch and self._watch._asdict()
        return {
            "alarms": self._alarms,
            "unread": self._unread,
            "choices": self._choices,
            "watch": watch,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._alarms, self._unread = state["alarms"], list(state["unread"])
        self._choices, self._watch = (
            list(state["choices"]),
            state["watch"] and Watch(**state["watch"]),
        )

    def _read(self, observation: Array, action: Array, *outcome: Array) -> bool:
        if action.dtype.kind != "f":
            # A value that the first batch lacked gets no flag, which serves as a flag of its own.
            self._choices = self._choices or (action.max(0) + 1).tolist()
            flags = [one_hot(np, x, size) for x, size in zip(action.T, self._choices, strict=True)]
            action = np.concatenate(flags, 1)
        else:
            action = action.clip(-1, 1)
        if self._detector is None:
            self._detector = ChangeDetector(self._settings, observation.shape[1], action.shape[1])
        watch, batch = self._watch or self._detector.init(), (observation, action, *outcome)
        self._watch, alarm = self._detector.step(np, watch, batch)
        return bool(alarm)

    def _labeller(self) -> Provider:
        return self._timeline or Pinned(Regime(self.detection()))
