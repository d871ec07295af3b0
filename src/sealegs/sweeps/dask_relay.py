"""The Dask task that starts a worker process, and relays its messages through two queues.

It is the process that a local sweep uses, because JAX reads its settings only as it starts.
"""

import importlib.metadata
from contextlib import suppress
from multiprocessing.connection import wait
from threading import Thread

from sealegs.errors import InputError
from sealegs.extras import require
from sealegs.sweeps.local import WorkerProcess
from sealegs.sweeps.plan import Hardware

LEFT = "its Dask worker left the cluster"
DISCONNECTED = (OSError, RuntimeError)
"""What a call raises when the scheduler has gone, and once its client has closed."""
_LOOK_EVERY_SECONDS = 0.5


def relay(
    name: str, outbox_name: str, threads: int, device: str, setup: bytes, wanted: str
) -> None:
    """It ends with its process, with its Dask worker, or when it is cancelled."""
    if version() != wanted:
        raise InputError(f"it has Sealegs {version()}, and the sweep was started with {wanted}")
    dask = require("distributed", extra="dask")
    worker, inbox, outbox = dask.get_worker(), dask.Queue(name), dask.Queue(outbox_name)
    process, death = WorkerProcess(Hardware(threads, device), setup), None

    def forward() -> None:
        with suppress(Exception):  # the scheduler has gone
            while job := inbox.get():
                process.send(job)
        process.stop()

    def is_wanted() -> bool:
        state = getattr(worker.state.tasks.get(name), "state", None)
        return state == "executing" and worker.status.name in ("running", "paused")

    try:
        Thread(target=forward, daemon=True).start()
        outbox.put((name, [], None))
        while death is None and is_wanted():
            wait([process.connection], _LOOK_EVERY_SECONDS)
            messages, death = process.read()
            if messages:
                outbox.put((name, messages, None))
    finally:
        process.close(kill=False)
        with suppress(*DISCONNECTED):
            outbox.put((name, [], death or LEFT))
            inbox.put(b"")
            inbox.close()
            outbox.close()


def version() -> str:
    return importlib.metadata.version("sealegs")
