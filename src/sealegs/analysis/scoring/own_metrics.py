"""Working out the metrics that the user has registered."""

import math

import polars as pl

from sealegs.analysis.scoring.metrics import own_metrics
from sealegs.analysis.traces.runs import MemoryRun, Run
from sealegs.errors import InputError, describe_with_place
from sealegs.records.reading import read_trace


def measure_own(run: Run, from_step: int) -> dict[str, float | None]:
    """Each of them, on the run's rows from `from_step` on. One that is not finite is None."""
    if not (metrics := own_metrics()):
        return {}
    trace = run.source.trace
    frames = (
        rows.filter(pl.col("step") >= from_step) if len(rows) else rows
        for rows in (
            trace if isinstance(trace, pl.DataFrame) else read_trace(trace),
            run.updates(),
            run.evaluations(),
        )
    )
    trace, updates, evaluations = frames
    given = MemoryRun(trace, updates, evaluations, run.config, run.metadata, run.status)
    values = {}
    for name, metric in metrics.items():
        assert metric.measure is not None
        try:
            value = metric.measure(given)
            values[name] = None if value is None or not math.isfinite(value) else float(value)
        except Exception as error:
            raise InputError(
                f"{run.place}: the metric {name} gave no number: {describe_with_place(error)}"
            ) from error
    return values
