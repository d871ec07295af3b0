"""Curves over a family's runs, at a fixed number of points however long the runs are."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from sealegs.analysis.digest import ALIGNED_BINS, Digest
from sealegs.analysis.runs import Run
from sealegs.analysis.series import Floats, Series
from sealegs.analysis.statistics import mean_band
from sealegs.analysis.worlds import grouped, shared_segments

LIFETIME_POINTS = 200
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

Curve = tuple[tuple[str, str], Run, Series]
"""A kind and a name, the run, and its series by step."""


def lifetime_curves(digests: Sequence[Digest]) -> pl.DataFrame:
    """The signal, each reward term and each traced key, by step."""
    curves = [(key, each.run, series) for each in digests for key, series in each.curves.items()]
    shifts = {
        task: [part.step for part in shared_segments(own)[1:]]
        for task, own in grouped(digests, lambda digest: digest.run.task).items()
    }
    return _averaged(curves, LIFETIME_POINTS, shifts)


def aligned_curves(digests: Sequence[Digest]) -> pl.DataFrame:
    """The signal by steps since a shift."""
    curves = [(("signal", each.signal), each.run, each.aligned) for each in digests if each.aligned]
    return _averaged(curves, sum(ALIGNED_BINS))


def update_curves(digests: Sequence[Digest]) -> pl.DataFrame:
    """The learner's measures by step. A measure of one layer has that layer as its name."""
    return _averaged((curve for digest in digests for curve in _updates(digest)), UPDATE_POINTS)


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
        yield (measure, layer), digest.run, Series.of_sums(edges, counts, sums)


def _averaged(
    curves: Iterable[Curve], points: int, shifts: Mapping[str | None, list[int]] | None = None
) -> pl.DataFrame:
    frames = [pl.DataFrame(schema=_SCHEMA)]
    for (key, task), panel in grouped(curves, lambda curve: (curve[0], curve[1].task)).items():
        for family, own in grouped(panel, lambda curve: curve[1].family).items():
            edges = _span([series for _, _, series in own], points, shifts[task] if shifts else [])
            means, low, high = mean_band(np.array([series.binned(edges) for _, _, series in own]))
            values = (*key, task, family, (edges[1:] + edges[:-1]) / 2, means, low, high)
            columns = dict(zip(_SCHEMA, values, strict=True))
            frames.append(pl.DataFrame(columns, schema=_SCHEMA, nan_to_null=True))
    return pl.concat(frames).drop_nulls("mean")


def _span(curves: Sequence[Series], points: int, shifts: Sequence[int]) -> Floats:
    """Bins that do not mix the end of one segment with the start of the next."""
    begin, end = min(each.edges[0] for each in curves), max(each.edges[-1] for each in curves)
    shifts = [shift for shift in shifts if begin < shift < end]
    if len(shifts) > MAX_DRAWN_SHIFTS:
        every = math.ceil(len(shifts) / points)
        return np.array([begin, *shifts[every - 1 :: every], end])
    edges = np.linspace(begin, end, points + 1)
    for shift in shifts:
        if 0 < (nearest := round((shift - begin) / (end - begin) * points)) < points:
            edges[nearest] = shift
    return edges
