"""Sweeps of a world in which a test can make one cell go wrong, once."""

import math
import os
import signal
import time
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
            elif mishap == "pause":  # until the test removes the file
                (paused := Path("paused")).write_text(f"{os.getpid()} {os.getppid()}")
                while paused.exists():
                    time.sleep(0.1)
            else:  # as a terminal or a scheduler does, to a command that has a session of its own
                os.killpg(0, signal.Signals[mishap])
        return action + self.np_random.random()


class Bowl(Gauge):
    """Pays most, 0, at x = 0.3, rate = 0.001 and shape "round". It breaks at an x above `limit`."""

    def __init__(self, x=0.0, rate=1e-3, shape="round", limit=math.inf, number=None):
        super().__init__(
            level=-((x - 0.3) ** 2) - (math.log10(rate) + 3) ** 2 / 4 - (shape != "round")
        )
        self._breaks, self._trap = x > limit, Path(f"trap-{number}")

    def _pay(self, action):
        if self._breaks:
            raise OverflowError("it diverged")
        if self._age == 20 and self._trap.exists():
            left = int(self._trap.read_text())
            self._trap.write_text(str(left - 1))
            if left == 0:  # the command and all of its workers
                os.killpg(0, signal.SIGKILL)
        return self.level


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


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


def is_alive(process_id):
    try:
        os.kill(process_id, 0)
    except ProcessLookupError:
        return False
    return True
