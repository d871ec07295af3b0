"""What a place that runs workers must offer."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence

from sealegs.sweeps.jobs import Message
from sealegs.sweeps.plan import Hardware


class Link(ABC):
    """The line to one worker. No method raises because the worker has died."""

    def is_ready(self) -> bool:
        """Whether the worker has a machine. One that is waiting for a machine is given no job."""
        return True

    @abstractmethod
    def send(self, job: bytes) -> None: ...

    @abstractmethod
    def receive(self) -> list[Message]:
        """What the worker has said, without waiting. Its death is an `Outcome` of `killed`."""

    @abstractmethod
    def stop(self) -> None:
        """Have the worker save its cell and give it up."""

    @abstractmethod
    def close(self, *, kill: bool) -> None:
        """See the worker end, after `stop`: in its own time, or at once."""


class Executor(ABC):
    """Starts workers."""

    attempts = 1
    """How many workers a cell may lose, with no new checkpoint, before it counts as failed."""
    lock_seconds = 0
    """How long a cell waits for its directory, which a lost worker may still hold."""

    @abstractmethod
    def capacity(self, hardware: Hardware) -> int:
        """How many such workers to start. They must not compete for cores."""

    @abstractmethod
    def start(self, hardware: Hardware, setup: bytes) -> Link: ...

    @abstractmethod
    def wait(self, links: Sequence[Link], seconds: float) -> None:
        """Return when one of the workers may have something to say, or after `seconds`."""

    def close(self) -> None:  # noqa: B027
        pass


def thread_limits(hardware: Hardware) -> dict[str, str]:
    """The variables that keep a worker's libraries from starting a thread for every core."""
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")
    limits = dict.fromkeys(names, str(hardware.threads))
    if hardware.device == "gpu":  # which makes the rows of many seeds faster than one core writes
        limits["POLARS_MAX_THREADS"] = str(os.cpu_count() or 1)
    return limits
