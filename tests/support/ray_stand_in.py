"""The few calls of Ray that the executor makes, with a child process for each actor.

A real Ray cannot be started without its asking cloud metadata addresses where it is.
"""

import itertools
import os
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from threading import Lock, Thread
from types import SimpleNamespace

CORES = 2
addresses = []
actors = []


class RayError(Exception):
    pass


exceptions = SimpleNamespace(RayError=RayError)


def is_initialized():
    return bool(addresses)


def init(address):
    if address == "nowhere":
        raise ConnectionError("no answer")
    addresses.append(address)


def shutdown():
    addresses.clear()


def nodes():
    return [{"Alive": True, "Resources": {"CPU": CORES}}, {"Alive": False, "Resources": {"CPU": 9}}]


def remote(*, num_cpus, num_gpus, max_concurrency, runtime_env):
    def define(cls):
        return SimpleNamespace(
            remote=lambda *arguments: _Actor((cls, arguments, max_concurrency), runtime_env)
        )

    return define


def wait(answers, timeout):
    return [x for x in answers if x.done()], [x for x in answers if not x.done()]


def get(answer):
    return answer.result()


def kill(actor):
    if actor.process is not None:
        actor.process.kill()
        actor.process.wait()


class _Actor:
    """One that finds no free core stays pending, as on a full cluster."""

    def __init__(self, definition, runtime_env):
        self._answers, self._numbers, self._lock = {}, itertools.count(), Lock()
        self._is_dead, self.process = False, None
        if sum(x.process.poll() is None for x in actors) < CORES:
            self._start(definition, runtime_env["env_vars"])

    def _start(self, definition, variables):
        self._line, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | variables,
                cwd="/",
            )
        actors.append(self)
        self._line.send(definition)
        Thread(target=self._listen, daemon=True).start()

    def __getattr__(self, method):
        return SimpleNamespace(remote=lambda *arguments: self._call(method, arguments))

    def _call(self, method, arguments):
        answer, number = Future(), next(self._numbers)
        with self._lock, suppress(OSError):
            self._answers[number] = answer
            if self._is_dead:
                answer.set_exception(RayError("the actor died"))
            elif self.process is not None:
                self._line.send((number, method, arguments))
        return answer

    def _listen(self):
        with suppress(EOFError, OSError):
            while True:
                number, value = self._line.recv()
                self._answers.pop(number).set_result(value)
        self.process.wait()
        with self._lock:
            self._is_dead = True
            for answer in self._answers.values():
                answer.set_exception(RayError("the actor died"))


def _serve(line):
    cls, arguments, threads = line.recv()
    actor, sending = cls(*arguments), Lock()

    def answer(number, method, arguments):
        value = getattr(actor, method)(*arguments)
        with sending:
            line.send((number, value))

    with ThreadPoolExecutor(threads) as pool, suppress(EOFError):
        while True:
            pool.submit(answer, *line.recv())


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
