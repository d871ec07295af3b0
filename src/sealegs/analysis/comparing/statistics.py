"""Estimates over runs, with 95% intervals. The run is the unit, and each task is a stratum.

With few runs a bootstrap interval is far too narrow, and so is Student's on skewed scores. These
are Student's intervals, lengthened on the side of the sample's skew (see `_margins`). They are
computed at 97%, because a small sample often misses a long tail altogether.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from sealegs.analysis.traces.series import Floats

_QUANTILE = 0.985
_ROUNDING = 1e-12
"""Scores that differ by less than this share of their size are equal."""


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, which needs two runs in every task and scores that vary."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def columns(self, name: str) -> dict[str, float | None]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@dataclass(frozen=True)
class Comparison:
    """A family against the baseline, on one metric."""

    probability: Estimate
    """That a run of the family scores higher than a run of the baseline. A tie counts half."""
    difference: Estimate
    """The family's mean, or interquartile mean, minus the baseline's."""
    paired: bool


Scores = Sequence[tuple[int | None, float]]
"""The seed and the score of each of a family's runs in one task."""


class _Errors(NamedTuple):
    """Each run's contribution to the error of an estimate, in one independent sample."""

    values: Floats
    degrees_of_freedom: float

    def times(self, factor: float) -> "_Errors":
        return _Errors(factor * self.values, self.degrees_of_freedom)


def estimate(strata: Sequence[Floats], *, interquartile: bool = False) -> Estimate:
    """The mean of all the runs, or of their middle half, with its interval."""
    if not strata:
        return Estimate()
    value, errors = _trimmed_mean(strata, interquartile)
    return _with_interval(value, errors, size=np.abs(np.concatenate(strata)).max())


def mean_band(curves: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean of one task's curves (runs by points), and its pointwise interval. NaN is absent."""
    known = np.isfinite(curves)
    values, runs = np.where(known, curves, 0), known.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = values.sum(axis=0) / runs
        variance, third = _cumulants(np.where(known, values - means, 0) / runs, runs)
        below, above = _margins(variance, third, runs - 1.0, np.abs(values).max(axis=0))
    return means, means - below, means + above


def compare(
    family: Mapping[Hashable, Scores],
    baseline: Mapping[Hashable, Scores],
    *,
    interquartile: bool = False,
) -> Comparison | None:
    """Compare on the tasks that both have: seed by seed if they share seeds, else all with all."""
    tasks = [task for task in family if task in baseline]
    if not tasks:
        return None
    pairs = [_pairs(family[task], baseline[task]) for task in tasks]
    if paired := all(map(len, pairs)):
        ours, theirs = ([pair[:, side] for pair in pairs] for side in (0, 1))
    else:
        ours, theirs = (
            [np.array([score for _, score in side[task]], float) for task in tasks]
            for side in (family, baseline)
        )
    wins = [
        _wins(own - other if paired else own[:, None] - other).mean()
        for own, other in zip(ours, theirs, strict=True)
    ]
    trials = [min(len(own), len(other)) for own, other in zip(ours, theirs, strict=True)]
    difference = _difference(ours, theirs, paired, interquartile)
    return Comparison(_probability(wins, trials), difference, paired)


def _difference(
    ours: Sequence[Floats], theirs: Sequence[Floats], paired: bool, interquartile: bool
) -> Estimate:
    size = np.abs(np.concatenate([*ours, *theirs])).max()
    if paired:
        (own, own_errors), (other, other_errors) = (
            _trimmed_mean(side, interquartile) for side in (ours, theirs)
        )
        errors = [
            _Errors(first.values - second.values, first.degrees_of_freedom)
            for first, second in zip(own_errors, other_errors, strict=True)
        ]
        return _with_interval(own - other, errors, size)

    # A mean is taken task by task, or unequal counts of runs would compare one task with another.
    groups = [ours, theirs] if interquartile else [[scores] for scores in (*ours, *theirs)]
    weights = np.repeat([2, -2], len(groups) // 2) / len(groups)
    value, errors = 0.0, []
    for weight, strata in zip(weights, groups, strict=True):
        mean, own_errors = _trimmed_mean(strata, interquartile)
        value += weight * mean
        errors += [each.times(weight) for each in own_errors]
    return _with_interval(value, errors, size)


def _trimmed_mean(strata: Sequence[Floats], interquartile: bool) -> tuple[float, list[_Errors]]:
    """The pooled mean or interquartile mean, with errors from winsorised scores (Yuen's test)."""
    scores = np.sort(np.concatenate(strata))
    cut = len(scores) // 4 if interquartile else 0
    kept = scores[cut : len(scores) - cut]
    winsorized = [np.clip(own, kept[0], kept[-1]) for own in strata]
    if not any(np.ptp(own) for own in winsorized):
        winsorized = list(strata)  # The middle runs tie, which does not make the estimate certain.
    share = (len(kept) - 1) / max(len(scores) - 1, 1)
    scale = np.sqrt(len(scores) * len(kept) * share) or 1
    errors = [_Errors((own - own.mean()) / scale, (len(own) - 1) * share) for own in winsorized]
    return float(kept.mean()), errors


def _with_interval(value: float, samples: Sequence[_Errors], size: float) -> Estimate:
    if min(len(each.values) for each in samples) < 2:
        return Estimate(float(value))
    variances, thirds = np.array([_cumulants(each.values, len(each.values)) for each in samples]).T
    freedoms = np.array([each.degrees_of_freedom for each in samples])
    with np.errstate(invalid="ignore", divide="ignore"):
        freedom = 1 / ((variances / variances.sum()) ** 2 / freedoms).sum()  # Welch-Satterthwaite
        below, above = _margins(variances.sum(), thirds.sum(), freedom, size)
    if np.isnan(below):
        return Estimate(float(value))
    return Estimate(float(value), float(value - below), float(value + above))


def _cumulants(errors: Floats, runs: Floats | int) -> tuple[Floats, Floats]:
    """Unbiased estimates of the variance and the third cumulant of the sum of centred `errors`."""
    variance = (errors**2).sum(axis=0) * runs / (runs - 1)
    return variance, (errors**3).sum(axis=0) * runs**2 / ((runs - 1) * np.maximum(runs - 2, 1))


def _margins(
    variance: Floats, third: Floats, freedom: Floats, size: Floats | float
) -> tuple[Floats, Floats]:
    """How far the interval reaches below and above the estimate. NaN if the scores do not vary."""
    from scipy.special import stdtrit

    error = np.sqrt(variance)
    error = np.where(error > _ROUNDING * size, error, np.nan)
    t, skew = stdtrit(freedom, _QUANTILE), third / error**3 / 6
    # With a = |skew|, the cubic correction for skewness moves the quantile t to
    # (1 - cbrt(1 - 6 a (t + a))) / 2a. This form of it is also defined at a = 0.
    a = np.abs(skew)
    root = np.cbrt(1 - 6 * a * (t + a))
    # It overshoots to 4 t at one outlier in ten runs. The cap was chosen by simulating coverage.
    longer = np.clip(3 * (t + a) / (root**2 + root + 1), t, t * (1 + 10 / (freedom + 1)))
    return error * np.where(skew < 0, longer, t), error * np.where(skew > 0, longer, t)


def _probability(wins: Sequence[float], trials: Sequence[int]) -> Estimate:
    """The tasks' mean share of wins, with a Clopper-Pearson interval.

    Where every run meets every run, the share varies no more than in as many independent trials
    as the smaller family has runs.
    """
    from scipy.special import betaincinv

    share = fmean(wins)
    if min(trials) < 2:
        return Estimate(share)
    count = len(trials) ** 2 / sum(1 / each for each in trials)
    won, lost = share * count, (1 - share) * count
    low = betaincinv(won, lost + 1, 0.025) if won else 0
    high = betaincinv(won + 1, lost, 0.975) if lost else 1
    return Estimate(share, float(low), float(high))


def _pairs(ours: Scores, theirs: Scores) -> Floats:
    """Empty unless seeds tell the runs apart, and most runs of the smaller family have a pair."""
    own, other = dict(ours), dict(theirs)
    shared = [seed for seed in own if seed is not None and seed in other]
    distinct = len(own) == len(ours) and len(other) == len(theirs)
    if not distinct or 2 * len(shared) <= min(len(own), len(other)):
        return np.array([])
    return np.array([(own[seed], other[seed]) for seed in shared], float)


def _wins(differences: Floats) -> Floats:
    return np.where(differences == 0, 0.5, differences > 0)
