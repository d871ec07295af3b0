"""A set of runs, scored and compared: what `aggregate` returns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from sealegs.analysis import curves, formats, frames, frozen, markup
from sealegs.analysis.cautions import cautions
from sealegs.analysis.comparability import reward_of, separate_worlds
from sealegs.analysis.digest import Digest, digest
from sealegs.analysis.families import repeated_runs, separate_learners
from sealegs.analysis.metrics import FROZEN_METRICS, METRICS, Metric, metric_named
from sealegs.analysis.options import Scoring
from sealegs.analysis.output import check_replaceable, check_suffix, write_file
from sealegs.analysis.runs import MemoryRun, Run, Source, find_runs
from sealegs.analysis.scores import RunScore, score_runs
from sealegs.analysis.tables import Table, study_tables
from sealegs.analysis.worlds import incomparable_families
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


@dataclass(frozen=True, repr=False)
class Study:
    """Scored runs. Each data frame, table and chart is made when it is first asked for."""

    scoring: Scoring
    runs: Sequence[Run]
    """Every run that was found or expected, scored or not."""
    results: Sequence[RunScore]

    @property
    def digests(self) -> list[Digest]:
        return [result.digest for result in self.results]

    @property
    def signal(self) -> str:
        """What was scored: `reward`, `return` or `info.KEY`."""
        return self.results[0].digest.signal

    @property
    def frozen_signal(self) -> str | None:
        """What the frozen policy was scored on, if any run has a matrix."""
        return self._matrices[0].signal if self._matrices else None

    def metric(self, name: str) -> Metric:
        """A metric, with the title that it has under this study's signal."""
        return metric_named(name, self.signal)

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A row per run, with a column per metric."""
        return frames.run_scores(self.results)

    @cached_property
    def regimes(self) -> pl.DataFrame:
        """A row per run and regime."""
        return frames.regime_scores(self.results)

    @cached_property
    def shifts(self) -> pl.DataFrame:
        """A row per run and shift."""
        return frames.shift_scores(self.results)

    @cached_property
    def families(self) -> pl.DataFrame:
        """A row per family: its counts of runs and of shifts, and what it was granted."""
        return frames.family_counts(self.runs, self.scores)

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """A row per family and metric: estimates, intervals and the baseline comparison."""
        names = [
            name for name in self.scores.columns if name in METRICS or name.startswith("info.")
        ]
        metrics = list(map(self.metric, names))
        rows = self._summarize(self.scores, metrics)
        rewards = {(each.run.task, reward_of(each.run)) for each in self.digests}
        if self.signal.startswith("info.") and len(rewards) > len(dict(rewards)):
            rows = frames.without_comparison(
                rows, metric=["undiscounted_reward", "cumulative_reward"]
            )
        name = pl.col("metric")
        return rows.with_columns(
            resolution=name.replace_strict({x.name: x.resolution(self.digests) for x in metrics}),
            title=name.replace_strict({x.name: x.title for x in metrics}),
        )

    @cached_property
    def matrix(self) -> pl.DataFrame:
        """The frozen-policy matrices: a row per run, stage and regime."""
        return frames.matrix_cells(self._matrices)

    @cached_property
    def cycles(self) -> pl.DataFrame:
        """The figures of the frozen-policy matrix: a row per run and cycle."""
        figures = frozen.transfer(self._matrices, self.scoring)
        return frames.per_run((matrix.digest.run, row) for matrix, row in figures)

    @cached_property
    def transfer(self) -> pl.DataFrame:
        """As `metrics`, for the frozen-policy figures of each cycle."""
        if self.cycles.is_empty():
            return pl.DataFrame()
        metrics = list(FROZEN_METRICS.values())
        return self._summarize(self.cycles, metrics, by="cycle")

    @cached_property
    def curves(self) -> pl.DataFrame:
        """Each family's signal, reward terms and traced keys by step, with intervals."""
        return curves.lifetime_curves(self.digests)

    @cached_property
    def aligned_curves(self) -> pl.DataFrame:
        """Each family's signal by steps since a shift, with intervals."""
        return curves.aligned_curves(self.digests)

    @cached_property
    def updates(self) -> pl.DataFrame:
        """A row per update of each run's learner."""
        return frames.stacked((each.run, each.run.updates()) for each in self.digests)

    @cached_property
    def evaluations(self) -> pl.DataFrame:
        """A row per frozen-policy score of each run."""
        return frames.stacked((each.run, each.run.evaluations()) for each in self.digests)

    @cached_property
    def cautions(self) -> list[str]:
        """What a reader must know before trusting the comparison."""
        return cautions(self.runs, self.results, self._matrices, self.scoring)

    @cached_property
    def tables(self) -> list[Table]:
        """The tables that every format but JSON and CSV shows."""
        return study_tables(self)

    @cached_property
    def charts(self) -> Mapping[str, "alt.TopLevelMixin"]:
        """The report's figures as Altair charts, by name."""
        from sealegs.analysis.figures import study_figures

        return {figure.name: figure.chart for figure in study_figures(self)}

    def render(self, format: formats.Format = "table") -> str:
        """The study as text: `table`, `json`, `csv`, `markdown` or `latex`."""
        return formats.render(self, format)

    def write_scores(self, path: str | os.PathLike[str]) -> Path:
        """Write `scores` as CSV that a spreadsheet can open safely."""
        path = Path(path).expanduser()
        check_suffix(path, ".csv")
        check_replaceable(path, "table of scores from Sealegs", formats.is_scores_csv)
        write_file(path, formats.scores_csv(self).encode())
        return path

    def write_report(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML file, and each of its figures as SVG and PDF in a folder beside it."""
        from sealegs.analysis.report import write_report

        return write_report(self, Path(path).expanduser())

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return markup.html_cautions(self.cautions) + "".join(map(markup.html_table, self.tables))

    def _summarize(
        self, scores: pl.DataFrame, metrics: Sequence[Metric], by: str | None = None
    ) -> pl.DataFrame:
        rows = frames.summarize(scores, metrics, self.scoring, by)
        families = incomparable_families(self.digests, self.scoring.baseline)
        return frames.without_comparison(rows, family=families) if families else rows

    @cached_property
    def _matrices(self) -> list[frozen.Matrix]:
        return frozen.read_matrices(self.digests, self.scoring)
