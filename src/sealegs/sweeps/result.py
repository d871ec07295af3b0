"""What a sweep hands back."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from sealegs.errors import RunError
from sealegs.phrases import first_lines, listed
from sealegs.records.layout import RunPaths
from sealegs.records.reading import read_json
from sealegs.sweeps.jobs import Outcome
from sealegs.sweeps.plan import Cell, Plan
from sealegs.training.result import RunResult, Scored

if TYPE_CHECKING:
    from sealegs.analysis import Study
    from sealegs.analysis.traces.runs import Source

_log = logging.getLogger(__name__)


@dataclass(repr=False)
class SweepResult(Scored):
    """The cells that were run, and the comparison of their families."""

    plan: Plan
    outcomes: Mapping[Cell, Outcome]
    report: Path | None = None
    """The report that the sweep wrote at its end."""
    search: Mapping[str, Any] | None = None
    """What `search.json` holds: the budget, and each tuned family's best settings."""

    @property
    def directory(self) -> Path | None:
        return self.plan.directory

    @property
    def runs(self) -> dict[str, RunResult]:
        """Each finished cell's own result, by name."""
        return {cell.name: x.result for cell, x in self.outcomes.items() if x.result is not None}

    @property
    def failures(self) -> dict[str, str]:
        """Why each failed cell did, by name."""
        return {cell.name: x.error for cell, x in self.outcomes.items() if x.error is not None}

    @cached_property
    def cells(self) -> pl.DataFrame:
        """A row per cell: what it is, and how it ended."""
        rows = [
            {
                "name": cell.name,
                "family": cell.family,
                "task": cell.task,
                "seed": cell.seed,
                "status": outcome.status if outcome.error is None else "failed",
                "was_finished": outcome.result is not None and outcome.result.was_finished,
                "error": outcome.error,
            }
            for cell, outcome in self.outcomes.items()
        ]
        return pl.DataFrame(rows, schema_overrides={"task": pl.String, "error": pl.String})

    @cached_property
    def study(self) -> "Study":
        """It, scored with the default options, from what the workers have read of its traces."""
        from sealegs.analysis.options import Scoring
        from sealegs.analysis.study import score_study
        from sealegs.analysis.traces.runs import find_runs

        ready = {c.paths.trace: x.digest for c, x in self.outcomes.items() if c.paths and x.digest}
        return score_study(find_runs(self.sources()), Scoring(), ready)

    @property
    def updates(self) -> pl.DataFrame:
        """A row per update of each cell's learner."""
        return self.study.updates

    @property
    def evaluations(self) -> pl.DataFrame:
        """A row per frozen-policy score of each cell."""
        return self.study.evaluations

    def sources(self) -> list["Source"]:
        """This sweep's cells: neither what else the directory holds, nor what they once were."""
        own: list[Source] = []
        for cell, outcome in self.outcomes.items():
            if outcome.result is not None:
                own += outcome.result.sources()
            elif (
                cell.paths and read_json(cell.paths.summary).get("status", "finished") != "finished"
            ):
                own.append(cell.paths.directory)
        if self.directory is None or len(own) < len(self.plan.cells):
            return own
        folders = {cell.paths.directory for cell in self.plan.cells if cell.paths}
        others = [
            x.name
            for x in sorted(self.directory.iterdir())
            if x not in folders and x.is_dir() and RunPaths.in_directory(x).summary.exists()
        ]
        if others:
            _log.warning(
                "%s also holds runs that are no cells of this sweep, which `aggregate` and "
                "`report` would score with it: %s",
                self.directory,
                listed(others),
            )
            return own
        return [self.directory]  # whose sweep.json says what even a cell with no rows was to be

    def __repr__(self) -> str:
        place = f", in {self.directory}" if self.directory else ""
        return f"<SweepResult: {len(self.runs)} of {len(self.outcomes)} cells finished{place}>"


class SweepFailed(RunError):
    """Some cells failed. `result` holds the others."""

    def __init__(self, result: SweepResult, command: str) -> None:
        super().__init__(result, command)
        self.result, self._command = result, command

    def __str__(self) -> str:
        failures, causes = self.result.failures, dict[str, list[str]]()
        for name, error in failures.items():
            causes.setdefault(error, []).append(name)
        lines = [f"{listed(names)}: {error}" for error, names in causes.items()]
        again = f". To try them again, run {self._command}" if self.result.directory else ""
        count = f"{len(failures):,} of {len(self.result.outcomes):,} cells failed{again}:"
        return "\n  ".join([count, *first_lines(lines)])
