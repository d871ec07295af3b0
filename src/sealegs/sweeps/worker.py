"""What a worker does, on this machine or on a cluster's. Call `prepare_process` first."""

import logging
import os
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from threading import Event

import polars as pl

from sealegs.analysis.options import Scoring
from sealegs.analysis.scoring.digest import digest
from sealegs.analysis.traces.runs import find_runs
from sealegs.config.tracking.file_access import start_logging
from sealegs.config.values.live_objects import SCRIPT_MODULES
from sealegs.errors import InputError, RunError, RunStopped, SealegsError, describe_with_place
from sealegs.records.directory import check_replaceable, claimed, clear
from sealegs.redaction import redact
from sealegs.rollouts.lanes import Lane
from sealegs.sweeps.directory import is_held
from sealegs.sweeps.jobs import Check, Clear, Job, Message, Notice, Outcome, Progress, Setup, Train
from sealegs.sweeps.plan import Cell
from sealegs.sweeps.vmapped_training import is_vmappable, train_together
from sealegs.training.hooks import Hook, RunningTrainer
from sealegs.training.inputs.user_code import user_code
from sealegs.training.programs import ProgramCache
from sealegs.training.provenance import code_hashes
from sealegs.training.result import RunResult
from sealegs.training.session.store import saved_in_directory
from sealegs.training.trainer import Trainer

_REPORT_EVERY_SECONDS = 0.2
_NOT_FOUND = (ImportError, AttributeError)
"""What lies behind a factory's misspelt name."""


class Worker:
    """Does one job after another, and keeps the programs that it has compiled."""

    def __init__(self, setup: bytes, tell: Callable[[Message], None], stop: Event) -> None:
        self._setup: bytes | None = setup
        self._tell, self._stop = tell, stop
        self._programs = ProgramCache()
        start_logging()  # before a job's definitions import the user's modules
        warnings.showwarning = lambda message, *_, **__: tell(Notice(redact(str(message))))
        logger = logging.getLogger("sealegs")
        logger.addHandler(_Forwarder(tell))
        logger.propagate = False

    def do(self, packed: bytes) -> None:
        """Do a job, and tell how it ended."""
        self._tell(self._outcome(packed))

    def _outcome(self, job: bytes | Job, lane: Lane | None = None) -> Outcome:
        try:
            self._settle_in()
            outcome = self._do(pickle.loads(job) if isinstance(job, bytes) else job, lane)
        except RunStopped:
            outcome = Outcome("stopped")
        except SealegsError as error:
            outcome = Outcome("refused" if isinstance(error, InputError) else "failed", str(error))
        except (Exception, SystemExit) as error:
            outcome = Outcome("failed", describe_with_place(error))
        return outcome

    def _settle_in(self) -> None:
        if self._setup is not None:
            setup: Setup = pickle.loads(self._setup)
            try:
                os.chdir(setup.working_directory)
            except OSError as error:
                raise InputError(
                    f"a worker cannot enter {setup.working_directory}: {error.strerror}. "
                    "Start the sweep in a directory on storage that every machine shares"
                ) from None
            sys.path += [folder for folder in setup.search_path if folder not in sys.path]
            setup.code.install()
            self._setup, self._code, self._lock_seconds = None, setup.code, setup.lock_seconds

    def _do(self, job: Job, lane: Lane | None) -> Outcome:
        if not isinstance(job, Check):
            self._wait_for_lock(job.cell)
        if self._stop.is_set():
            return Outcome("stopped")
        if isinstance(job, Check):
            return self._check(job)
        if isinstance(job, Clear):
            return _clear(job)
        if job.lane is not None and lane is None:
            return train_together(job, self._outcome)
        result = _finished_result(job) or self._train(job, lane)
        if result.status != "finished":
            return Outcome("stopped", by_hook=not self._stop.is_set())
        outcome = Outcome("finished", result=result)
        with suppress(InputError):  # the report will meet it again, and say so
            if job.digest:
                (run,) = find_runs(result.sources())
                return replace(outcome, digest=digest(run, Scoring()))
        return outcome

    def _wait_for_lock(self, cell: Cell) -> None:
        deadline, paths = time.monotonic() + self._lock_seconds, cell.paths
        while paths and time.monotonic() < deadline and paths.lock.exists() and is_held(paths):
            if self._stop.wait(_REPORT_EVERY_SECONDS):
                return

    def _check(self, job: Check) -> Outcome:
        try:
            with Trainer(job.cell.experiment(), programs=self._programs) as trainer:
                anneals, code = trainer.algorithm.anneals, code_hashes(user_code(trainer.setup))
        except InputError as error:
            # A constructor that raises may do so for one seed only, so its cells get their turn.
            if error.__cause__ is None or isinstance(error.__cause__, _NOT_FOUND):
                raise
            return Outcome("failed", str(error))
        self._code.check_values(trainer.inputs.record())
        for cell in job.cells:
            if cell.paths is None:
                continue
            if job.overwrite:
                check_replaceable(cell.paths)
            elif saved := saved_in_directory(cell.paths):
                config = saved.with_defaults(cell.experiment())
                saved.check_same(config, anneals=anneals)
                allow, is_built = job.allow_code_change, cell.index == job.cell.index
                saved.check_code(code, trainer.inputs, config, allow=allow, same_seed=is_built)
                saved.check_resumable(cell.paths, config)
        return Outcome(
            "finished",
            code=trainer.inputs.record().modules,
            is_vmappable=is_vmappable(job, trainer),
        )

    def _train(self, job: Train, lane: Lane | None) -> RunResult:
        with Trainer(
            job.cell.experiment(),
            paths=job.cell.paths,
            programs=self._programs,
            lane=lane,
            hooks=[_Reporter(self._tell, self._stop, job.cell.index)],
            allow_code_change=job.allow_code_change,
            fresh_world=job.fresh_world,
        ) as trainer:
            _refuse_edited(job, trainer)
            return trainer.train()


def _clear(job: Clear) -> Outcome:
    if (paths := job.cell.paths) is not None:
        with claimed(paths):
            clear(paths)
            paths.summary.unlink(missing_ok=True)
    return Outcome("finished")


def _finished_result(job: Train) -> RunResult | None:
    """A cell that had finished, and has been checked, is reported without being built."""
    paths = job.cell.paths
    if job.code is None or paths is None or not (saved := saved_in_directory(paths)):
        return None
    config = saved.with_defaults(job.cell.experiment())
    if not saved.is_finished(config) or saved.damage(paths):
        return None
    saved.check_same(config, anneals=False)
    return RunResult(config, saved.summary, paths, was_finished=True)


def _refuse_edited(job: Train, trainer: Trainer) -> None:
    """A worker goes on with the modules that it has imported, which another may not have."""
    files = {name: x for name, x in (job.code or {}).items() if not name.startswith(SCRIPT_MODULES)}
    now = trainer.inputs.record().modules
    if edited := [name for name, then in files.items() if now.get(name, then) != then]:
        raise RunError(f"{', '.join(edited)} was edited while the sweep was running")


class _Reporter(Hook):
    def __init__(self, tell: Callable[[Message], None], stop: Event, cell_index: int) -> None:
        self._tell, self._stop, self._cell_index = tell, stop, cell_index

    def on_start(self, trainer: RunningTrainer) -> None:
        self._told_at = time.monotonic()
        self._tell(Progress(trainer.step, self._cell_index))

    def on_steps(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        if self._stop.is_set():
            trainer.stop()
        if time.monotonic() - self._told_at > _REPORT_EVERY_SECONDS:
            self.on_start(trainer)


class _Forwarder(logging.Handler):
    def __init__(self, tell: Callable[[Message], None]) -> None:
        super().__init__(logging.WARNING)
        self._tell = tell

    def emit(self, record: logging.LogRecord) -> None:
        self._tell(Notice(redact(record.getMessage())))
