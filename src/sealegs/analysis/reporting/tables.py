"""What the tables say, whichever format shows them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.comparing.frames import UNSCORED_STATUSES, summarize
from sealegs.analysis.reporting import wording
from sealegs.analysis.scoring.metrics import FROZEN_METRICS, SIX_METRICS, Metric
from sealegs.analysis.scoring.worlds import equally_long, grouped

MAX_REGIMES = 12
"""A table with a column per regime is left out above this many. JSON has them all."""
MAX_CYCLES = 6

_NEVER = {"adaptation_speed": "never_adapted", "recovery_time": "never_recovered"}

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Cell:
    """A value, and the smaller lines under it."""

    text: str
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class Column:
    """A heading and its cells."""

    title: str
    cells: Sequence[Cell]
    better: int = 0
    """As in `Metric`."""
    approximate: bool = False
    is_label: bool = False
    """Says whose the row is, and so is repeated if the table is split."""


@dataclass(frozen=True)
class Table:
    """Plain text throughout: each format escapes it in its own way."""

    title: str
    caption: str
    columns: Sequence[Column]

    def rows(self) -> Iterator[tuple[Cell, ...]]:
        return zip(*(column.cells for column in self.columns), strict=True)


def study_tables(study: Comparison) -> list[Table]:
    """The tables that the study has figures for."""
    return [
        _six_metrics(study),
        _lifetime(study),
        *_traced(study),
        *_own(study),
        *_by_regime(study),
        *_frozen(study),
    ]


def estimates_column(
    title: str, rows: Sequence[Row | None], statistic: str, metric: Metric, resolution: int = 1
) -> Column:
    """A column of the values named `statistic`, each over its interval if it has one."""
    ends = ("", "_low", "_high")
    values = [[row.get(statistic + end) if row else None for end in ends] for row in rows]
    decimals = 0 if metric.name in _NEVER else wording.decimals_for(row[0] for row in values)
    cells = [
        Cell(
            wording.UNDEFINED if value is None else wording.number(value, decimals),
            () if low is None or high is None else (wording.interval(low, high, decimals),),
        )
        for value, low, high in values
    ]
    return Column(title, cells, metric.better, approximate=resolution > 1)


def resolution_note(resolution: int) -> str:
    return f" † At a resolution of {resolution:,} steps." if resolution > 1 else ""


def _six_metrics(study: Comparison) -> Table:
    columns = [_metric_column(study, name) for name in SIX_METRICS]
    bounds = {each.upper_bound for each in study.digests if each.upper_bound is not None}
    yardsticks = [f"Upper bound: {', '.join(f'{b:g}' for b in sorted(bounds))}."] if bounds else []
    horizon = "the rest of the run"
    if study.scoring.protocol == "sustained":
        yardsticks.append(f"Reference: {wording.reference_name(study)}.")
        horizon = "its segment's length"
    caption = (
        f"{' '.join(yardsticks)} Adaptation and recovery are steps after a shift; one that never "
        f"came counts as {horizon}. Stability is a variance."
    )
    return _table(study, "The six metrics", caption.strip(), [_runs_column(study), *columns])


def _lifetime(study: Comparison) -> Table:
    of_returns = study.signal == "return"
    names = ["lifetime_reward", *["mean_episode_return"] * of_returns, "regret", "zero_shot_reward"]
    columns = [_metric_column(study, name) for name in names]
    lifetime, rows = study.metric("lifetime_reward"), _metric_rows(study, "lifetime_reward")
    caption = (
        f"{wording.lifetime_sentence(study)} Regret is "
        f"{'that curve' if of_returns else 'the signal'}'s mean shortfall from "
        f"{wording.reference_name(study)}."
    )
    if study.scoring.statistic == "mean":
        title = "IQM of the area" if of_returns else "Lifetime IQM"
        columns.insert(1, estimates_column(title, rows, "iqm", lifetime))
    if paired := {row["paired"] for row in rows if row} - {None}:
        columns += [
            estimates_column("Difference", rows, "difference", lifetime),
            estimates_column("P(improvement)", rows, "probability_of_improvement", lifetime),
        ]
        pairing = "paired by seed" + ("" if all(paired) else " where seeds are shared")
        caption += (
            f" The last two columns compare the {'area' if of_returns else lifetime.title.lower()} "
            "with that of "
            f"{study.scoring.baseline}, {pairing if any(paired) else 'every run with every run'}."
        )
        if _lost_pairs(study, rows):
            caption += " They leave out the runs that have no partner."
        if study.scoring.statistic == "iqm":
            caption += " The difference is that of the interquartile means."
    return _table(study, "Over the whole life", caption, [_runs_column(study), *columns])


def _lost_pairs(study: Comparison, rows: Sequence[Row | None]) -> bool:
    """Whether a family that is paired with the baseline has other seeds or tasks than it."""
    cells = study.scores.select("family", "task", "seed").rows_by_key("family")
    baseline = set(cells[study.scoring.baseline])
    return any(set(cells[row["family"]]) != baseline for row in rows if row and row["paired"])


def _traced(study: Comparison) -> Iterator[Table]:
    if names := [name for name in study.scores.columns if name.startswith("info.")]:
        columns = [_metric_column(study, name) for name in names]
        caption = "Each is the mean over the steps of a run that report it."
        yield _table(study, "Traced values", caption, columns)


def _own(study: Comparison) -> Iterator[Table]:
    if columns := [_metric_column(study, name) for name in study.results[0].own]:
        yield _table(study, "Your own metrics", "", columns)


def _by_regime(study: Comparison) -> Iterator[Table]:
    labels = study.regimes["regime_id"].unique(maintain_order=True).to_list()
    if not 1 < len(labels) <= MAX_REGIMES:
        return
    info = [name for name in study.regimes.columns if name.startswith("info.")]
    for name in ["per_configuration_reward", *(name for name in info if name != study.signal)]:
        metric = study.metric(name)
        rows = summarize(study.regimes, [metric], study.scoring, by="regime_id").rows_by_key(
            ["family", "regime_id"], named=True, unique=True
        )
        columns = [
            estimates_column(
                label,
                [rows.get((family, label)) for family in study.families["family"]],
                study.scoring.statistic,
                metric,
                metric.resolution(study.digests),
            )
            for label in labels
        ]
        subject = metric.title if name in info else wording.signal_name(study)
        of_returns = name not in info and study.signal == "return"
        caption = "An episode counts once, in the regime in which it ends." * of_returns
        yield _table(study, f"Mean {subject} in each regime", caption, columns)


def _frozen(study: Comparison) -> Iterator[Table]:
    if study.transfer.is_empty():
        return
    cycles = study.transfer["cycle"].unique().sort().to_list()
    shown = cycles if len(cycles) <= MAX_CYCLES else [*cycles[: MAX_CYCLES - 1], cycles[-1]]
    rows = study.transfer.rows_by_key(["family", "cycle", "metric"], named=True, unique=True)
    places = [
        (family, cycle)
        for family in study.families["family"]
        for cycle in shown
        if (family, cycle, "forgetting") in rows
    ]
    columns = [
        estimates_column(
            metric.title, [rows[*place, name] for place in places], study.scoring.statistic, metric
        )
        for name, metric in FROZEN_METRICS.items()
    ]
    caption = (
        "In each regime 0 is the untrained policy's score, and 1 the best that a family reached. "
        + (
            f"Forward transfer is against {study.scoring.restart}, from the training curves."
            if study.scoring.restart
            else "Forward transfer needs a family that restarts at every shift: see --restart."
        )
    )
    cycle_column = Column("Cycle", [Cell(str(cycle)) for _, cycle in places], is_label=True)
    families = [family for family, _ in places]
    yield _table(study, "The frozen policy", caption, [cycle_column, *columns], families)


def _table(
    study: Comparison,
    title: str,
    caption: str,
    columns: Sequence[Column],
    frozen_rows: Sequence[str] | None = None,
) -> Table:
    """Put each row's family first, with its privileges, and say how the figures were made.

    `frozen_rows` has the family of each row of the frozen policy's table.
    """
    by_name = {row["family"]: row for row in study.families.iter_rows(named=True)}
    rows = [by_name[name] for name in frozen_rows or by_name]
    worlds = _world_labels(study)
    names = [
        Cell(
            row["family"],
            (wording.LABELS_ONLY,) * row["labels_only"] + worlds.get(row["family"], ()),
        )
        for row in rows
    ]
    labels = [Column("Family", names, is_label=True)]
    if any(row["grants"] for row in by_name.values()):
        grants = [Cell(row["grants"] or "none") for row in rows]
        labels.append(Column("Grants", grants, is_label=True))

    sentences = [wording.method(study, frozen=frozen_rows is not None), caption]
    if len(study.results) > 1:
        sentences.append(f"{wording.statistic_name(study)} over runs [95% interval].")
    approximate = any(column.approximate for column in columns)
    note = resolution_note(max(each.resolution for each in study.digests) if approximate else 1)
    caption = " ".join(filter(None, sentences)) + note
    return Table(wording.marked(title, study), caption, [*labels, *columns])


def _world_labels(study: Comparison) -> dict[str, tuple[str, ...]]:
    """Each family's world, if some task has several."""
    runs = [digest.run for digest in study.digests]
    labels = {
        family: tuple(f"world {number}" for number in sorted({run.world for run in own}))
        for family, own in grouped(runs, lambda run: run.family).items()
    }
    return labels if any(run.world > 1 for run in runs) else {}


def _runs_column(study: Comparison) -> Column:
    extents = _extents(study)
    cells = [
        Cell(
            str(row["runs"]),
            (
                *extents.get(row["family"], ()),
                *(f"{row[name]} {name}" for name in UNSCORED_STATUSES if row[name]),
            ),
        )
        for row in study.families.iter_rows(named=True)
    ]
    return Column("Runs", cells)


def _extents(study: Comparison) -> dict[str, list[str]]:
    """Each family's steps and tasks, where its mean covers other ones than another family's."""
    families = grouped(study.digests, lambda digest: digest.run.family)
    ragged = not all(map(equally_long, grouped(study.digests, lambda x: x.run.task).values()))
    tasks = {name: Counter(each.run.task for each in own) for name, own in families.items()}
    mixes = {frozenset((k, n / own.total()) for k, n in own.items()) for own in tasks.values()}
    found: dict[str, list[str]] = {name: [] for name in families}
    for name, own in families.items():
        if ragged:
            ends = [each.end_step for each in own]
            found[name].append(
                " to ".join(f"{x:,}" for x in sorted({min(ends), max(ends)})) + " steps"
            )
        if len(mixes) > 1:
            found[name] += [
                f"{count} in {task or 'no task'}" for task, count in tasks[name].items()
            ]
    return found


def _metric_rows(study: Comparison, name: str) -> list[Row | None]:
    rows = study.metrics.filter(pl.col("metric") == name).iter_rows(named=True)
    by_family = {row["family"]: row for row in rows}
    return [by_family.get(family) for family in study.families["family"]]


def _metric_column(study: Comparison, name: str) -> Column:
    metric = study.metric(name)
    rows, resolution = _metric_rows(study, metric.name), metric.resolution(study.digests)
    column = estimates_column(metric.title, rows, study.scoring.statistic, metric, resolution)
    if metric.name not in _NEVER:
        return column
    counts = study.families.select(_NEVER[metric.name], "shifts").iter_rows()
    cells = [
        Cell(cell.text, (*cell.details, f"{never}/{shifts} never")) if never else cell
        for cell, (never, shifts) in zip(column.cells, counts, strict=True)
    ]
    return Column(column.title, cells, column.better, column.approximate)
