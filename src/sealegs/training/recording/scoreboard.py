"""Running totals for each regime: the closing table, in memory that does not grow with the run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from sealegs.records.episodes import OpenEpisodes
from sealegs.regimes.labels import Labels
from sealegs.rollouts.records import StepRecords

_STEPS, _REWARD, _EPISODES, _RETURN, _FIRST_INFO = range(5)
_RECENT_EPISODES = 20


class Scoreboard:
    """An episode counts toward the regime in which it ends."""

    def __init__(self, num_envs: int, info_keys: Sequence[str]) -> None:
        self._info_keys = info_keys
        self._sums = np.zeros((_FIRST_INFO + 2 * len(info_keys), 0))
        self.open = OpenEpisodes.at_start(num_envs)
        self.recent_returns = np.zeros(0)
        self.latest: tuple[str, str] | None = None
        """The label of the last step, and its origin's."""

    def add(self, rows: pl.DataFrame, steps: StepRecords, labels: Labels) -> None:
        episodes, self.open = self.open.advance(rows)
        self.recent_returns = np.append(self.recent_returns, episodes.returns)[-_RECENT_EPISODES:]
        label, origin = rows["regime_id"][-1], rows["regime_origin"][-1]
        self.latest = label, origin or label
        if (missing := len(labels.codes) - self._sums.shape[1]) > 0:
            self._sums = np.pad(self._sums, ((0, 0), (0, missing)))
        # `add.at` sums in order, so the totals do not depend on where the run paused.
        codes, sums = steps.label.ravel().astype(np.intp), self._sums
        np.add.at(sums[_STEPS], codes, 1.0)
        np.add.at(sums[_REWARD], codes, steps.reward.ravel().astype(np.float64))
        np.add.at(sums[_EPISODES], codes[episodes.ends], 1.0)
        np.add.at(sums[_RETURN], codes[episodes.ends], episodes.returns)
        for index in range(len(self._info_keys)):
            values = steps.info[..., index].ravel().astype(np.float64)
            known = np.isfinite(values)
            np.add.at(sums[_FIRST_INFO + 2 * index], codes[known], 1.0)
            np.add.at(sums[_FIRST_INFO + 2 * index + 1], codes[known], values[known])

    def table(self, labels: Labels) -> dict[str, dict[str, Any]]:
        """A row for each label that has been met, as `summary.json` holds them."""
        table = {}
        for (label, origin), sums in zip(labels.codes, self._sums.T.tolist(), strict=False):
            if sums[_STEPS]:
                info = map(_mean, sums[_FIRST_INFO + 1 :: 2], sums[_FIRST_INFO::2])
                table[label] = {
                    "origin": origin,
                    "steps": int(sums[_STEPS]),
                    "mean_reward": _mean(sums[_REWARD], sums[_STEPS]),
                    "episodes": int(sums[_EPISODES]),
                    "mean_return": _mean(sums[_RETURN], sums[_EPISODES]),
                    "info": dict(zip(self._info_keys, info, strict=True)),
                }
        return table

    def state_dict(self) -> dict[str, Any]:
        return {
            "sums": self._sums,
            "open": (self.open.lengths, self.open.returns),
            "recent_returns": self.recent_returns,
            "latest": self.latest,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._sums, self.open = state["sums"], OpenEpisodes(*state["open"])
        self.recent_returns, self.latest = state["recent_returns"], state["latest"]


def _mean(total: float, count: float) -> float | None:
    return total / count if count else None
