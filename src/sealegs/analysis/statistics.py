"""Estimates over runs. The run is the independent unit, and each task is a stratum."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sealegs.analysis.series import Floats

RESAMPLES = 10_000
_SEED = 0


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, which needs two runs or more in every task."""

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
    paired: bool


Scores = Sequence[tuple[int | None, float]]
"""The seed and the score of each of a family's runs in one task."""


def interquartile_mean(samples: Floats) -> Floats:
    """The mean of the middle half, along the last axis."""
    cut = samples.shape[-1] // 4
    return plain_mean(np.sort(samples, axis=-1)[..., cut : samples.shape[-1] - cut])


def plain_mean(samples: Floats) -> Floats:
    return np.asarray(samples.mean(axis=-1))


def estimate(strata: Sequence[Floats], statistic: Callable[[Floats], Floats]) -> Estimate:
    """A statistic of all the runs, with a percentile bootstrap interval stratified by task."""
    if not strata:
        return Estimate()
    value = statistic(np.concatenate(strata))
    if min(map(len, strata)) < 2:
        return Estimate(float(value))
    random = np.random.default_rng(_SEED)
    # Sorted, so that the order in which the runs were found does not move the interval.
    resampled = [random.choice(np.sort(runs), (RESAMPLES, len(runs))) for runs in strata]
    return _with_interval(value, statistic(np.hstack(resampled)))


def mean_band(curves: Floats, resamples: int = 1000) -> tuple[Floats, Floats, Floats]:
    """The mean of one task's curves (runs by points), and its pointwise interval. NaN is absent."""
    known = np.isfinite(curves)
    values, runs = np.where(known, curves, 0), known.sum(axis=0)
    weights = _resampled_shares(np.random.default_rng(_SEED), len(curves), resamples)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = values.sum(axis=0) / runs
        resampled = (weights @ values) / (weights @ known)
    low, high = np.percentile(np.where(np.isnan(resampled), means, resampled), [2.5, 97.5], axis=0)
    return means, np.where(runs > 1, low, np.nan), np.where(runs > 1, high, np.nan)


def compare(
    family: Mapping[str | None, Scores], baseline: Mapping[str | None, Scores]
) -> Comparison | None:
    """Compare on the tasks that both have: seed by seed if they share seeds, else all with all."""
    tasks = [task for task in family if task in baseline]
    if not tasks:
        return None
    pairs = [_paired_differences(family[task], baseline[task]) for task in tasks]
    if all(map(len, pairs)):
        wins = [_wins(differences) for differences in pairs]
        return Comparison(estimate(wins, plain_mean), estimate(pairs, plain_mean), paired=True)

    random = np.random.default_rng(_SEED)
    observed, resampled = np.zeros(2), np.zeros((2, RESAMPLES))
    for task in tasks:
        ours, theirs = (np.sort([score for _, score in side[task]]) for side in (family, baseline))
        differences = ours[:, None] - theirs
        left, right = (_resampled_shares(random, len(side), RESAMPLES) for side in (ours, theirs))
        for index, outcome in enumerate((_wins(differences), differences)):
            observed[index] += outcome.mean() / len(tasks)
            resampled[index] += ((left @ outcome) * right).sum(axis=1) / len(tasks)
    if min(len(side[task]) for side in (family, baseline) for task in tasks) < 2:
        return Comparison(Estimate(float(observed[0])), Estimate(float(observed[1])), paired=False)
    probability, difference = map(_with_interval, observed, resampled)
    return Comparison(probability, difference, paired=False)


def _paired_differences(ours: Scores, theirs: Scores) -> Floats:
    """Empty unless seeds tell the runs apart, and most runs of the smaller family have a pair."""
    own, other = dict(ours), dict(theirs)
    shared = [seed for seed in own if seed is not None and seed in other]
    distinct = len(own) == len(ours) and len(other) == len(theirs)
    if not distinct or 2 * len(shared) <= min(len(own), len(other)):
        return np.array([])
    return np.array([own[seed] - other[seed] for seed in shared])


def _wins(differences: Floats) -> Floats:
    return (np.sign(differences) + 1) / 2


def _resampled_shares(random: np.random.Generator, runs: int, resamples: int) -> Floats:
    """The share that each run has in each resample."""
    draws = random.multinomial(runs, np.full(runs, 1 / runs), size=resamples)
    return draws.astype(np.float64) / runs


def _with_interval(value: Floats | float, resampled: Floats) -> Estimate:
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))
