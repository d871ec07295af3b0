"""A second stop signal ends a process that hangs, and spares one that is saving."""

import signal
import subprocess
import sys
import time

import pytest

from sealegs.checkpoint import Checkpoint

PROGRAM = """
import itertools, time
from sealegs.checkpoint import Checkpoint, StopOnSignal

class Slow:
    def state_dict(self):
        time.sleep(5)
        return 1
    def load_state_dict(self, state): ...

try:
    with StopOnSignal():
        print(flush=True)
        {body}
finally:
    {cleanup}
"""
C_LOOP = "sum(itertools.repeat(0))"  # which holds the GIL, and never looks for signals
CASES = {
    "python": ("time.sleep(600)", "pass", signal.SIGTERM, 0.5),
    "c": (C_LOOP, "pass", signal.SIGTERM, 0.5),
    "c, Ctrl-C": (C_LOOP, "pass", signal.SIGINT, 0.5),
    "closing": ("time.sleep(600)", "time.sleep(600)", signal.SIGTERM, 0.5),
    "saving": ("Checkpoint(it=Slow()).save('saved')", "pass", signal.SIGTERM, 0.5),
    "one signal": ("time.sleep(8)", "pass", signal.SIGTERM, None),
}


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    """Each case's exit status. They run side by side, as they spend their time waiting."""
    folder, processes = tmp_path_factory.mktemp("signals"), {}
    try:
        for name, (body, cleanup, number, gap) in CASES.items():
            command = [sys.executable, "-c", PROGRAM.format(body=body, cleanup=cleanup)]
            process = processes[name] = subprocess.Popen(
                command, stdout=subprocess.PIPE, cwd=folder
            )
            with process.stdout:
                process.stdout.readline()
            time.sleep(0.2)
            process.send_signal(number)
            if gap:
                time.sleep(gap)
                process.send_signal(number)
        yield folder, {name: process.wait(30) for name, process in processes.items()}
    finally:
        for process in processes.values():
            process.kill()


def test_a_hang_in_python_is_interrupted(ended):
    assert ended[1]["python"] == -signal.SIGINT  # as for any KeyboardInterrupt


@pytest.mark.parametrize("name", ["c", "c, Ctrl-C", "closing"])
def test_a_hang_that_cannot_be_interrupted_is_killed(ended, name):
    assert ended[1][name] == -signal.SIGKILL


def test_a_save_is_not_cut_short(ended):
    folder, statuses = ended
    assert statuses["saving"] == 0
    assert Checkpoint.read_component(folder / "saved", "it") == 1


def test_one_signal_ends_nothing(ended):
    assert ended[1]["one signal"] == 0
