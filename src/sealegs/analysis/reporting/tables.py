"""What the tables say, whichever format shows them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.comparing.frames import UNSCORED_STATUSES
from sealegs.analysis.reporting import definitions, wording
from sealegs.analysis.scoring.metrics import FROZEN_METRICS, SIX_METRICS, WHOLE_LIFE, Metric
from sealegs.analysis.scoring.worlds import equally_long, grouped
from sealegs.errors import SettingError, suggest

MAX_CYCLES = 6

_MAIN_METRICS = ("lifetime_reward", "regret", "adaptation_speed", "recovery_time", "forgetting")
_NEVER = {"adaptation_speed": "never_adapted", "recovery_time": "never_recovered"}

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Cell:
    """A value, and the smaller lines under it."""

    text: str
    details: tuple[str, ...] = ()
    value: float | None = None
    """The number that `text` shows, by which rows are sorted."""
    is_best: bool = False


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
    key: str = ""
    """Its name in a choice of columns."""
    definition: str = ""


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
        *_further(study),
        *_traced(study),
        *_by_regime(study),
        *_frozen(study),
    ]


def summary_table(study: Comparison) -> Table:
    """The main metrics, with the best family first."""
    columns = [_metric_column(study, name) for name in (*_MAIN_METRICS, *further_metrics(study))]
    columns[1:] = [x for x in columns[1:] if any(cell.value is not None for cell in x.cells)]
    return ranked(study, _table(study, "Ranking", "", [_runs_column(study), *columns]))


def chosen_table(study: Comparison, keys: Sequence[str]) -> Table:
    """One table of the columns that `keys` name, with the best family first."""
    columns = {name: _metric_column(study, name) for name in study.metrics["metric"].unique()}
    for table in study_tables(study):
        columns |= {x.key: x for x in table.columns if x.key and not x.is_label}
    columns |= _last_cycle(study)
    for key in keys:
        if key not in columns:
            raise SettingError(("columns",), f"{key!r} is not a column. {suggest(key, columns)}")
    chosen = [columns[key] for key in keys]
    caption = " ".join(f"{x.title}: {x.definition}" for x in chosen if x.definition)
    return ranked(study, _table(study, "Results", caption, chosen))


def ranked(study: Comparison, table: Table) -> Table:
    """A table whose rows are families', in the order of the ranking."""
    places = {family: place for place, family in enumerate(study.ranking.scores)}
    names = table.columns[0].cells
    order = sorted(range(len(names)), key=lambda row: places.get(names[row].text, len(places)))
    columns = [replace(x, cells=[x.cells[row] for row in order]) for x in table.columns]
    return replace(table, columns=columns)


def estimates_column(
    title: str,
    rows: Sequence[Row | None],
    statistic: str,
    metric: Metric,
    resolution: int = 1,
    **more: Any,
) -> Column:
    """A column of the values named `statistic`, each over its interval if it has one."""
    ends = ("", "_low", "_high")
    values = [[row.get(statistic + end) if row else None for end in ends] for row in rows]
    decimals = 0 if metric.name in _NEVER else wording.decimals_for(row[0] for row in values)
    cells = [
        Cell(
            wording.UNDEFINED if value is None else wording.number(value, decimals),
            () if low is None or high is None else (wording.interval(low, high, decimals),),
            value,
        )
        for value, low, high in values
    ]
    return Column(title, cells, metric.better, approximate=resolution > 1, **more)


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
    subject, baseline = "area" if of_returns else lifetime.title.lower(), study.scoring.baseline
    if study.scoring.statistic == "mean":
        title = "IQM of the area" if of_returns else "Lifetime IQM"
        meaning = (
            f"The interquartile mean of the {subject}: the mean of the middle half of the runs."
        )
        columns.insert(
            1, estimates_column(title, rows, "iqm", lifetime, key="iqm", definition=meaning)
        )
    if paired := {row["paired"] for row in rows if row} - {None}:
        meanings = {
            ("Difference", "difference"): f"The {subject}, minus that of {baseline}.",
            ("P(improvement)", "probability_of_improvement"): (
                f"The probability that a run's {subject} beats that of a run of {baseline}."
            ),
        }
        columns += [
            estimates_column(title, rows, key, lifetime, key=key, definition=meaning)
            for (title, key), meaning in meanings.items()
        ]
        pairing = "paired by seed" + ("" if all(paired) else " where seeds are shared")
        caption += (
            f" The last two columns compare the {subject} with that of {baseline}, "
            f"{pairing if any(paired) else 'every run with every run'}."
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


def further_metrics(study: Comparison) -> list[str]:
    """The metrics that a user added."""
    names = study.metrics["metric"].unique(maintain_order=True)
    usual = (*SIX_METRICS, *WHOLE_LIFE, "zero_shot_reward")
    return [name for name in names if name not in usual and not name.startswith("info.")]


def _further(study: Comparison) -> Iterator[Table]:
    if names := further_metrics(study):
        yield _table(study, "Further metrics", "", [_metric_column(study, x) for x in names])


def _traced(study: Comparison) -> Iterator[Table]:
    if names := [name for name in study.scores.columns if name.startswith("info.")]:
        columns = [_metric_column(study, name) for name in names]
        caption = "Each is the mean over the steps of a run that report it."
        yield _table(study, "Traced values", caption, columns)


def _by_regime(study: Comparison) -> Iterator[Table]:
    for name, estimates in study.regime_metrics.items():
        metric = study.metric(name)
        rows = estimates.rows_by_key(["family", "regime_id"], named=True, unique=True)
        is_traced = metric.name.startswith("info.")
        columns = [
            estimates_column(
                label,
                [rows.get((family, label)) for family in study.families["family"]],
                study.scoring.statistic,
                metric,
                metric.resolution(study.digests),
                key="" if is_traced else f"regime.{label}",
            )
            for label in study.regimes["regime_id"].unique(maintain_order=True)
        ]
        subject = metric.title if is_traced else wording.signal_name(study)
        of_returns = not is_traced and study.signal == "return"
        caption = "An episode counts once, in the regime in which it ends." * of_returns
        yield _table(study, f"Mean {subject} in each regime", caption, columns)


def _frozen_columns(study: Comparison, places: Sequence[tuple[str, int]]) -> list[Column]:
    rows = study.transfer.rows_by_key(["family", "cycle", "metric"], named=True, unique=True)
    return [
        estimates_column(
            metric.title,
            [rows.get((*place, name)) for place in places],
            study.scoring.statistic,
            metric,
            key=f"frozen_{name}",
            definition=definitions.FROZEN[name],
        )
        for name, metric in FROZEN_METRICS.items()
    ]


def _last_cycle(study: Comparison) -> dict[str, Column]:
    if study.transfer.is_empty():
        return {}
    last = max(study.transfer["cycle"])
    columns = _frozen_columns(study, [(family, last) for family in study.families["family"]])
    return {x.key: replace(x, title=f"{x.title} (frozen, cycle {last})") for x in columns}


def _frozen(study: Comparison) -> Iterator[Table]:
    if study.transfer.is_empty():
        return
    cycles = study.transfer["cycle"].unique().sort().to_list()
    shown = cycles if len(cycles) <= MAX_CYCLES else [*cycles[: MAX_CYCLES - 1], cycles[-1]]
    known = set(study.transfer.select("family", "cycle").iter_rows())
    places = [
        (x, cycle) for x in study.families["family"] for cycle in shown if (x, cycle) in known
    ]
    caption = (
        "In each regime 0 is the untrained policy's score, and 1 the best that a family reached. "
        + (
            f"Forward transfer is against {study.scoring.restart}, from the training curves."
            if study.scoring.restart
            else "Forward transfer needs a family that restarts at every shift: see --restart."
        )
    )
    cycle_column = Column(
        "Cycle",
        [Cell(str(cycle), value=cycle) for _, cycle in places],
        is_label=True,
        definition="A pass through the regimes. It ends when the next segment repeats one.",
    )
    columns = [cycle_column, *_frozen_columns(study, places)]
    yield _table(study, "The frozen policy", caption, columns, places)


def _table(
    study: Comparison,
    title: str,
    caption: str,
    columns: Sequence[Column],
    frozen_rows: Sequence[tuple[str, int]] | None = None,
) -> Table:
    """Put each row's family first, with its privileges, and say how the figures were made.

    `frozen_rows` has the family and the cycle of each row of the frozen policy's table.
    """
    by_name = {row["family"]: row for row in study.families.iter_rows(named=True)}
    places = frozen_rows or [(name, 0) for name in by_name]
    rows = [by_name[name] for name, _ in places]
    contests = [cycle if name in study.ranking.scores else None for name, cycle in places]
    columns = [_with_best(column, contests) for column in columns]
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
        meaning = definitions.of_grants(", ".join(cell.text for cell in grants))
        labels.append(Column("Grants", grants, is_label=True, definition=meaning))

    sentences = [wording.method(study, frozen=frozen_rows is not None), caption]
    if len(study.results) > 1:
        sentences.append(f"{wording.statistic_name(study)} over runs [95% interval].")
    approximate = any(column.approximate for column in columns)
    note = resolution_note(max(each.resolution for each in study.digests) if approximate else 1)
    caption = " ".join(filter(None, sentences)) + note
    return Table(wording.marked(title, study), caption, [*labels, *columns])


def _with_best(column: Column, contests: Sequence[int | None]) -> Column:
    """Mark the best of the rows that share a contest, unless they all tie. None is in none."""
    if not column.better or column.key in ("difference", "probability_of_improvement"):
        return column
    entries = list(zip(column.cells, contests, strict=True))

    def is_best(cell: Cell, contest: int | None) -> bool:
        if cell.value is None or contest is None:
            return False
        rivals = [
            column.better * x.value for x, c in entries if c == contest and x.value is not None
        ]
        return min(rivals) < column.better * cell.value == max(rivals)

    return replace(column, cells=[replace(x, is_best=is_best(x, c)) for x, c in entries])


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
            row["runs"],
        )
        for row in study.families.iter_rows(named=True)
    ]
    return Column("Runs", cells, key="runs")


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
    named = {"key": name, "definition": definitions.of_metric(study, metric)}
    statistic = study.scoring.statistic
    column = estimates_column(metric.title, rows, statistic, metric, resolution, **named)
    if metric.name not in _NEVER:
        return column
    counts = study.families.select(_NEVER[metric.name], "shifts").iter_rows()
    cells = [
        replace(cell, details=(*cell.details, f"{never}/{shifts} never")) if never else cell
        for cell, (never, shifts) in zip(column.cells, counts, strict=True)
    ]
    return replace(column, cells=cells)
