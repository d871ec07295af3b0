"""Workers on a Dask cluster that the user names. Each is held by one long-lived task."""

import logging
import pickle
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from sealegs.errors import InputError, RunError, describe
from sealegs.extras import require
from sealegs.sweeps.dask_relay import DISCONNECTED, LEFT, version
from sealegs.sweeps.executor import Executor, Link
from sealegs.sweeps.jobs import Message, Outcome
from sealegs.sweeps.local import GRACE_SECONDS
from sealegs.sweeps.plan import Hardware

_log = logging.getLogger(__name__)

_CONNECT_SECONDS = 5
_LOOK_EVERY_SECONDS = 0.5
"""How soon a Dask worker that joins or leaves is noticed."""
_MAX_WORKERS = 2000


class DaskExecutor(Executor):
    """Uses a `Client` and leaves it open, or connects to a scheduler's address."""

    attempts = 4
    lock_seconds = 120  # NFS keeps a lost machine's locks for 90 s by default

    def __init__(self, scheduler: Any) -> None:
        self._dask = require("distributed", extra="dask")
        self._owns_client = not isinstance(scheduler, self._dask.Client)
        self._client = self._connect(scheduler) if self._owns_client else scheduler
        if self._client.status != "running" or self._client.asynchronous:
            raise InputError("give a Dask Client that is open, and not asynchronous")
        self._name = f"sealegs-{uuid.uuid4().hex}"
        self._outbox = self._dask.Queue(self._name, self._client)
        self._received: SimpleQueue[Any] = SimpleQueue()
        self._links: dict[_Relayed, None] = {}
        """Those that are open, oldest first."""
        self._placed: dict[str, _Relayed] = {}
        """Those that have a Dask worker, by the name of their task."""
        self._requests: list[Any] = []
        self._looked_at, self._is_lost, self._was_empty = 0.0, False, False
        Thread(target=self._listen, daemon=True).start()

    def capacity(self, hardware: Hardware) -> int:
        """A cluster may grow, so workers beyond its present size wait for a place."""
        return _MAX_WORKERS

    def start(self, hardware: Hardware, setup: bytes) -> Link:
        self._links[link := _Relayed(self, hardware, setup)] = None
        self._looked_at = 0.0
        return link

    def wait(self, links: Sequence[Link], seconds: float) -> None:
        self._take_news(seconds, place=True)

    def close(self) -> None:
        self._requests = []
        if not self._is_lost:
            with suppress(*DISCONNECTED):
                self._outbox.put(None)
                self._outbox.close()
        if self._owns_client:
            self._client.close()

    def send(self, inbox: Any, message: bytes) -> None:
        if not self._is_lost:
            with suppress(*DISCONNECTED):  # the next `wait` reports it
                inbox.put(message)

    def release(self, link: "_Relayed", *, kill: bool) -> None:
        """Wait for a worker that was told to stop, and then cancel its task."""
        del self._links[link]
        deadline = time.monotonic() + GRACE_SECONDS
        with suppress(RunError, InputError):
            while link.is_started and not (kill or self._is_lost) and time.monotonic() < deadline:
                self._take_news(_LOOK_EVERY_SECONDS, place=False)
        self._unplace(link)

    def _connect(self, address: Any) -> Any:
        if not isinstance(address, str) or not address.strip():  # Dask would start a cluster
            raise InputError(
                "the dask executor joins a cluster, and starts none: give its address with "
                "--scheduler, or pass a Client from Python. On one machine, use the local executor"
            )
        try:
            return self._dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (*DISCONNECTED, ValueError, TypeError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {address}: {describe(error)}. Give the address "
                "that `dask scheduler` printed, such as tcp://HOST:8786"
            ) from None

    def _listen(self) -> None:
        with suppress(Exception):  # the next `wait` reports a lost scheduler
            while (news := self._outbox.get()) is not None:
                self._received.put(news)

    def _take_news(self, seconds: float, *, place: bool) -> None:
        if time.monotonic() - self._looked_at >= _LOOK_EVERY_SECONDS:
            try:
                self._look(place=place)
            except DISCONNECTED as error:
                self._is_lost = True
                raise RunError(
                    f"the Dask scheduler was lost: {describe(error)}. The cells keep their "
                    "checkpoints, and the same command carries on from there"
                ) from None
        with suppress(Empty):
            while True:
                name, messages, death = self._received.get(timeout=seconds)
                seconds = 0
                if link := self._placed.get(name):
                    link.take(messages)
                    if death is not None:
                        self._lose(link, death)

    def _look(self, *, place: bool) -> None:
        """Follow the cluster as its workers join and leave."""
        if self._client.status != "running":
            raise ConnectionError("its connection has closed")
        free = Counter[str](self._client.nthreads())
        whole, self._looked_at = free.copy(), time.monotonic()
        for link in list(self._placed.values()):
            if link.address is None or link.address not in whole:
                self._lose(link, LEFT)
            elif link.task.status == "error" and not link.is_started:
                problem = describe(link.task.exception())
                raise InputError(f"the Dask worker {link.address} cannot run cells: {problem}")
            else:
                free[link.address] -= link.threads(whole[link.address])
        if not place:
            return
        if not whole and not self._was_empty:
            _log.warning("The Dask cluster has no workers. Waiting for one to join.")
        self._was_empty = not whole
        waiting = [link for link in self._links if link.address is None]
        for link in sorted(waiting, key=lambda link: link.job is None):
            address, room = max(free.items(), key=lambda pair: pair[1], default=("", 0))
            # One that has a job must not wait for threads which idle workers hold.
            if room < 1 or (link.job is None and room < link.threads(whole[address])):
                break
            free[address] -= link.threads(whole[address])
            self._place(link, address)
        self._ask_for(min(len(self._links) - len(self._placed), max(1, whole.total())))

    def _ask_for(self, count: int) -> None:
        """Keep some empty tasks in line, which is what makes an adaptive cluster grow."""
        self._requests = [task for task in self._requests if not task.done()][:count]
        for _ in range(count - len(self._requests)):
            self._requests.append(self._client.submit(int, key=f"request-{uuid.uuid4().hex}"))

    def _place(self, link: "_Relayed", address: str) -> None:
        def task(*arguments: Any) -> None:  # sent by value, so the scheduler needs no Sealegs
            from sealegs.sweeps.dask_relay import relay

            relay(*arguments)

        name = f"sealegs-{uuid.uuid4().hex}"
        arguments = name, self._name, *link.hardware, link.setup, version()
        link.address, link.inbox = address, self._dask.Queue(name, self._client)
        link.task = self._client.submit(task, *arguments, key=name, workers=[address])
        self._placed[name] = link
        if link.job is not None:
            link.inbox.put(link.job)

    def _lose(self, link: "_Relayed", cause: str) -> None:
        if link.job is not None:
            link.end(Outcome("killed", cause))
        self._unplace(link)

    def _unplace(self, link: "_Relayed") -> None:
        """Dask cancels a task that nothing refers to."""
        if link.address is not None:
            del self._placed[link.inbox.name]
            link.inbox.close()
        link.address = link.inbox = link.task = None
        link.is_started = False


class _Relayed(Link):
    """If its Dask worker leaves while it has no job, it waits for another."""

    def __init__(self, executor: DaskExecutor, hardware: Hardware, setup: bytes) -> None:
        self._executor, self.hardware, self.setup = executor, hardware, setup
        self.address: str | None = None
        self.inbox: Any = None
        self.task: Any = None
        self.job: bytes | None = None
        self.is_started = self._is_stopping = False
        self._messages: list[Message] = []

    def threads(self, of_worker: int) -> int:
        """How many of a Dask worker's threads it takes."""
        return of_worker if self.hardware.device == "gpu" else min(of_worker, self.hardware.threads)

    def is_ready(self) -> bool:
        return self.is_started

    def send(self, job: bytes) -> None:
        self.job = job
        if self.inbox is not None:
            self._executor.send(self.inbox, job)

    def take(self, messages: Sequence[bytes]) -> None:
        self.is_started = True
        for message in map(pickle.loads, messages):
            if isinstance(message, Outcome):
                self.end(message)
            else:
                self._messages.append(message)

    def end(self, outcome: Outcome) -> None:
        if self._is_stopping and outcome.status == "killed":
            outcome = Outcome("stopped")
        elif outcome.status == "stopped" and not (self._is_stopping or outcome.by_hook):
            outcome = Outcome("killed", "a signal stopped its worker, as at a job's time limit")
        self._messages.append(outcome)
        self.job = None

    def receive(self) -> list[Message]:
        messages, self._messages = self._messages, []
        return messages

    def stop(self) -> None:
        self._is_stopping = True
        if self.inbox is not None:
            self._executor.send(self.inbox, b"")
        if self.job is not None and not self.is_started:
            self.end(Outcome("stopped"))

    def close(self, *, kill: bool) -> None:
        self._executor.release(self, kill=kill)
