"""Curves over a family's runs, at a fixed number of points however long the runs are."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from sealegs.analysis.comparing.statistics import mean_band
from sealegs.analysis.scoring.digest import Digest
from sealegs.analysis.scoring.worlds import grouped, shared_segments
from sealegs.analysis.traces.return_curve import CURVE_POINTS, bin_edges, return_curve
from sealegs.analysis.traces.series import Floats, Series

UPDATE_POINTS = 60
MAX_DRAWN_SHIFTS = 24
"""With more, the dips would hide the trend, so each point averages whole segments."""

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

Curve = tuple[tuple[str, str], Digest, Series]
"""A kind and a name, the run, and its series by step."""


def lifetime_curves(digests: Sequence[Digest]) -> pl.DataFrame:
    """The signal, each reward term and each traced key, by step."""
    curves = [(key, each, series) for each in digests for key, series in each.curves.items()]
    return _averaged(curves, _lifetime_edges, lambda each: [part.step for part in each.segments])


def aligned_curves(digests: Sequence[Digest]) -> pl.DataFrame:
    """The signal by steps since a shift."""
    curves = [(("signal", each.signal), each, each.aligned) for each in digests if each.aligned]
    return _averaged(curves, _longest_edges, lambda _: [0])


def update_curves(digests: Sequence[Digest]) -> pl.DataFrame:
    """The learner's measures by step. A measure of one layer has that layer as its name."""
    curves = (curve for digest in digests for curve in _updates(digest))
    return _averaged(curves, _longest_edges, lambda _: [])


def _updates(digest: Digest) -> Iterator[Curve]:
    updates = digest.run.updates()
    if "step" not in updates.columns:
        return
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


def _averaged(
    curves: Iterable[Curve],
    edges_of: Callable[[Sequence[Curve]], Floats],
    breaks_of: Callable[[Digest], Sequence[int]],
) -> pl.DataFrame:
    """Each family's mean curve. No gap in a run's returns is bridged across one of its breaks."""

    def heights(curve: Curve, edges: Floats) -> Floats:
        key, digest, series = curve
        if key != ("signal", "return"):
            return series.binned(edges)
        return return_curve(series, edges, np.union1d(series.edges[[0, -1]], breaks_of(digest)))

    frames = [pl.DataFrame(schema=_SCHEMA)]
    for (key, task), panel in grouped(curves, lambda curve: (curve[0], curve[1].run.task)).items():
        for family, own in grouped(panel, lambda curve: curve[1].run.family).items():
            edges = edges_of(own)
            means, low, high = mean_band(np.array([heights(curve, edges) for curve in own]))
            values = (*key, task, family, (edges[1:] + edges[:-1]) / 2, means, low, high)
            columns = dict(zip(_SCHEMA, values, strict=True))
            frames.append(pl.DataFrame(columns, schema=_SCHEMA, nan_to_null=True))
    return pl.concat(frames).drop_nulls("mean")


def _longest_edges(curves: Sequence[Curve]) -> Floats:
    return max((series.edges for _, _, series in curves), key=np.ptp)


def _lifetime_edges(curves: Sequence[Curve]) -> Floats:
    """Bins that do not mix the end of one segment with the start of the next."""
    digests = [digest for _, digest, _ in curves]
    begin, end = min(each.first_step for each in digests), max(each.end_step for each in digests)
    shifts = [part.step for part in shared_segments(digests) if begin < part.step < end]
    if len(shifts) <= MAX_DRAWN_SHIFTS:
        return bin_edges([begin, *shifts, end])
    every = math.ceil(len(shifts) / CURVE_POINTS)
    return np.array([begin, *shifts[every - 1 :: every], end], float)
