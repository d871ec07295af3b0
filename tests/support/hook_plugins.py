"""Hooks that documents name as `hook_plugins:Name`."""

import os
import signal
from pathlib import Path

import sealegs


class Diary(sealegs.Hook):
    """Writes which of its methods were called, in the order of their first calls."""

    def __init__(self, name="diary.txt"):
        self._name, self._calls = name, {}

    def on_start(self, trainer):
        self._file = trainer.paths.directory / self._name
        self._calls["on_start"] = None

    def on_steps(self, trainer, rows):
        self._calls["on_steps"] = None

    def on_evaluations(self, trainer, rows):
        self._calls["on_evaluations"] = None

    def on_end(self, trainer):
        self._calls["on_end"] = None

    def close(self):
        self._file.write_text(" ".join(self._calls))


class KillOnce(sealegs.Hook):
    """Kills the process at each step for which there is a file `kill-<step>`."""

    def next_due(self, step):
        return min((int(x.name[5:]) for x in Path().glob("kill-*")), default=None)

    def on_due(self, trainer):
        Path(f"kill-{trainer.step}").unlink()
        os.kill(os.getpid(), signal.SIGKILL)
