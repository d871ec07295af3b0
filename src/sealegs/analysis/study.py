"""A set of runs, scored and compared: what `aggregate` returns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sealegs.analysis.comparing.comparability import separate_worlds
from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.comparing.families import repeated_runs, separate_learners
from sealegs.analysis.options import Scoring
from sealegs.analysis.reporting import formats, markup
from sealegs.analysis.reporting.finding import finding
from sealegs.analysis.reporting.output import check_replaceable, check_suffix, write_file
from sealegs.analysis.reporting.summary import WIDTH, summary
from sealegs.analysis.reporting.tables import Table, study_tables
from sealegs.analysis.scoring.digest import Digest, digest
from sealegs.analysis.scoring.scores import score_runs
from sealegs.analysis.traces.runs import MemoryRun, Run, Source, find_runs
from sealegs.errors import InputError, SettingError, suggest
from sealegs.phrases import listed

if TYPE_CHECKING:
    import altair as alt


def aggregate(sources: Source | Iterable[Source], *more: Source, **options: Any) -> "Study":
    """Score runs, and compare their families.

    A source is a trace, a run directory, a folder of either, or a `MemoryRun`. The options are
    the fields of `Scoring`.
    """
    names = [field.name for field in fields(Scoring)]
    for name in options.keys() - names:
        raise SettingError((name,), f"is not an option. {suggest(name, names)}")
    scoring = Scoring(**options)
    given = [sources] if isinstance(sources, str | os.PathLike | MemoryRun) else sources
    return score_study(find_runs([*given, *more]), scoring, {})


def score_study(runs: Sequence[Run], scoring: Scoring, ready: Mapping[Path, Digest]) -> "Study":
    """Score `runs`. The traces in `ready` were digested under `scoring`, and are not read again."""
    digests = _read(runs, scoring, ready)
    if len({each.signal for each in digests}) > 1:
        digests = _read(runs, replace(scoring, signal="reward"), {})
    by_reward = not digests[0].signal.startswith("info.")
    placed = separate_worlds([each.run for each in digests], by_reward=by_reward)
    split = separate_learners(list(placed.values()))
    runs = [split[placed[run]] if run in placed else run for run in runs]
    digests = [replace(each, run=split[placed[each.run]]) for each in digests]
    repeats = repeated_runs(digests)
    runs = [replace(run, status="repeated") if run in repeats else run for run in runs]
    digests = [each for each in digests if each.run not in repeats]
    _check_families(scoring, {run.family for run in runs}, "is not a family")
    _check_families(scoring, {each.run.family for each in digests}, "has no run to score")
    restarting = next((each.run.family for each in digests if each.run.restarts), None)
    scoring = replace(
        scoring,
        baseline=scoring.baseline or digests[0].run.family,
        restart=scoring.restart or restarting,
    )
    return Study(scoring, runs, score_runs(digests, scoring))


def _read(runs: Sequence[Run], scoring: Scoring, ready: Mapping[Path, Digest]) -> list[Digest]:
    started = [run for run in runs if run.first_row is not None]
    if not started:
        if damage := next((run.damage for run in runs if run.damage), None):
            raise InputError(f"No run can be scored: {damage}.")
        statuses = listed(f"{run.name} ({run.status})" for run in runs)
        raise InputError(f"No run has recorded a step yet: {statuses}.")
    # Part of a life is not comparable with a whole one, unless parts are all that there is.
    finished = [run for run in started if run.status == "finished"]
    chosen = started if scoring.include_unfinished or not finished else finished

    def digested(run: Run) -> Digest | None:
        known = None if isinstance(run.source, MemoryRun) else ready.get(run.source.trace)
        return digest(run, scoring) if known is None else replace(known, run=run)

    digests = [each for each in map(digested, chosen) if each]
    if not digests:
        raise SettingError(("from_step",), f"every run ends before step {scoring.from_step:,}.")
    return digests


def _check_families(scoring: Scoring, families: set[str], problem: str) -> None:
    for option in ("reference", "baseline", "restart"):
        if (name := getattr(scoring, option)) is not None and name not in families:
            raise SettingError((option,), f"{name!r} {problem}. {suggest(name, families)}")


class Study(Comparison):
    """Scored runs, as data frames, tables, charts and a report."""

    @cached_property
    def finding(self) -> str:
        """Who leads, by how much over the runner-up, and whether that is beyond noise."""
        return " ".join(finding(self))

    @cached_property
    def tables(self) -> list[Table]:
        """The tables that every format but JSON and CSV shows."""
        return study_tables(self)

    @cached_property
    def charts(self) -> Mapping[str, "alt.TopLevelMixin"]:
        """The report's figures as Altair charts, by name."""
        from sealegs.analysis.reporting.figures import scored_families, study_figures
        from sealegs.analysis.reporting.static import as_altair

        families = scored_families(self)
        return {figure.name: as_altair(figure, families) for figure in study_figures(self)}

    def render(
        self, format: formats.Format = "table", columns: str | Sequence[str] | None = None
    ) -> str:
        """The study as text: `table`, `json`, `csv`, `markdown` or `latex`.

        With `columns`, such as `["lifetime_reward", "regret"]`, there is one table of those.
        """
        return formats.render(self, format, [columns] if isinstance(columns, str) else columns)

    def write_scores(self, path: str | os.PathLike[str]) -> Path:
        """Write `scores` as CSV that a spreadsheet can open safely."""
        path = Path(path).expanduser()
        check_suffix(path, ".csv")
        check_replaceable(path, "table of scores from Sealegs", formats.is_scores_csv)
        write_file(path, formats.scores_csv(self).encode())
        return path

    def write_report(self, path: str | os.PathLike[str], figure_width: float = 3.25) -> Path:
        """Write one HTML file, and each of its figures as SVG and PDF in a folder beside it.

        Those files are `figure_width` inches wide, which by default is one column of two.
        """
        from sealegs.analysis.reporting.report import write_report

        return write_report(self, Path(path).expanduser(), figure_width)

    def __repr__(self) -> str:
        return formats.plain_text(summary(self, WIDTH, "render()"), WIDTH)

    def _repr_html_(self) -> str:
        opening = f"<p>{markup.html_text(self.finding)}</p>{markup.html_cautions(self.cautions)}"
        return opening + "".join(map(markup.html_table, formats.all_tables(self)))
