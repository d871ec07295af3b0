"""Measures of an update that name a category, such as a context. They are never averaged."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
import polars as pl

from sealegs.analysis.scoring.digest import Digest
from sealegs.analysis.traces.runs import Run

MAX_SPANS = 120
_NUMBERED = ("context", "frozen")
_FLAGS = {"frozen": {"0": "learning", "1": "frozen"}}


@dataclass(frozen=True)
class Timeline:
    """Which category of one measure was in force when, in one run."""

    measure: str
    run: Run
    spans: list[tuple[float, float, str]]
    """The first step, the step after the last, and the category."""
    is_exact: bool
    """Otherwise it changed too often, and each of equal bins has its most frequent category."""


def is_category(column: pl.Series) -> bool:
    """Whether a measure is text, true or false, or a number that only names something."""
    named = column.name in _NUMBERED or column.name.endswith("_id")
    return column.dtype in (pl.String, pl.Boolean) or (named and column.dtype.is_numeric())


def timeline(digest: Digest, steps: pl.Series, column: pl.Series) -> Timeline:
    """Each update's category covers the steps since the update before, which it learned from."""
    names = column.cast(pl.String)
    if column.dtype.is_float():
        names = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    rows = (
        pl.DataFrame({"stop": steps, "name": names.replace(_FLAGS.get(column.name, {}))})
        .drop_nulls("stop")
        .with_columns(pl.col("stop").clip(digest.first_step, digest.end_step))
        .with_columns(start=pl.col("stop").shift(fill_value=digest.first_step))
        .filter(pl.col("stop") > pl.col("start"))
        .group_by(pl.col("name").rle_id().alias("span"), maintain_order=True)
        .agg(pl.first("start"), pl.last("stop"), pl.first("name"))
        .drop("span")
        .drop_nulls("name")
    )
    is_exact = len(rows) <= MAX_SPANS
    return Timeline(column.name, digest.run, rows.rows() if is_exact else _modes(rows), is_exact)


def _modes(rows: pl.DataFrame) -> list[tuple[float, float, str]]:
    edges = np.linspace(rows["start"][0], rows["stop"][-1], MAX_SPANS + 1).round()
    best, names = np.zeros(MAX_SPANS), np.full(MAX_SPANS, None)
    for (name,), own in rows.partition_by("name", as_dict=True).items():
        limits = own.select("start", "stop").to_numpy()
        totals = np.append(0, np.cumsum(np.diff(limits))).repeat(2)[1:-1]
        held = np.diff(np.interp(edges, limits.ravel(), totals))
        names[held > best] = name
        best = np.maximum(best, held)
    bins = [list(own) for name, own in groupby(range(MAX_SPANS), names.item) if name is not None]
    return [(float(edges[x[0]]), float(edges[x[-1] + 1]), names[x[0]]) for x in bins]
