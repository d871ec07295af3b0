"""Running a planned sweep: check every variant, tune, train every cell, write the report."""

import logging
import pickle
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sealegs.checkpoint.signals import STOP_SIGNALS, StopOnSignal
from sealegs.errors import InputError, RunError, RunStopped, suggest
from sealegs.records.layout import SEARCH_NAME
from sealegs.records.reading import read_json
from sealegs.sweeps.dask_cluster import DaskExecutor
from sealegs.sweeps.directory import claimed_sweep, write_cells
from sealegs.sweeps.executor import Executor
from sealegs.sweeps.foreman import Watcher
from sealegs.sweeps.job_queue import sources
from sealegs.sweeps.jobs import Outcome, Setup
from sealegs.sweeps.local import LocalExecutor
from sealegs.sweeps.plan import Cell, Plan
from sealegs.sweeps.pool import Pool
from sealegs.sweeps.progress import ProgressBars
from sealegs.sweeps.result import SweepFailed, SweepResult
from sealegs.sweeps.scheduler import Scheduler
from sealegs.sweeps.search import Search
from sealegs.sweeps.user_code import UserCode
from sealegs.sweeps.vmapping import Vmapping

if TYPE_CHECKING:
    from distributed import Client

REPORT_NAME = "report.html"

_log = logging.getLogger(__name__)


def run_sweep(
    plan: Plan,
    *,
    workers: int | None = None,
    executor: "Literal['local', 'dask'] | Client | Executor" = "local",
    scheduler: "str | Client | None" = None,
    cells: Sequence[str | int] | str | int | None = None,
    report: bool = True,
    progress: bool = True,
    watcher: Watcher | None = None,
    overwrite: bool = False,
    allow_code_change: bool = False,
    fresh_world: bool = False,
) -> SweepResult:
    """Finish the search, if there is one. Then skip, resume or start each cell.

    Raises `InputError` before any cell runs, `RunStopped` if a signal ends the sweep, and
    `SweepFailed` at the end if any cell failed.

    Args:
        plan: From `plan_sweep`.
        workers: How many cells run at once. By default, as many as the cores allow.
        executor: Where the workers run. A Dask `Client` stands for its cluster.
        scheduler: The address of the `dask` executor's scheduler.
        cells: Run only these, given by name, position, family or pattern, and write no report.
        report: Write `report.html` in the sweep's directory at the end.
        progress: Show progress bars or, in a log, a line for each cell.
        watcher: Is told of each cell's progress, in their place.
        overwrite, allow_code_change, fresh_world: As for `Trainer`, in every cell.
    """
    if workers is not None and (type(workers) is not int or workers < 1):
        raise InputError(f"workers: give a whole number above 0, not {workers!r}")
    chosen = plan.cells if cells is None else plan.select(cells)
    if not chosen:
        raise InputError("cells: the list is empty. Leave it out to run them all")
    directory = plan.directory
    report = report and cells is None and directory is not None
    command = "the same command" + " without --overwrite" * overwrite
    _wait_for_sources(plan, chosen)
    search = plan.sweep.search and Search(plan, chosen, overwrite=overwrite)
    watcher = watcher or (ProgressBars() if progress else Watcher())
    code = UserCode.used_by(plan.variants, plan.sweep.search and plan.sweep.search.to_dict())
    search_path = [str(Path(folder).absolute()) for folder in sys.path]
    with ExitStack() as whole:
        # A new directory is claimed after the checks, so that a refused sweep leaves none behind.
        is_new = directory is not None and not directory.exists()
        if directory is not None and cells is None and not is_new:
            whole.enter_context(claimed_sweep(directory))
        with ExitStack() as stack:
            place = stack.enter_context(closing(_executor(executor, scheduler)))
            room = workers or min(map(place.capacity, {cell.hardware for cell in chosen}))
            size = min(room, max(len(chosen), search.cells_per_round if search else 0))
            setup = pickle.dumps(Setup(code, Path.cwd(), search_path, place.lock_seconds))
            signals = stack.enter_context(StopOnSignal(STOP_SIGNALS))
            pool = stack.enter_context(Pool(place, size, chosen[0].hardware, setup, signals))
            vmapping = Vmapping(plan.cells, plan.sweep.vmap_seeds)
            runner = _Runner(
                pool,
                watcher,
                place.attempts,
                vmapping,
                signals,
                command,
                allow_code_change,
                fresh_world,
            )
            # Until the search has chosen their settings, cells cannot be compared with their runs.
            unplaced = search and not overwrite
            checked = runner.check(
                [replace(cell, paths=None) for cell in chosen] if unplaced else chosen,
                overwrite=overwrite,
            )
            if search:
                search.check(runner)
            if directory is not None and not signals.requested:
                if cells is None and is_new:
                    whole.enter_context(claimed_sweep(directory))
                write_cells(plan, directory)
            if overwrite:
                checked.clear()
                if directory is not None:
                    _remove_report(directory / REPORT_NAME)
                    if search or cells is None:
                        _remove_search_summary(directory / SEARCH_NAME)
            if signals.requested:
                raise RunStopped(f"{signals.signal_name} stopped the sweep before any cell began")
            if search:
                plan = search.run(runner)
                chosen = [plan.cells[cell.index] for cell in chosen]
                checked = runner.check(chosen)
                if directory is not None:
                    search.write_summary(directory)
            ended = runner.train(checked, digest=report, last=True)
        result = SweepResult(plan, {cell: ended.get(cell, Outcome("stopped")) for cell in chosen})
        result.search = search.summary() if search else None
        if any(outcome.status == "stopped" for outcome in result.outcomes.values()):
            raise RunStopped(_describe_stop(result, signals.signal_name, command))
        if report and directory is not None and result.runs:
            _write_report(result, directory / REPORT_NAME)
    if result.failures:
        raise SweepFailed(result, command)
    return result


@dataclass
class _Runner:
    """Checks and trains one set of cells after another, on the same workers."""

    pool: Pool
    watcher: Watcher
    attempts: int
    vmapping: Vmapping
    signals: StopOnSignal
    command: str
    allow_code_change: bool
    fresh_world: bool

    def check(self, cells: Sequence[Cell], *, overwrite: bool = False) -> Scheduler:
        scheduler = Scheduler(self.pool, self.watcher, cells, self.attempts, self.vmapping)
        scheduler.check(overwrite=overwrite, allow_code_change=self.allow_code_change)
        return scheduler

    def train(self, scheduler: Scheduler, *, digest: bool, last: bool) -> dict[Cell, Outcome]:
        permissions = {"allow_code_change": self.allow_code_change, "fresh_world": self.fresh_world}
        with closing(self.watcher):
            return scheduler.train(digest=digest, last=last, **permissions)

    def check_trials(self, cells: Sequence[Cell]) -> None:
        self._for_trials(cells).check(overwrite=False, allow_code_change=self.allow_code_change)

    def train_trials(
        self, cells: Sequence[Cell], trials: range, total: int
    ) -> Mapping[Cell, Outcome]:
        self.watcher.on_trials(trials, total)
        ended = self.train(self._for_trials(cells), digest=True, last=False)
        if len(ended) < len(cells) or any(x.status == "stopped" for x in ended.values()):
            saved = f"It is saved, and {self.command} carries on from there"
            raise RunStopped(
                f"{self.signals.signal_name or 'A signal to a worker'} stopped the search, with "
                f"{trials.start} of {total} trials ended. "
                + (saved if cells[0].paths else "It has no output_dir, so nothing is saved")
            )
        return ended

    def _for_trials(self, cells: Sequence[Cell]) -> Scheduler:
        """Trials are no cells of the plan, and have too few seeds to be worth vmapping."""
        return Scheduler(self.pool, self.watcher, cells, self.attempts, Vmapping(cells, 1))


def _wait_for_sources(plan: Plan, chosen: Sequence[Cell]) -> None:
    """A job of an array may begin before the job of the cell that it starts from has finished."""
    own = set(chosen)
    for cell, starts in sources(plan.cells).items():
        if cell not in own or (cell.paths and cell.paths.config.exists()):
            continue
        for source in (x for x in starts if x not in own and x.paths):
            assert source.paths is not None
            status = read_json(source.paths.summary).get("status")
            if status not in ("finished", "failed"):
                raise RunStopped(
                    f"{cell.name} starts from {source.name}, which has not finished. When it has, "
                    "the same command carries on"
                )


def _remove_search_summary(path: Path) -> None:
    """It describes the settings of runs that are gone."""
    if {"objective", "trials", "families"} <= read_json(path).keys():
        path.unlink()


def _remove_report(path: Path) -> None:
    """Its numbers are those of runs that are gone."""
    from sealegs.analysis.reporting.report_files import remove_report

    remove_report(path)


def _write_report(result: SweepResult, path: Path) -> None:
    try:
        result.report = result.write_report(path)
    except InputError as error:
        if not result.failures:
            raise RunError(
                f"every cell is finished and saved, but there is no report: {error}"
            ) from None
        _log.warning("There is no report: %s", error)


def _executor(choice: "str | Client | Executor", scheduler: "str | Client | None") -> Executor:
    if choice == "dask":
        return DaskExecutor(scheduler)
    if scheduler is not None:
        raise InputError("a scheduler's address needs the dask executor: add --executor dask")
    if isinstance(choice, Executor):
        return choice
    if not isinstance(choice, str):
        return DaskExecutor(choice)
    if choice != "local":
        raise InputError(f"unknown executor {choice!r}. {suggest(choice, ['local', 'dask'])}")
    return LocalExecutor()


def _describe_stop(result: SweepResult, signal_name: str | None, command: str) -> str:
    failed = f" and {len(result.failures):,} failed" if result.failures else ""
    text = (
        f"{signal_name or 'A signal to a worker'} stopped the sweep, with {len(result.runs):,} of "
        f"{len(result.outcomes):,} cells finished{failed}"
    )
    if result.directory is None:
        return f"{text}. It has no output_dir, so nothing is saved"
    return f"{text}. It is saved in {result.directory}, and {command} carries on from there"
