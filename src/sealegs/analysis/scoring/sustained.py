"""Adaptation and recovery under the default protocol: reaching a level, and staying there.

A run has reached a level at the first step from which its signal averages at least that level
over every stretch that follows. That is the step at which the signal's isotonic (never falling)
fit crosses the level, so no smoothing window has to be chosen.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from sealegs.analysis.options import Scoring
from sealegs.analysis.traces.lifetime import Lifetime
from sealegs.analysis.traces.series import Floats, Series

ONE_TIME_CONSTANT = 1 - 1 / math.e
BAND_SHARE = 0.1
"""Recovered means within this share of the largest climb that a family made in the regime."""

_NOISE_BLOCKS = 20
_REAL_CLIMB_ERRORS = 4
_START_BINS = 16
_NEARBY_ERRORS = 20
_NEARBY_MOST = 0.6
_TIME_GRAIN = 0.002


@dataclass(frozen=True)
class Climb:
    """How one run's signal rose in one segment."""

    start: float
    """The level just after the shift. It equals `settled` if no rise stands out from the noise."""
    settled: float
    error: float
    """The standard error of `settled`."""
    variance: float
    """A mean over `n` steps has a variance of this over `n`."""
    levels: Floats
    """Rising levels, each held from the matching one of `times`, in steps after the shift."""
    times: Floats

    @classmethod
    def of(cls, signal: Series, lifetime: Lifetime, tail_fraction: float) -> Self | None:
        """Describe a segment's signal. None if it has no value."""
        from scipy.optimize import isotonic_regression

        known = np.flatnonzero(signal.counts)
        if not len(known):
            return None
        signal = _without_luckiest(signal)
        begin, end = signal.edges[[0, -1]]
        tail_steps = max(1, round((end - begin) * tail_fraction))
        if signal.edges[known[-1] + 1] <= end - tail_steps:
            end = signal.edges[known[-1] + 1]  # The tail has no value, so the latest ones stand in.
        settled = signal.between(end - tail_steps, end).moments().mean or 0.0
        variance = _long_run_variance(signal)

        fit = isotonic_regression(signal.means[known], weights=signal.counts[known])
        levels, times = fit.x[fit.blocks[:-1]], signal.edges[known[fit.blocks[:-1]]] - begin
        start = _starting_level(signal, levels, times, settled, variance)

        # A noiseless curve has a level per step. Times this close together need not be told apart.
        grains = np.floor(np.log1p(times) / _TIME_GRAIN)
        kept = np.append(grains[1:] != grains[:-1], True)
        times = lifetime.step_at(begin + times[kept]) - lifetime.step_at(begin)
        return cls(start, settled, math.sqrt(variance / tail_steps), variance, levels[kept], times)

    @property
    def rise(self) -> float:
        return self.settled - self.start

    def time_to(self, level: float) -> int | None:
        """Steps until `level` is reached for good. None is never."""
        if self.settled < level:
            return None
        if self.start >= level:
            return 0
        time, gap = _crossing(self.levels, self.times, level), self.settled - level
        if not (time and gap):
            return round(time)
        # Noise makes the fit a coarse staircase. The mean time to nearby levels has about half the
        # error, and is unbiased for an exponential if their gaps are evenly spaced in logarithm.
        noise = math.sqrt(self.variance / time) / gap
        reach = min(_NEARBY_ERRORS * noise, _NEARBY_MOST, math.log(self.rise / gap))
        nearby = self.settled - gap * np.exp(np.linspace(-reach, reach, 15))
        return round(
            float(self.times.take(np.searchsorted(self.levels, nearby), mode="clip").mean())
        )


def adaptation_and_recovery(
    climb: Climb, reference: float, band: float, scoring: Scoring
) -> tuple[int | None, int | None]:
    """Steps to close most of the gap to `reference`, and steps to come within `band` of it."""
    alpha = ONE_TIME_CONSTANT if scoring.alpha is None else scoring.alpha
    recovered = reference - band
    adapted = min(climb.start + alpha * (reference - climb.start), recovered)
    return climb.time_to(adapted), climb.time_to(recovered)


def _without_luckiest(signal: Series) -> Series:
    """Lower the best piece to the second best, so that no single reward or episode decides."""
    values = signal.means[signal.counts > 0]
    if len(values) < 3:
        return signal
    second_best = np.partition(values, -2)[-2]
    return Series(
        signal.edges, signal.counts, np.minimum(signal.means, second_best), signal.spreads
    )


def _long_run_variance(signal: Series) -> float:
    """`v` such that a mean over `n` steps has variance `v / n`, correlated steps or not.

    It comes from the differences between neighbouring blocks, which a slow trend hardly affects.
    """
    begin, end = signal.edges[[0, -1]]
    blocks = min(_NOISE_BLOCKS, int(np.count_nonzero(signal.counts)) // 2)
    differences = np.diff(signal.binned(np.linspace((begin + end) / 2, end, blocks + 1)))
    differences = differences[np.isfinite(differences)]
    if len(differences) < 3:
        return 0.0
    # A normal variable's median distance from its mean is 0.6745 standard deviations. A median,
    # because one collapse or one late rise is not noise.
    deviation = np.median(np.abs(differences - differences.mean())) / 0.6745
    return float(min(deviation**2, differences.var()) / 2 * (end - begin) / 2 / blocks)


def _starting_level(
    signal: Series, levels: Floats, times: Floats, settled: float, variance: float
) -> float:
    """Follow the early part of the rise back to the shift."""
    begin = signal.edges[0]
    width = _crossing(levels, times, signal.moments().mean or 0.0)
    start = signal.between(begin, begin + width).moments().mean
    if start is None:
        return settled
    error = math.sqrt(variance / width + variance / (signal.edges[-1] - begin))
    if settled - start <= _REAL_CLIMB_ERRORS * error + rounding(settled):
        return settled
    for _ in range(3):
        span = max(1, _crossing(levels, times, start + ONE_TIME_CONSTANT * (settled - start)))
        edges = np.unique(np.linspace(0, span, _START_BINS + 1).round())
        means = signal.binned(begin + edges)
        if not (known := np.isfinite(means)).any():
            break
        # Fit a + b exp(-t / span). A flat stretch before a jump gets b = 0, and so its own level.
        decay, means = np.exp(-(edges[1:] + edges[:-1] - 1)[known] / 2 / span), means[known]
        start = float(means.mean())
        if len(means) > 2:
            offsets = decay - decay.mean()
            start += min(0.0, offsets @ means / (offsets @ offsets)) * (1 - decay.mean())
    return min(start, settled)


def rounding(level: float) -> float:
    """Differences this small near `level` are left by floating-point arithmetic."""
    return 1e-11 * abs(level)


def _crossing(levels: Floats, times: Floats, level: float) -> float:
    return float(times.take(np.searchsorted(levels, level), mode="clip"))
