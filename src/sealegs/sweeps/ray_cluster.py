"""Workers as actors of a Ray cluster that the user names.

Sealegs starts no Ray of its own. A new Ray head asks the cloud providers' metadata addresses where
it is running, even with its dashboard and usage reports off, and has no setting against that.
"""

import os
import pickle
import time
from collections import deque
from collections.abc import Sequence
from threading import Event
from typing import Any

from sealegs.errors import InputError, describe
from sealegs.extras import require
from sealegs.sweeps.executor import Executor, Link, thread_limits
from sealegs.sweeps.jobs import Message, Outcome
from sealegs.sweeps.plan import Hardware
from sealegs.sweeps.user_code import pack
from sealegs.training.process import prepare_process

_ASK_EVERY_SECONDS = 0.1


class RayExecutor(Executor):
    """Uses the Ray that this process is connected to, or else connects to `address`."""

    attempts = 4  # a cluster's machines come and go

    def __init__(self, address: str | None) -> None:
        self._ray = ray = require("ray", extra="ray")
        self._connects = not ray.is_initialized()
        if not self._connects:
            return
        if address in (None, "auto"):  # as Ray reads it
            address = os.environ.get("RAY_ADDRESS") or address
        if not address or address == "local":  # for which Ray would start a cluster
            raise InputError(
                "the ray executor joins a cluster, and starts none: give its address with "
                "--ray-address or RAY_ADDRESS, or call ray.init first. On one machine, use the "
                "local executor"
            )
        try:
            ray.init(address)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot reach Ray at {address}: {describe(error)}") from error

    def capacity(self, hardware: Hardware) -> int:
        needs = _needs(hardware)
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        fits = (min(node.get(kind, 0) // count for kind, count in needs.items()) for node in nodes)
        return max(1, int(sum(fits)))

    def start(self, hardware: Hardware, setup: bytes) -> Link:
        needs = _needs(hardware)
        remote = self._ray.remote(
            num_cpus=needs["CPU"],
            num_gpus=needs.get("GPU", 0),
            max_concurrency=2,  # one thread trains, and one answers
            runtime_env={"env_vars": thread_limits(hardware)},
        )
        return _ActorLink(self._ray, remote(Actor).remote(hardware, setup))

    def wait(self, links: Sequence[Link], seconds: float) -> None:
        time.sleep(min(seconds, _ASK_EVERY_SECONDS))

    def close(self) -> None:
        if self._connects:
            self._ray.shutdown()


def _needs(hardware: Hardware) -> dict[str, int]:
    return {"CPU": hardware.threads} | ({"GPU": 1} if hardware.device == "gpu" else {})


class Actor:
    """A worker in one of Ray's processes."""

    def __init__(self, hardware: Hardware, setup: bytes) -> None:
        prepare_process(*hardware)
        from sealegs.sweeps.worker import Worker

        self._outbox: deque[Message] = deque()
        self._stop = Event()
        self._worker = Worker(setup, self._outbox.append, self._stop)

    def do(self, job: bytes) -> None:
        self._worker.do(job)

    def news(self) -> bytes:
        return pack([self._outbox.popleft() for _ in range(len(self._outbox))])

    def stop(self) -> None:
        self._stop.set()


class _ActorLink(Link):
    def __init__(self, ray: Any, actor: Any) -> None:
        self._ray, self._actor = ray, actor
        self._news = self._first_news = actor.news.remote()

    def is_ready(self) -> bool:
        return self._has_come(self._first_news)

    def send(self, job: bytes) -> None:
        self._actor.do.remote(job)

    def receive(self) -> list[Message]:
        if not self._has_come(self._news):
            return []
        try:
            messages: list[Message] = pickle.loads(self._ray.get(self._news))
        except self._ray.exceptions.RayError as error:
            return [Outcome("killed", f"its Ray worker was lost: {describe(error)}")]
        self._news = self._actor.news.remote()
        return messages

    def stop(self) -> None:
        self._actor.stop.remote()

    def close(self, *, kill: bool) -> None:
        self._ray.kill(self._actor)

    def _has_come(self, answer: Any) -> bool:
        return bool(self._ray.wait([answer], timeout=0)[0])
