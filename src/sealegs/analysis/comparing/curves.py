"""Curves over a family's runs, at a fixed number of points however long the runs are."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sealegs.analysis.comparing.statistics import mean_band
from sealegs.analysis.scoring.digest import Digest
from sealegs.analysis.scoring.scores import RunScore
from sealegs.analysis.scoring.worlds import grouped, shared_segments
from sealegs.analysis.traces.return_curve import CURVE_POINTS, bin_edges, return_curve
from sealegs.analysis.traces.runs import Run
from sealegs.analysis.traces.series import Floats, Series

UPDATE_POINTS = 60
MAX_DRAWN_SHIFTS = 24
"""With more, the dips would hide the trend, so each point averages whole segments."""
_SINGLE_SHIFT_POINTS = 1000
"""The points that the curves of a run's single shifts share."""
_SHIFT_SCORES = ("zero_shot_reward", "adaptation_speed", "recovery_time")

_SCHEMA = {
    "kind": pl.String,
    "name": pl.String,
    "task": pl.String,
    "family": pl.String,
    "step": pl.Float64,
    "mean": pl.Float64,
    "low": pl.Float64,
    "high": pl.Float64,
}

RunSeries = tuple[tuple[str, str], Digest, Series]
"""A kind and a name, the run, and its series."""


@dataclass(frozen=True)
class Curve:
    """One quantity in one family and task. Point `i` covers `starts[i]` up to `stops[i]`."""

    kind: str
    name: str
    task: str | None
    family: str
    starts: Floats
    stops: Floats
    mean: Floats
    low: Floats
    high: Floats
    runs: Sequence[Run]
    values: Floats
    """By run and point. NaN where a run has none."""


def as_frame(curves: Iterable[Curve]) -> pl.DataFrame:
    """A row per point of each curve."""
    frames = [pl.DataFrame(schema=_SCHEMA)]
    for x in curves:
        values = (x.kind, x.name, x.task, x.family, (x.starts + x.stops) / 2, x.mean, x.low, x.high)
        columns = dict(zip(_SCHEMA, values, strict=True))
        frames.append(pl.DataFrame(columns, schema=_SCHEMA, nan_to_null=True))
    return pl.concat(frames)


def lifetime_curves(digests: Sequence[Digest]) -> list[Curve]:
    """The signal, each reward term and each traced key, by step."""
    curves = [(key, each, series) for each in digests for key, series in each.curves.items()]
    return _averaged(curves, _lifetime_edges, lambda each: [part.step for part in each.segments])


def aligned_curves(digests: Sequence[Digest]) -> list[Curve]:
    """The signal by steps since a shift, pooled over each run's shifts."""
    curves = [(("signal", each.signal), each, each.aligned) for each in digests if each.aligned]
    return _averaged(curves, _longest_edges, lambda _: [0])


def single_shift_curves(digests: Sequence[Digest]) -> dict[int, list[Curve]]:
    """The signal by steps since each shift, under the shift's number. The first is 1."""
    numbers = sorted({number for each in digests for number in each.single_shifts})

    def edges_of(curves: Sequence[RunSeries]) -> Floats:
        edges = _longest_edges(curves)
        every = math.ceil((len(edges) - 1) * len(numbers) / _SINGLE_SHIFT_POINTS)
        kept = (np.arange(len(edges)) - np.searchsorted(edges, 0)) % every == 0
        return np.union1d(edges[kept], edges[[0, -1]])

    def curves(number: int) -> Iterator[RunSeries]:
        for each in digests:
            if number in each.single_shifts:
                yield ("signal", each.signal), each, each.single_shifts[number]

    return {number: _averaged(curves(number), edges_of, lambda _: [0]) for number in numbers}


def shift_score_curves(results: Sequence[RunScore]) -> list[Curve]:
    """What followed each shift, by the shift's number. The kind is `segment_mean` or a metric."""

    def curves(result: RunScore) -> Iterator[RunSeries]:
        shifted = [x for x in result.digest.segments if x.segment.shifted_from is not None]
        scores = {"segment_mean": [part.over_time.mean for part in shifted]}
        scores |= {name: [getattr(x, name) for x in result.shifts] for name in _SHIFT_SCORES}
        edges = np.arange(len(shifted) + 1.0) + 1
        for name, values in scores.items():
            yield (name, ""), result.digest, Series.of_steps(np.array(values, float), edges)

    def edges_of(own: Sequence[RunSeries]) -> Floats:
        edges = _longest_edges(own)
        return np.union1d(edges[:: math.ceil((len(edges) - 1) / UPDATE_POINTS)], edges[-1:])

    return _averaged((x for each in results if each.shifts for x in curves(each)), edges_of)


def update_series(digest: Digest, updates: pl.DataFrame) -> Iterator[RunSeries]:
    """A run's numeric measures by step. A measure of one layer has that layer as its name."""
    edges = np.linspace(digest.first_step, digest.end_step, UPDATE_POINTS + 1)
    # An update belongs with the steps before it, which it learned from.
    bins = np.searchsorted(edges, updates["step"].to_numpy()) - 1
    for column in updates.drop("step"):
        if not column.dtype.is_numeric():
            continue
        values = column.cast(pl.Float64).to_numpy()
        kept = np.isfinite(values) & (bins >= 0) & (bins < UPDATE_POINTS)
        counts = np.bincount(bins[kept], minlength=UPDATE_POINTS).astype(float)
        sums = np.bincount(bins[kept], values[kept], minlength=UPDATE_POINTS).astype(float)
        measure, _, layer = column.name.partition("/")
        yield (measure, layer), digest, Series.of_sums(edges, counts, sums)


def update_curves(series: Iterable[RunSeries]) -> list[Curve]:
    """The learner's measures, from each run's `update_series`."""
    return _averaged(series, _longest_edges)


def _averaged(
    curves: Iterable[RunSeries],
    edges_of: Callable[[Sequence[RunSeries]], Floats],
    breaks_of: Callable[[Digest], Sequence[int]] = lambda _: [],
) -> list[Curve]:
    """Each family's mean curve. No gap in a run's returns is bridged across one of its breaks."""

    def heights(curve: RunSeries, edges: Floats) -> Floats:
        key, digest, series = curve
        if key[0] != "signal" or not digest.by_episode:
            return series.binned(edges)
        return return_curve(series, edges, np.union1d(series.edges[[0, -1]], breaks_of(digest)))

    found = []
    for (key, task), panel in grouped(curves, lambda curve: (curve[0], curve[1].run.task)).items():
        for family, own in grouped(panel, lambda curve: curve[1].run.family).items():
            edges = edges_of(own)
            values = np.array([heights(curve, edges) for curve in own])
            if (kept := np.isfinite(values).any(axis=0)).any():
                values, runs = values[:, kept], [digest.run for _, digest, _ in own]
                spans = edges[:-1][kept], edges[1:][kept]
                found.append(Curve(*key, task, family, *spans, *mean_band(values), runs, values))
    return found


def _longest_edges(curves: Sequence[RunSeries]) -> Floats:
    return max((series.edges for _, _, series in curves), key=lambda edges: edges[-1] - edges[0])


def _lifetime_edges(curves: Sequence[RunSeries]) -> Floats:
    """Bins that do not mix the end of one segment with the start of the next."""
    digests = [digest for _, digest, _ in curves]
    begin, end = min(each.first_step for each in digests), max(each.end_step for each in digests)
    shifts = [part.step for part in shared_segments(digests) if begin < part.step < end]
    if len(shifts) <= MAX_DRAWN_SHIFTS:
        return bin_edges([begin, *shifts, end])
    every = math.ceil(len(shifts) / CURVE_POINTS)
    return np.array([begin, *shifts[every - 1 :: every], end], float)
