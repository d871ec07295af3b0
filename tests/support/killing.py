"""Running an experiment in a child process that is killed outright, again and again."""

import multiprocessing
import os
import random
import signal
import sys
import threading

import sealegs

# Children fork from a server that has imported JAX but not started it, which saves a second each.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["sealegs.training.trainer", "optax"])
_FILE_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.truncate"}


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


class _Assassin(sealegs.Hook):
    """Past a step, kills the process: after a delay, or at one of its next file operations."""

    def __init__(self, step, seconds, operations):
        self._step, self._seconds, self._operations = step, seconds, operations

    def next_due(self, step):
        return self._step if step < self._step else None

    def on_due(self, trainer):
        if self._operations is None:
            threading.Timer(self._seconds, _die).start()
        else:
            sys.addaudithook(self._count)

    def on_end(self, trainer):
        _die()

    def _count(self, event, arguments):
        if event in _FILE_EVENTS:
            self._operations -= 1
            if self._operations < 0:
                _die()


def _attempt(document, plan):
    from sealegs.training.process import prepare_process

    prepare_process(device=document["run"].get("device", "cpu"))
    sealegs.run(document, hooks=[_Assassin(*plan)] if plan else [])


def run_in_child(document, plan=None):
    """The child's exit code."""
    child = _CONTEXT.Process(target=_attempt, args=(document, plan))
    child.start()
    child.join()
    return child.exitcode


def run_despite_kills(document, seed, kills=2):
    """Kill the run `kills` times, at random moments and within saves, and then let it finish."""
    rng = random.Random(seed)
    total, copies = document["rollout"]["total_steps"], document["rollout"].get("num_envs", 1)
    for kill in range(kills):
        step = rng.randrange(kill * total // kills + copies, (kill + 1) * total // kills, copies)
        in_a_save = kill % 2 == 0
        plan = (step, rng.uniform(0, 0.01), rng.randrange(40) if in_a_save else None)
        assert run_in_child(document, plan) == -signal.SIGKILL
    assert run_in_child(document) == 0
