"""What a worker does, on this machine or on a cluster's. Call `prepare_process` first."""

import logging
import os
import pickle
import time
import warnings
from collections.abc import Callable
from contextlib import closing
from threading import Event

import polars as pl

from sealegs.errors import InputError, RunError, RunStopped, SealegsError, describe_with_place
from sealegs.sweeps.jobs import Check, Job, Message, Notice, Outcome, Progress, Setup, Train
from sealegs.training.compiling import CompiledExperiment
from sealegs.training.hooks import Hook
from sealegs.training.programs import ProgramCache, user_code
from sealegs.training.provenance import code_hashes
from sealegs.training.stage import Stage
from sealegs.training.store import saved_in_directory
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
        warnings.showwarning = lambda message, *_, **__: tell(Notice(str(message)))
        logger = logging.getLogger("sealegs")
        logger.addHandler(_Forwarder(tell))
        logger.propagate = False

    def do(self, packed: bytes) -> None:
        """Do a job, and tell how it ended."""
        try:
            self._settle_in()
            job: Job = pickle.loads(packed)
            outcome = self._check(job) if isinstance(job, Check) else self._train(job)
        except RunStopped:
            outcome = Outcome("stopped")
        except SealegsError as error:
            outcome = Outcome("refused" if isinstance(error, InputError) else "failed", str(error))
        except (Exception, SystemExit) as error:
            outcome = Outcome("failed", describe_with_place(error))
        self._tell(outcome)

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
            setup.code.install()
            self._setup = None

    def _check(self, job: Check) -> Outcome:
        config: CompiledExperiment = pickle.loads(job.cell.packed)
        try:
            with config.source.locating(), closing(Stage(config)) as stage:
                anneals, code = stage.backend().anneals, code_hashes(user_code(stage))
        except InputError as error:
            # A constructor that raises may do so for one seed only, so its cells get their turn.
            if error.__cause__ is None or isinstance(error.__cause__, _NOT_FOUND):
                raise
            return Outcome("failed", str(error))
        for cell in () if job.permissions.get("overwrite") else job.cells:
            if saved := cell.paths and saved_in_directory(cell.paths):
                config = pickle.loads(cell.packed)
                saved.check_same(config, anneals=anneals)
                saved.check_code(code, config, allow=bool(job.permissions.get("allow_code_change")))
        return Outcome("finished", code=code)

    def _train(self, job: Train) -> Outcome:
        if self._stop.is_set():
            return Outcome("stopped")
        with Trainer(
            pickle.loads(job.cell.packed),
            paths=job.cell.paths,
            programs=self._programs,
            hooks=[_Reporter(self._tell, self._stop)],
            **job.permissions,  # type: ignore[arg-type]
        ) as trainer:
            _refuse_edited(job, trainer.stage)
            result = trainer.train()
        return (
            Outcome("finished", result=result)
            if result.status == "finished"
            else Outcome("stopped")
        )


def _refuse_edited(job: Train, stage: Stage) -> None:
    """A run records the hash of a module's file, but a worker goes on with what it imported."""
    files = {name: x for name, x in job.code.items() if not name.startswith("__main__.")}
    now = code_hashes(user_code(stage)) if files else {}
    if edited := [name for name, digest in files.items() if now.get(name, digest) != digest]:
        raise RunError(f"{', '.join(edited)} was edited while the sweep was running")


class _Reporter(Hook):
    def __init__(self, tell: Callable[[Message], None], stop: Event) -> None:
        self._tell, self._stop = tell, stop

    def on_start(self, trainer: Trainer) -> None:
        self._told_at = time.monotonic()
        self._tell(Progress(trainer.step))

    def on_steps(self, trainer: Trainer, rows: pl.DataFrame) -> None:
        if self._stop.is_set():
            trainer.stop()
        if time.monotonic() - self._told_at > _REPORT_EVERY_SECONDS:
            self.on_start(trainer)


class _Forwarder(logging.Handler):
    def __init__(self, tell: Callable[[Message], None]) -> None:
        super().__init__(logging.WARNING)
        self._tell = tell

    def emit(self, record: logging.LogRecord) -> None:
        self._tell(Notice(record.getMessage()))
