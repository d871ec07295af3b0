"""Sweeps of a world in which a test can make one cell go wrong, once."""

import os
import signal
from pathlib import Path

from experiments import trace_bytes
from worlds import Gauge

STEPS = 256
MISHAP_STEP = 200


class Trap(Gauge):
    """Does what the file `trap-<number>` says, late in its run, and removes the file."""

    def __init__(self, number):
        super().__init__()
        self._trap = Path(f"trap-{number}")
        Path(f"pid-{os.getpid()}").touch()

    def _pay(self, action):
        if self._age == MISHAP_STEP and self._trap.exists():
            mishap = self._trap.read_text()
            self._trap.unlink()
            if mishap == "raise":
                raise ZeroDivisionError("no stock")
            if mishap == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            else:  # as a terminal or a scheduler does, to a command that has a session of its own
                os.killpg(0, signal.Signals[mishap])
        return action + self.np_random.random()


def not_for_zero(number):
    return Gauge(level=1 / number)


def sweep(seeds=(0, 1, 2), output_dir="out", **fields):
    return {
        "base": {
            "env": {"id": "sweep_worlds:Trap", "kwargs": {"number": "${seed}"}},
            "algorithm": {"name": "random", "params": {"seed": "${seed}"}},
            "rollout": {"total_steps": STEPS, "auto_reset": True},
            "checkpoint": {"every_steps": 16},
        },
        "seeds": list(seeds),
        "output_dir": output_dir and str(output_dir),
        **fields,
    }


def traces(directory):
    return {x.parent.name: trace_bytes(x.parent) for x in Path(directory).glob("*/traces.jsonl")}


def worker_ids(directory="."):
    return [int(x.name.removeprefix("pid-")) for x in Path(directory).glob("pid-*")]


def is_alive(process_id):
    try:
        os.kill(process_id, 0)
    except ProcessLookupError:
        return False
    return True
