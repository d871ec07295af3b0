"""What a run hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from sealegs.records.layout import RunPaths
from sealegs.records.reading import read_rows, read_trace
from sealegs.training.compiling import CompiledExperiment


@dataclass(frozen=True)
class RunResult:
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
