"""What a run hands back."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from sealegs.config.schemas.reward import RewardSpec
from sealegs.config.values.plain_data import as_json_data
from sealegs.records.layout import RunPaths
from sealegs.records.reading import read_rows, read_trace
from sealegs.rewards.engine import RewardEngine
from sealegs.training.setup.resolve import CompiledExperiment

if TYPE_CHECKING:
    import altair as alt

    from sealegs.analysis import Study
    from sealegs.analysis.traces.runs import Source


class Scored(ABC):
    """The metrics and charts of a result, each made when it is first asked for."""

    @abstractmethod
    def sources(self) -> list["Source"]:
        """Its runs, as `sealegs.aggregate` takes them: `aggregate(a.sources() + b.sources())`."""

    def aggregate(self, **options: Any) -> "Study":
        """Score it with the options of `sealegs.aggregate`."""
        from sealegs.analysis import aggregate

        return aggregate(self.sources(), **options)

    @cached_property
    def study(self) -> "Study":
        """It, scored with the default options."""
        return self.aggregate()

    @property
    def curves(self) -> pl.DataFrame:
        """Each family's signal, reward terms and traced keys by step, with intervals."""
        return self.study.curves

    @property
    def metrics(self) -> pl.DataFrame:
        """A row per family and metric."""
        return self.study.metrics

    @property
    def scores(self) -> pl.DataFrame:
        """A row per run, with a column per metric."""
        return self.study.scores

    @property
    def charts(self) -> Mapping[str, "alt.TopLevelMixin"]:
        """The report's figures as Altair charts, by name."""
        return self.study.charts

    def write_report(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML file, and each of its figures as SVG and PDF in a folder beside it."""
        return self.study.write_report(path)

    def _repr_html_(self) -> str:
        return self.study._repr_html_()


@dataclass(frozen=True)
class RunResult(Scored):
    """A run's outcome. Its frames are read from the run directory when first asked for."""

    config: CompiledExperiment = field(repr=False)
    summary: Mapping[str, Any] = field(repr=False)
    """As `summary.json` holds it."""
    paths: RunPaths | None
    frames: Mapping[str, pl.DataFrame] = field(default_factory=dict, repr=False)
    """The rows of a run that wrote nothing."""
    was_finished: bool = False
    """Whether the run had finished before this call, which then trained nothing."""

    @property
    def status(self) -> str:
        return str(self.summary["status"])

    @property
    def steps(self) -> int:
        return int(self.summary["steps"])

    @cached_property
    def regimes(self) -> pl.DataFrame:
        """A row for each label: its steps, mean reward, episodes, mean return and traced `info`."""
        rows = [{"regime_id": label, **row} for label, row in self.summary["regimes"].items()]
        for row in rows:
            row.update({f"info.{key}": mean for key, mean in row.pop("info").items()})
        return pl.DataFrame(rows, infer_schema_length=None)

    @cached_property
    def trace(self) -> pl.DataFrame:
        return self.frames["trace"] if self.paths is None else read_trace(self.paths.trace)

    @cached_property
    def updates(self) -> pl.DataFrame:
        return self.frames["updates"] if self.paths is None else read_rows(self.paths.updates)

    @cached_property
    def evaluations(self) -> pl.DataFrame:
        return (
            self.frames["evaluations"] if self.paths is None else read_rows(self.paths.evaluations)
        )

    def sources(self) -> list["Source"]:
        from sealegs.analysis import MemoryRun

        if self.paths is not None:
            return [self.paths.directory]
        caveats = ("labels_only", "unread_axes", "inert_axes", "equivalent_regimes", "grants")
        metadata = {key: self.summary[key] for key in (*caveats, "inputs", "code", "events")}
        metadata["level"] = self.config.trace.level
        if self.config.reward is not None:
            reward = RewardEngine(RewardSpec.parse(self.config.reward.spec))
            metadata |= {"reward_spec": reward.name, "reward_ceiling": reward.ceiling}
        config = as_json_data(self.config.to_dict())
        return [
            MemoryRun(self.trace, self.updates, self.evaluations, config, metadata, self.status)
        ]
