"""Scored runs as data frames, from which every table and figure is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from sealegs.analysis.comparing import curves, frames
from sealegs.analysis.comparing.cautions import cautions, edge_cautions
from sealegs.analysis.comparing.comparability import reward_of
from sealegs.analysis.comparing.ranking import Ranking, rank
from sealegs.analysis.options import Scoring
from sealegs.analysis.scoring import frozen
from sealegs.analysis.scoring.digest import Digest
from sealegs.analysis.scoring.metrics import FROZEN_METRICS, Metric, all_metrics, metric_named
from sealegs.analysis.scoring.scores import RunScore
from sealegs.analysis.scoring.worlds import incomparable_families
from sealegs.analysis.traces.runs import Run
from sealegs.analysis.traces.tuning import Search, read_searches

MAX_REGIMES = 12
"""A table with a column per regime is left out above this many. JSON has them all."""


@dataclass(frozen=True, repr=False)
class Comparison:
    """Scored runs. Each data frame is made when it is first asked for."""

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
    def regime_metrics(self) -> dict[str, pl.DataFrame]:
        """For the signal and each traced key, a row per family and regime, if those are few."""
        if not 1 < self.regimes["regime_id"].n_unique() <= MAX_REGIMES:
            return {}
        info = [x for x in self.regimes.columns if x.startswith("info.") and x != self.signal]
        return {
            name: self._summarize(self.regimes, [self.metric(name)], by="regime_id")
            for name in ("per_configuration_reward", *info)
        }

    @cached_property
    def shifts(self) -> pl.DataFrame:
        """A row per run and shift."""
        return frames.shift_scores(self.results)

    @cached_property
    def families(self) -> pl.DataFrame:
        """A row per family: its counts of runs and of shifts, and its privileged information."""
        return frames.family_counts(self.runs, self.scores)

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """A row per family and metric: estimates, intervals and the baseline comparison."""
        known = all_metrics()
        names = [name for name in self.scores.columns if name in known or name.startswith("info.")]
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
        return curves.as_frame(curves.lifetime_curves(self.digests))

    @cached_property
    def aligned_curves(self) -> pl.DataFrame:
        """Each family's signal by steps since a shift, with intervals."""
        return curves.as_frame(curves.aligned_curves(self.digests))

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
        found = cautions(self.runs, self.results, self._matrices, self.scoring)
        return [*found, *edge_cautions(self.searches)]

    @cached_property
    def ranking(self) -> Ranking:
        """The families in order of their lifetime reward, and the first one's lead."""
        return rank(self.digests, self.scores, self.metrics, self.scoring)

    @cached_property
    def searches(self) -> list[Search]:
        """How the families were tuned, for each sweep that had a search."""
        return read_searches(self.runs)

    @cached_property
    def _matrices(self) -> list[frozen.Matrix]:
        return frozen.read_matrices(self.digests, self.scoring)

    def _summarize(
        self, scores: pl.DataFrame, metrics: Sequence[Metric], by: str | None = None
    ) -> pl.DataFrame:
        rows = frames.summarize(scores, metrics, self.scoring, by)
        families = incomparable_families(self.digests, self.scoring.baseline)
        return frames.without_comparison(rows, family=families) if families else rows
