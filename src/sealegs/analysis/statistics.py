"""Estimates over runs. The run is the independent unit, and each task is a stratum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sealegs.analysis.series import Floats

RESAMPLES = 10_000
_BAND_RESAMPLES = 1000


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


def estimate(strata: Sequence[Floats], *, interquartile: bool = False) -> Estimate:
    """The mean of all the runs, or of their middle half, with a percentile bootstrap interval."""
    if not strata:
        return Estimate()
    scores = np.concatenate(strata)
    order = np.argsort(scores, kind="stable")
    cut = len(scores) // 4 if interquartile else 0
    value = scores[order][cut : len(scores) - cut].mean()
    if min(map(len, strata)) < 2:
        return Estimate(float(value))
    tasks = np.repeat(np.arange(len(strata)), list(map(len, strata)))[order]
    counts = _resampled_counts(tuple(tasks.tolist()), cut)
    return _with_interval(value, counts @ scores[order] / (len(scores) - 2 * cut))


def mean_band(curves: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean of one task's curves (runs by points), and its pointwise interval. NaN is absent."""
    known = np.isfinite(curves)
    values, runs = np.where(known, curves, 0), known.sum(axis=0)
    weights = _resampled_shares(len(curves))[:_BAND_RESAMPLES]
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
        return Comparison(estimate(wins), estimate(pairs), paired=True)

    observed, resampled = np.zeros(2), np.zeros((2, RESAMPLES))
    for number, task in enumerate(tasks):
        ours, theirs = (np.sort([score for _, score in side[task]]) for side in (family, baseline))
        differences = ours[:, None] - theirs
        left = _resampled_shares(len(ours), seed=2 * number)
        right = _resampled_shares(len(theirs), seed=2 * number + 1)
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
    return np.where(differences == 0, 0.5, differences > 0)


@lru_cache(maxsize=8)
def _resampled_counts(tasks: tuple[int, ...], cut: int = 0, seed: int = 0) -> Floats:
    """How often each run is in each resample, once the `cut` lowest and highest are dropped.

    `tasks` has the task of each run, from the lowest score up. Each task is resampled by itself.
    """
    random = np.random.default_rng(seed)
    counts = np.zeros((RESAMPLES, len(tasks)))
    for task in np.unique(tasks):
        runs = np.flatnonzero(tasks == task)
        counts[:, runs] = random.multinomial(len(runs), [1 / len(runs)] * len(runs), RESAMPLES)
    ranks = np.clip(np.cumsum(counts, axis=1), cut, len(tasks) - cut)
    kept: Floats = np.diff(ranks, axis=1, prepend=cut)
    return kept


def _resampled_shares(runs: int, seed: int = 0) -> Floats:
    """The share that each of one task's runs has in each resample."""
    return _resampled_counts((0,) * runs, seed=seed) / runs


def _with_interval(value: Floats | float, resampled: Floats) -> Estimate:
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))
