"""Running a planned sweep: check every variant, train every cell, write the report."""

import logging
import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Literal

from sealegs.checkpoint import StopOnSignal
from sealegs.errors import InputError, RunStopped, suggest
from sealegs.sweeps.backlog import Backlog
from sealegs.sweeps.directory import claimed_sweep, record_failure, write_cells
from sealegs.sweeps.executor import Executor
from sealegs.sweeps.jobs import STOP_SIGNALS, Check, Job, Notice, Outcome, Progress, Setup, Train
from sealegs.sweeps.local import LocalExecutor
from sealegs.sweeps.plan import Cell, Plan, refuse
from sealegs.sweeps.pool import Pool
from sealegs.sweeps.ray_cluster import RayExecutor
from sealegs.sweeps.result import SweepFailed, SweepResult
from sealegs.sweeps.user_code import UserCode

REPORT_NAME = "report.html"

_log = logging.getLogger(__name__)


class Watcher:
    """Follows a sweep. Override what you need."""

    def on_start(self, cells: Sequence[Cell], workers: int) -> None:
        """Every cell has passed its checks."""

    def on_steps(self, cell: Cell, step: int) -> None:
        """A cell has got as far as `step`."""

    def on_end(self, cell: Cell, outcome: Outcome) -> None:
        if outcome.error is not None:
            _log.warning("%s failed: %s", cell.name, outcome.error)

    def close(self) -> None:
        """No cell is running any more."""


def run_sweep(
    plan: Plan,
    *,
    workers: int | None = None,
    executor: Literal["local", "ray"] | Executor = "local",
    ray_address: str | None = None,
    cells: Sequence[str | int] = (),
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
        cells: Run only these, given by name, position or pattern, and write no report.
        report: Write `report.html` in the sweep's directory at the end.
        watcher: Is told of each cell's progress.
        overwrite, allow_code_change, fresh_world: As for `Trainer`, in every cell.
    """
    if workers is not None and (type(workers) is not int or workers < 1):
        raise InputError(f"workers: give a whole number above 0, not {workers!r}")
    chosen = plan.select(cells) if cells else plan.cells
    setup = pickle.dumps(Setup(UserCode.used_by(plan.variants), Path.cwd()))
    permissions = {
        "overwrite": overwrite,
        "allow_code_change": allow_code_change,
        "fresh_world": fresh_world,
    }
    with ExitStack() as whole:
        is_claimed = plan.directory is None or bool(cells)
        if plan.directory is not None and plan.directory.exists() and not is_claimed:
            is_claimed = True
            whole.enter_context(claimed_sweep(plan.directory))
        with ExitStack() as stack:
            place = stack.enter_context(closing(_executor(executor, ray_address)))
            size = min(
                len(chosen), workers or min(map(place.capacity, {x.hardware for x in chosen}))
            )
            signals = stack.enter_context(StopOnSignal(STOP_SIGNALS))
            pool = stack.enter_context(Pool(place, size, chosen[0].hardware, setup, signals))
            watcher = stack.enter_context(closing(watcher or Watcher()))
            foreman = _Foreman(pool, watcher, permissions, place.attempts)
            code = foreman.check(chosen)
            if plan.directory is not None and not signals.requested:
                if not is_claimed:  # only now, so that a refused sweep leaves no directory behind
                    whole.enter_context(claimed_sweep(plan.directory))
                write_cells(plan, plan.directory)
            watcher.on_start(chosen, size)
            ended = foreman.train(chosen, code)
        result = SweepResult(plan, {cell: ended.get(cell, Outcome("stopped")) for cell in chosen})
        if any(outcome.status == "stopped" for outcome in result.outcomes.values()):
            raise RunStopped(_describe_stop(result, signals.signal_name))
        if report and plan.directory is not None and result.runs and not cells:
            result.report = result.write_report(plan.directory / REPORT_NAME)
    if result.failures:
        raise SweepFailed(result)
    return result


class _Foreman:
    """Hands a pool its two rounds of jobs, and deals with how each one ends."""

    def __init__(
        self, pool: Pool, watcher: Watcher, permissions: Mapping[str, bool], attempts: int
    ) -> None:
        self._pool, self._watcher = pool, watcher
        self._permissions, self._attempts = permissions, attempts
        self._noticed: set[str] = set()
        self._begun: set[Cell] = set()

    def check(self, cells: Sequence[Cell]) -> dict[int, Mapping[str, str]]:
        """Refuse the sweep if any variant is at fault. Returns each variant's code hashes."""
        variants = [list(group) for _, group in groupby(cells, lambda cell: cell.variant)]
        backlog = Backlog(Check(group, self._permissions) for group in variants)
        outcomes = {}
        for job, outcome in self._outcomes(backlog):
            backlog.end(job)
            outcomes[job.cell] = outcome
        problems: dict[str, list[str]] = {}
        for cell, outcome in sorted(outcomes.items(), key=lambda item: item[0].index):
            if outcome.status == "refused":
                problems.setdefault(str(outcome.error), []).append(cell.family)
        if problems:
            refuse(problems)
        return {cell.variant: outcome.code for cell, outcome in outcomes.items()}

    def train(
        self, cells: Sequence[Cell], code: Mapping[int, Mapping[str, str]]
    ) -> dict[Cell, Outcome]:
        backlog = Backlog(Train(x, self._permissions, code.get(x.variant, {})) for x in cells)
        outcomes = {}
        for job, outcome in self._outcomes(backlog):
            assert isinstance(job, Train)
            cell = job.cell
            if outcome.status == "killed" and job.attempt < self._attempts:
                _log.warning("%s goes on from its last checkpoint: %s", cell.name, outcome.error)
                # What it has written since an overwrite began is the new run, and is kept.
                kept = {"overwrite": False} if cell in self._begun else {}
                backlog.retry(
                    replace(job, attempt=job.attempt + 1, permissions={**job.permissions, **kept})
                )
                continue
            backlog.end(job)
            if outcome.error is not None:
                record_failure(cell, outcome.error)
            outcomes[cell] = outcome
            self._watcher.on_end(cell, outcome)
        return outcomes

    def _outcomes(self, backlog: Backlog) -> Iterator[tuple[Job, Outcome]]:
        for job, message in self._pool.work(backlog):
            if isinstance(message, Progress):
                self._begun.add(job.cell)
                self._watcher.on_steps(job.cell, message.step)
            elif isinstance(message, Notice):
                if message.text not in self._noticed:
                    self._noticed.add(message.text)
                    _log.warning("%s: %s", job.cell.name, message.text)
            else:
                yield job, message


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


def _describe_stop(result: SweepResult, signal_name: str | None) -> str:
    failed = f" and {len(result.failures):,} failed" if result.failures else ""
    text = (
        f"{signal_name or 'A signal to a worker'} stopped the sweep, with {len(result.runs):,} of "
        f"{len(result.outcomes):,} cells finished{failed}"
    )
    if result.directory is None:
        return f"{text}. It has no output_dir, so nothing is saved"
    return f"{text}. It is saved in {result.directory}, and the same command carries on from there"
