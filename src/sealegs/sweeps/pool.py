"""Keeping long-lived workers busy, and replacing those that are lost."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

from sealegs.checkpoint import StopOnSignal
from sealegs.sweeps.executor import Executor, Link
from sealegs.sweeps.job_queue import JobQueue
from sealegs.sweeps.jobs import Job, Message, Outcome
from sealegs.sweeps.plan import Hardware

_LOOK_EVERY_SECONDS = 0.1
"""How long a signal may go unnoticed."""


@dataclass
class WorkerSlot:
    """A place for one worker at a time."""

    link: Link | None
    hardware: Hardware
    job: Job | None = None
    variant: int | None = None


class Pool:
    """`size` workers, which all start at once. Leaving the context leaves none behind."""

    def __init__(
        self, executor: Executor, size: int, hardware: Hardware, setup: bytes, signals: StopOnSignal
    ) -> None:
        self._executor, self._setup, self._signals = executor, setup, signals
        self._slots = [WorkerSlot(None, hardware) for _ in range(size)]
        self._is_stopping = False

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            undo.push(self)
            for slot in self._slots:
                slot.link = self._executor.start(slot.hardware, self._setup)
            undo.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        _dismiss(self._slots, kill=failure is KeyboardInterrupt)

    def __len__(self) -> int:
        """The workers that have a machine."""
        return sum(slot.link is None or slot.link.is_ready() for slot in self._slots)

    def work(self, queue: JobQueue, *, last: bool = False) -> Iterator[tuple[Job, Message]]:
        """What the workers say of each job, until none is left or a signal has stopped them all.

        On an `Outcome` the caller must end the job in `queue`, or have it retried. In the `last`
        round, a worker with nothing left to do gives back its memory and its cores.
        """
        while True:
            if not self._signals.requested:
                self._hand_out(queue)
            busy = [(x, x.link, x.job) for x in self._slots if x.link and x.job]
            if not busy and (self._signals.requested or not queue):
                return
            if self._signals.requested and not self._is_stopping:
                self._is_stopping = True
                for _, link, _ in busy:
                    link.stop()
            if last and not queue:
                _dismiss(slot for slot in self._slots if slot.job is None)
            self._executor.wait([link for _, link, _ in busy], _LOOK_EVERY_SECONDS)
            for slot, link, job in busy:
                for message in link.receive():
                    if isinstance(message, Outcome):
                        slot.job = None
                        if message.status in ("stopped", "killed"):
                            _dismiss([slot])
                    yield job, message

    def _hand_out(self, queue: JobQueue) -> None:
        for slot in self._slots:
            if slot.job is not None or not queue:
                continue
            slot.link = slot.link or self._executor.start(slot.hardware, self._setup)
            if slot.link.is_ready() and (job := queue.take(slot.variant)):
                if slot.hardware != job.cell.hardware:
                    _dismiss([slot])
                    slot.link = self._executor.start(job.cell.hardware, self._setup)
                slot.job, slot.variant, slot.hardware = job, job.cell.variant, job.cell.hardware
                slot.link.send(pickle.dumps(job))


def _dismiss(slots: Iterable[WorkerSlot], *, kill: bool = False) -> None:
    """All are told to stop before any is waited for."""
    with ExitStack() as closing:
        for slot in slots:
            link, slot.link = slot.link, None
            if link is not None:
                closing.callback(link.close, kill=kill)
                link.stop()
