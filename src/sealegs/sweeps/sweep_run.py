"""Running a planned sweep: check every variant, train every cell, write the report."""

import logging
import pickle
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Literal

from sealegs.checkpoint.signals import STOP_SIGNALS, StopOnSignal
from sealegs.errors import InputError, RunError, RunStopped, suggest
from sealegs.sweeps.directory import claimed_sweep, write_cells
from sealegs.sweeps.executor import Executor
from sealegs.sweeps.foreman import Watcher
from sealegs.sweeps.jobs import Outcome, Setup
from sealegs.sweeps.local import LocalExecutor
from sealegs.sweeps.plan import Plan
from sealegs.sweeps.pool import Pool
from sealegs.sweeps.ray_cluster import RayExecutor
from sealegs.sweeps.result import SweepFailed, SweepResult
from sealegs.sweeps.scheduler import Scheduler
from sealegs.sweeps.user_code import UserCode
from sealegs.sweeps.vmapping import Vmapping

REPORT_NAME = "report.html"

_log = logging.getLogger(__name__)


def run_sweep(
    plan: Plan,
    *,
    workers: int | None = None,
    executor: Literal["local", "ray"] | Executor = "local",
    ray_address: str | None = None,
    cells: Sequence[str | int] | str | int | None = None,
    report: bool = True,
    watcher: Watcher | None = None,
    overwrite: bool = False,
    allow_code_change: bool = False,
    fresh_world: bool = False,
) -> SweepResult:
    """Skip, resume or start each cell.

    Raises `InputError` before any cell runs, `RunStopped` if a signal ends the sweep, and
    `SweepFailed` at the end if any cell failed.

    Args:
        plan: From `plan_sweep`.
        workers: How many cells run at once. By default, as many as the cores allow.
        executor: Where the workers run.
        ray_address: The cluster of the `ray` executor.
        cells: Run only these, given by name, position, family or pattern, and write no report.
        report: Write `report.html` in the sweep's directory at the end.
        watcher: Is told of each cell's progress.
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
    search_path = [str(Path(folder).absolute()) for folder in sys.path]
    setup = pickle.dumps(Setup(UserCode.used_by(plan.variants), Path.cwd(), search_path))
    with ExitStack() as whole:
        # A new directory is claimed after the checks, so that a refused sweep leaves none behind.
        is_new = directory is not None and not directory.exists()
        if directory is not None and cells is None and not is_new:
            whole.enter_context(claimed_sweep(directory))
        with ExitStack() as stack:
            place = stack.enter_context(closing(_executor(executor, ray_address)))
            room = workers or min(map(place.capacity, {cell.hardware for cell in chosen}))
            signals = stack.enter_context(StopOnSignal(STOP_SIGNALS))
            pool = Pool(place, min(len(chosen), room), chosen[0].hardware, setup, signals)
            stack.enter_context(pool)
            watcher = stack.enter_context(closing(watcher or Watcher()))
            scheduler = Scheduler(
                pool, watcher, chosen, place.attempts, Vmapping(plan.cells, plan.vmap_seeds)
            )
            scheduler.check(overwrite=overwrite, allow_code_change=allow_code_change)
            if directory is not None and not signals.requested:
                if cells is None and is_new:
                    whole.enter_context(claimed_sweep(directory))
                write_cells(plan, directory)
            if overwrite:
                scheduler.clear()
                if directory is not None:
                    _remove_report(directory / REPORT_NAME)
            if signals.requested:
                raise RunStopped(f"{signals.signal_name} stopped the sweep before any cell began")
            ended = scheduler.train(
                digest=report, allow_code_change=allow_code_change, fresh_world=fresh_world
            )
        result = SweepResult(plan, {cell: ended.get(cell, Outcome("stopped")) for cell in chosen})
        if any(outcome.status == "stopped" for outcome in result.outcomes.values()):
            raise RunStopped(_describe_stop(result, signals.signal_name, command))
        if report and directory is not None and result.runs:
            _write_report(result, directory / REPORT_NAME)
    if result.failures:
        raise SweepFailed(result, command)
    return result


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


def _executor(choice: str | Executor, ray_address: str | None) -> Executor:
    if choice == "ray":
        return RayExecutor(ray_address)
    if ray_address is not None:
        raise InputError("a Ray address needs the ray executor: add --executor ray")
    if isinstance(choice, Executor):
        return choice
    if choice != "local":
        raise InputError(f"unknown executor {choice!r}. {suggest(choice, ['local', 'ray'])}")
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
