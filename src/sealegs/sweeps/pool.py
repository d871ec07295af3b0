"""Keeping long-lived workers busy, and replacing those that are lost."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

from sealegs.checkpoint import StopOnSignal
from sealegs.sweeps.backlog import Backlog
from sealegs.sweeps.executor import Executor, Link
from sealegs.sweeps.jobs import Job, Message, Outcome
from sealegs.sweeps.plan import Hardware

_LOOK_EVERY_SECONDS = 0.1
"""How long a signal may go unnoticed."""


@dataclass
class _Seat:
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
        self._seats = [_Seat(None, hardware) for _ in range(size)]
        self._is_stopping = False

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            undo.push(self)
            for seat in self._seats:
                seat.link = self._executor.start(seat.hardware, self._setup)
            undo.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        _dismiss(self._seats, kill=failure is KeyboardInterrupt)

    def __len__(self) -> int:
        return len(self._seats)

    def work(self, backlog: Backlog, *, last: bool = False) -> Iterator[tuple[Job, Message]]:
        """What the workers say of each job, until none is left or a signal has stopped them all.

        On an `Outcome` the caller must end the job in `backlog`, or have it retried. In the `last`
        round, a worker with nothing left to do gives back its memory and its cores.
        """
        while True:
            if not self._signals.requested:
                self._hand_out(backlog)
            busy = [(x, x.link, x.job) for x in self._seats if x.link and x.job]
            if not busy and (self._signals.requested or not backlog):
                return
            if self._signals.requested and not self._is_stopping:
                self._is_stopping = True
                for _, link, _ in busy:
                    link.stop()
            if last and not backlog:
                _dismiss(seat for seat in self._seats if seat.job is None)
            self._executor.wait([link for _, link, _ in busy], _LOOK_EVERY_SECONDS)
            for seat, link, job in busy:
                for message in link.receive():
                    if isinstance(message, Outcome):
                        seat.job = None
                        if message.status in ("stopped", "killed"):
                            _dismiss([seat])
                    yield job, message

    def _hand_out(self, backlog: Backlog) -> None:
        for seat in self._seats:
            if seat.job is not None or not backlog:
                continue
            seat.link = seat.link or self._executor.start(seat.hardware, self._setup)
            if seat.link.is_ready() and (job := backlog.take(seat.variant)):
                if seat.hardware != job.cell.hardware:
                    _dismiss([seat])
                    seat.link = self._executor.start(job.cell.hardware, self._setup)
                seat.job, seat.variant, seat.hardware = job, job.cell.variant, job.cell.hardware
                seat.link.send(pickle.dumps(job))


def _dismiss(seats: Iterable[_Seat], *, kill: bool = False) -> None:
    """All are told to stop before any is waited for."""
    with ExitStack() as closing:
        for seat in seats:
            link, seat.link = seat.link, None
            if link is not None:
                closing.callback(link.close, kill=kill)
                link.stop()
