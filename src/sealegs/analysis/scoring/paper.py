"""Adaptation speed and recovery time as the MORPHEUS paper defines them.

M(t) is the mean of the first t values from a shift, to the end of the trace, and U is the upper
bound. Adaptation is the first t with M(t) >= alpha U, and recovery the first t with
|M(t) - U| <= epsilon.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sealegs.analysis.options import Scoring
from sealegs.analysis.traces.series import Floats, Series

_BLOCK_STEPS = 1024


class RunningMeans:
    """Answers both questions for any shift in one trace."""

    def __init__(self, signal: Series, upper_bound: float, scoring: Scoring) -> None:
        self._positions, values = signal.valued_steps()
        # Extended precision, so that a mean that equals the threshold is seen to reach it.
        self._totals = np.append(0, np.cumsum(values, dtype=np.longdouble))
        self._values = values
        self._bound = upper_bound
        self._target = (0.5 if scoring.alpha is None else scoring.alpha) * upper_bound
        self._epsilon = 0.5 * upper_bound if scoring.epsilon is None else scoring.epsilon
        self._slack = 1e-9 * (np.abs(values).sum() + abs(upper_bound) * len(values))
        self._peaks: dict[tuple[float, int], Floats] = {}

    def adaptation_speed(self, shift: int) -> int | None:
        first = int(np.searchsorted(self._positions, shift))
        blocks = self._may_pass(first, self._target, +1)
        return self._first(shift, first, blocks, lambda means: means >= self._target)

    def recovery_time(self, shift: int) -> int | None:
        first = int(np.searchsorted(self._positions, shift))
        blocks = self._may_pass(first, self._bound - self._epsilon, +1)
        blocks &= self._may_pass(first, self._bound + self._epsilon, -1)
        return self._first(
            shift, first, blocks, lambda means: np.abs(means - self._bound) <= self._epsilon
        )

    def _may_pass(self, first: int, level: float, sign: int) -> NDArray[np.bool_]:
        """For each block of steps, whether M can be above (+1) or below (-1) `level` in it.

        Without this, each shift that never adapts would cost a pass over the rest of the trace.
        """
        if (level, sign) not in self._peaks:
            excess = self._totals[1:].astype(float) - level * np.arange(1, len(self._totals))
            blocks = np.arange(0, len(excess), _BLOCK_STEPS)
            self._peaks[level, sign] = np.maximum.reduceat(sign * excess, blocks)
        at_shift = sign * float(self._totals[first] - level * first)
        return np.asarray(self._peaks[level, sign] >= at_shift - self._slack)

    def _first(
        self,
        shift: int,
        first: int,
        blocks: NDArray[np.bool_],
        passes: Callable[[Floats], NDArray[np.bool_]],
    ) -> int | None:
        for block in np.flatnonzero(blocks[first // _BLOCK_STEPS :]) + first // _BLOCK_STEPS:
            start, stop = max(first, int(block) * _BLOCK_STEPS), (block + 1) * _BLOCK_STEPS
            totals = np.cumsum(self._values[start:stop], dtype=np.longdouble)
            totals += self._totals[start] - self._totals[first]
            counts = np.arange(1, len(totals) + 1) + (start - first)
            if len(hits := np.flatnonzero(passes((totals / counts).astype(float)))):
                return int(self._positions[start + hits[0]]) - shift + 1
        return None


def discounted_return(reward: Series, gamma: float) -> float:
    """The sum of the rewards, each discounted by its position."""
    start = reward.edges[0]
    if 0 < gamma < 1:
        # Past this many steps the discount is too small for a float.
        reward = reward.between(start, start + np.ceil(-745 / np.log(gamma)))
    positions, values = reward.valued_steps()
    return float((gamma ** (positions - start) * values).sum())
