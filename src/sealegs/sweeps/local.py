"""Workers as processes of this machine.

They are started afresh, not through `multiprocessing`: a fork would copy JAX's threads mid-step,
and a spawn would run the user's script again.
"""

import gc
import math
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Lock, Thread

from sealegs.checkpoint.signals import STOP_SIGNALS
from sealegs.sweeps.executor import Executor, Link, thread_limits
from sealegs.sweeps.jobs import Message, Outcome
from sealegs.sweeps.plan import Hardware
from sealegs.sweeps.user_code import pack
from sealegs.training.process import prepare_process

GRACE_SECONDS = 30
"""How long a worker that is no longer wanted has to save its cell."""


class LocalExecutor(Executor):
    def capacity(self, hardware: Hardware) -> int:
        return 1 if hardware.device == "gpu" else max(1, usable_cores() // hardware.threads)

    def start(self, hardware: Hardware, setup: bytes) -> Link:
        return WorkerProcess(hardware, setup)

    def wait(self, links: Sequence[Link], seconds: float) -> None:
        wait([link.connection for link in links if isinstance(link, WorkerProcess)], seconds)


def usable_cores() -> int:
    """The cores that a scheduler or a container leaves to this process."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no such file, or no quota in it
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


class WorkerProcess(Link):
    def __init__(self, hardware: Hardware, setup: bytes) -> None:
        self.connection, theirs = Pipe()
        self._unsent = [setup]
        call = f"serve({theirs.fileno()}, {hardware.threads}, {hardware.device!r})"
        search_path = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)
        # The worker inherits the mask, so a Ctrl-C waits until it has handlers of its own.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.{call}"],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, **thread_limits(hardware), "PYTHONPATH": search_path},
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()

    def send(self, job: bytes) -> None:
        # The setup goes with the first job, so that a large one holds up no other worker's start.
        messages, self._unsent = [*self._unsent, job], []
        with suppress(OSError):
            for message in messages:
                self.connection.send_bytes(message)

    def receive(self) -> list[Message]:
        packed, death = self.read()
        messages: list[Message] = list(map(pickle.loads, packed))
        if death is not None and not any(isinstance(each, Outcome) for each in messages):
            messages.append(Outcome("killed", death))
        return messages

    def read(self) -> tuple[list[bytes], str | None]:
        """What it has said, still pickled, and how it died if it has."""
        messages = []
        status = self._process.poll()  # a simulator that it forked may keep the line open
        try:
            while self.connection.poll():
                messages.append(self.connection.recv_bytes())
        except (EOFError, OSError):
            status = self._process.wait()
        return messages, None if status is None else _describe_death(status)

    def stop(self) -> None:
        self.send(b"")

    def close(self, *, kill: bool) -> None:
        self.connection.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(0 if kill else GRACE_SECONDS)
        finally:
            self._process.kill()
            self._process.wait()


def _describe_death(status: int) -> str:
    if status >= 0:
        return f"its worker process exited with status {status}"
    cause = ", perhaps for want of memory" if -status == signal.SIGKILL else ""
    return f"its worker process was killed by {signal.Signals(-status).name}{cause}"


def serve(descriptor: int, threads: int, device: str) -> None:
    """A worker process's whole life: jobs, until it is told to stop or its parent has gone."""
    os.set_inheritable(descriptor, False)
    connection, stop, sending = Connection(descriptor), Event(), Lock()
    inbox: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                inbox.put(message := connection.recv_bytes())
                if not message:
                    stop.set()
        stop.set()
        inbox.put(b"")
        time.sleep(GRACE_SECONDS)
        os._exit(1)

    def tell(message: Message) -> None:
        packed = pack(message)
        with sending, suppress(OSError):
            connection.send_bytes(packed)

    Thread(target=listen, daemon=True).start()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    # Searching the libraries' own objects for garbage, as they load and at exit, only takes time.
    gc.disable()
    prepare_process(threads, device)
    from sealegs.sweeps.worker import Worker

    gc.freeze()
    gc.enable()
    with suppress(KeyboardInterrupt):  # a second Ctrl-C
        if setup := inbox.get():
            worker = Worker(setup, tell, stop)
            while job := inbox.get():
                worker.do(job)
    gc.collect()
    gc.freeze()
