"""Scores as data frames: a row per run, and from those a row per family."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import polars as pl

from sealegs.analysis.comparing.statistics import (
    Estimate,
    Scores,
    compare,
    estimate,
)
from sealegs.analysis.options import Scoring
from sealegs.analysis.scoring.frozen import Matrix
from sealegs.analysis.scoring.metrics import METRICS, Metric
from sealegs.analysis.scoring.scores import RunScore
from sealegs.analysis.scoring.worlds import grouped
from sealegs.analysis.traces.runs import Run

_IDENTITY = {
    "run": pl.String,
    "family": pl.String,
    "task": pl.String,
    "seed": pl.Int64,
    "world": pl.Int64,
}
_ESTIMATES = ("mean", "iqm", "probability_of_improvement", "difference")
UNSCORED_STATUSES = ("failed", "unfinished", "missing", "damaged")


def _identity(run: Run) -> dict[str, Any]:
    """The columns that say whose a row is."""
    return dict(zip(_IDENTITY, (run.name, run.family, run.task, run.seed, run.world), strict=True))


def per_run(rows: Iterable[tuple[Run, Mapping[str, Any]]]) -> pl.DataFrame:
    """A frame of `rows`, each after its run's identity. A column of nulls is one of numbers."""
    records = [_identity(run) | dict(row) for run, row in rows]
    if not records:
        return pl.DataFrame(schema=_IDENTITY)
    frame = pl.DataFrame(records, schema_overrides=_IDENTITY, infer_schema_length=None)
    return frame.cast({name: pl.Float64 for name, kind in frame.schema.items() if kind == pl.Null})


def stacked(tables: Iterable[tuple[Run, pl.DataFrame]]) -> pl.DataFrame:
    """The runs' tables, one under the other, each row after its run's identity."""
    parts = [
        per_run([(run, {})]).join(table.drop(_IDENTITY, strict=False), how="cross")
        for run, table in tables
        if len(table)
    ]
    return pl.concat([per_run([]), *parts], how="diagonal_relaxed")


def run_scores(scores: Sequence[RunScore]) -> pl.DataFrame:
    def row(score: RunScore) -> dict[str, Any]:
        return {
            "status": score.digest.run.status,
            "steps": score.digest.end_step - score.digest.first_step,
            **score.totals(),
            "shifts": len(score.shifts),
            "never_adapted": sum(shift.adaptation_censored for shift in score.shifts),
            "never_recovered": sum(shift.recovery_censored for shift in score.shifts),
        }

    return per_run((score.digest.run, row(score)) for score in scores)


def regime_scores(scores: Sequence[RunScore]) -> pl.DataFrame:
    return per_run(
        (
            score.digest.run,
            {
                "regime_id": label,
                "steps": regime.steps,
                **{name: value for name, value in vars(regime).items() if name in METRICS},
                **{f"info.{key}": value for key, value in regime.info.items()},
            },
        )
        for score in scores
        for label, regime in score.regimes.items()
    )


def shift_scores(scores: Sequence[RunScore]) -> pl.DataFrame:
    return per_run((score.digest.run, asdict(shift)) for score in scores for shift in score.shifts)


def matrix_cells(matrices: Sequence[Matrix]) -> pl.DataFrame:
    return per_run(
        (
            matrix.digest.run,
            {
                "stage": index,
                "step": stage.step,
                "trained_on": stage.trained_on,
                "regime_id": regime,
                "score": score,
                "normalized": matrix.normalized(stage, regime),
            },
        )
        for matrix in matrices
        for index, stage in enumerate(matrix.stages)
        for regime, score in stage.scores.items()
    )


def family_counts(runs: Sequence[Run], scores: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for family, own in grouped(runs, lambda run: run.family).items():
        scored = scores.filter(pl.col("family") == family)
        rows.append(
            {
                "family": family,
                "runs": len(scored),
                **{
                    status: sum(run.status == status for run in own) for status in UNSCORED_STATUSES
                },
                "tasks": scored["task"].n_unique(),
                "grants": ", ".join(sorted({grant for run in own for grant in run.grants})),
                "labels_only": any(run.labels_only for run in own),
                **{
                    name: scored[name].sum()
                    for name in ("shifts", "never_adapted", "never_recovered")
                },
            }
        )
    return pl.DataFrame(rows)


def summarize(
    scores: pl.DataFrame, metrics: Sequence[Metric], scoring: Scoring, by: str | None = None
) -> pl.DataFrame:
    """A row of statistics per family and metric, and per value of the column `by`."""
    rows, baseline = [], scoring.baseline
    parts = scores.partition_by(by, as_dict=True) if by else {(): scores}
    for key, part in parts.items():
        families = part.partition_by("family", as_dict=True)
        for metric in metrics:
            samples = {name: by_task(own, metric) for (name,), own in families.items()}
            for family, own in samples.items():
                against = samples.get(baseline) if family != baseline else None
                place = {"family": family, **({by: key[0]} if by else {}), "metric": metric.name}
                rows.append(place | _statistics(own, against or {}, metric, scoring))
    numbers = {name + end: pl.Float64 for name in _ESTIMATES for end in ("", "_low", "_high")}
    return pl.DataFrame(rows, schema_overrides=numbers | {"paired": pl.Boolean})


def without_comparison(summary: pl.DataFrame, **values: Iterable[str]) -> pl.DataFrame:
    """`summary` with no comparison with the baseline where a column has one of its `values`."""
    columns = pl.col("^(probability_of_improvement|difference|paired).*$")
    withheld = pl.any_horizontal(pl.col(name).is_in(list(own)) for name, own in values.items())
    return summary.with_columns(pl.when(~withheld).then(columns))


def by_task(runs: pl.DataFrame, metric: Metric) -> dict[Hashable, Scores]:
    """Scores by task and world, so that runs of different worlds never meet."""
    rows = runs.select("task", "world", "seed", metric.name).drop_nulls(metric.name).iter_rows()
    tasks = grouped(rows, lambda row: row[:2])
    return {task: [row[2:] for row in own] for task, own in tasks.items()}


def _statistics(
    own: Mapping[Hashable, Scores],
    baseline: Mapping[Hashable, Scores],
    metric: Metric,
    scoring: Scoring,
) -> dict[str, Any]:
    strata = [np.array([score for _, score in scores], float) for scores in own.values()]
    comparison = compare(own, baseline, interquartile=scoring.statistic == "iqm")
    probability = comparison.probability if comparison and metric.better else Estimate()
    if metric.better < 0:
        ends = (probability.value, probability.high, probability.low)
        probability = Estimate(*(None if end is None else 1 - end for end in ends))

    def level(*, interquartile: bool) -> Estimate:
        found = estimate(strata, interquartile=interquartile)
        return found if found.low is None else replace(found, low=max(found.low, metric.lowest))

    return {
        "runs": sum(map(len, strata)),
        **level(interquartile=False).columns("mean"),
        **level(interquartile=True).columns("iqm"),
        **probability.columns("probability_of_improvement"),
        **(comparison.difference if comparison else Estimate()).columns("difference"),
        "paired": comparison.paired if comparison else None,
    }
