"""A user's project on disk: a simulator whose reward comes from other modules and files."""

import importlib
import json
import sys
import textwrap
from pathlib import Path

from sealegs.records.inputs import World

SIMULATOR = """
from pathlib import Path
import gymnasium
import numpy as np
{top}

class Shop(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, **kwargs):
        self.price = 0
        {init}

    def reset(self, *, seed=None, options=None):
        {reset}
        return np.zeros(1, np.float32), {{}}

    def step(self, action):
        {step}
        return np.zeros(1, np.float32), float(self.price), False, False, {{}}

    def close(self):
        {close}
"""


def simulator(top="", init="pass", reset="pass", step="pass", close="pass"):
    return SIMULATOR.format(
        top=textwrap.dedent(top), init=init, reset=reset, step=step, close=close
    )


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    importlib.invalidate_caches()


def unload(folder="."):
    """Forget the project's modules, as a new process would."""
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(Path(folder).absolute())):
            del sys.modules[name]


def world_of(directory):
    documents = (Path(directory, name).read_text() for name in ("summary.json", "config.json"))
    return World.of(*map(json.loads, documents))
