"""The tables of a single run: what `sealegs metrics` shows."""

from dataclasses import asdict, replace

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.reporting import definitions, wording
from sealegs.analysis.reporting.tables import (
    Cell,
    Column,
    Row,
    Table,
    estimates_column,
    further_metrics,
    resolution_note,
)
from sealegs.analysis.scoring.metrics import WHOLE_LIFE

_CENSORED = {"adaptation_speed": "adaptation_censored", "recovery_time": "recovery_censored"}


def run_tables(study: Comparison) -> list[Table]:
    """A table of regimes, one of shifts and one of the whole life, for a study of one run."""
    (result,) = study.results
    digest = result.digest

    def table(title: str, label: Column, rows: list[Row], names: list[str], caption: str) -> Table:
        columns = [_column(study, rows, name) for name in names]
        grants = ", ".join(digest.run.grants)
        grants = grants and f"Grants: {grants}. {definitions.of_grants(grants)}"
        caption = " ".join(filter(None, [wording.method(study), caption, grants]))
        caption += resolution_note(digest.resolution if any(c.approximate for c in columns) else 1)
        return Table(wording.marked(title, study), caption, [label, *columns])

    info = [name for name in study.regimes.columns if name.startswith("info.")]
    bound = "" if digest.upper_bound is None else f"Upper bound: {digest.upper_bound:g}."
    reference = f"Reference: {wording.reference_name(study)}."
    regimes = table(
        "Regimes",
        Column("Regime", list(map(Cell, result.regimes)), is_label=True),
        list(study.regimes.iter_rows(named=True)),
        ["per_configuration_reward", "forgetting", "stability", "performance_gap", *info],
        bound,
    )
    places = [
        Cell(f"{s.shift_step:,}: {s.previous} to {s.to}", value=s.shift_step) for s in result.shifts
    ]
    shifts = table(
        "Shifts",
        Column("Shift", places, is_label=True),
        [asdict(shift) for shift in result.shifts],
        [*_CENSORED, "zero_shot_reward"],
        reference if study.scoring.protocol == "sustained" else bound,
    )
    life = table(
        "Over the whole life",
        Column("Run", [Cell(digest.run.name)], is_label=True),
        [*study.scores.to_dicts()],
        [name for name in (*WHOLE_LIFE, *further_metrics(study)) if name in study.scores.columns],
        f"{wording.lifetime_sentence(study)} {reference}",
    )
    return [regimes, shifts, life] if result.shifts else [regimes, life]


def _column(study: Comparison, rows: list[Row], name: str) -> Column:
    metric = study.metric(name)
    column = estimates_column(metric.title, rows, name, metric, metric.resolution(study.digests))
    column = replace(column, key=name, definition=definitions.of_metric(study, metric))
    if name not in _CENSORED:
        return column
    cells = [
        Cell(f"never (> {row['horizon']:,})", value=row["horizon"])
        if row[_CENSORED[name]]
        else cell
        for cell, row in zip(column.cells, rows, strict=True)
    ]
    return replace(column, cells=cells)
