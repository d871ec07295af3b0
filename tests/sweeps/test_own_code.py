import json
import subprocess
import sys
from pathlib import Path

from sweep_worlds import sweep

NOTEBOOK = """
import threading
import sealegs
from sealegs.algorithms.methods import Method, register_method
from sealegs.errors import InputError
from worlds import Gauge

unrelated = threading.Lock()  # which cannot be pickled
sweep = {
    "base": {
        "env": {"id": "__main__:make"},
        "algorithm": {"name": "ppo", "params": {"hidden_sizes": [4], "methods": ["mark"]}},
        "rollout": {"total_steps": 64},
    },
    "output_dir": "out",
}

def show(**options):
    result = sealegs.run(sweep, workers=1, report=False, **options)
    print(result.scores["lifetime_reward"][0], result.updates["value"][0])

def make():
    return Gauge(level=1.0)

@register_method("mark")
class Mark(Method):
    def measure(self, learnt, state, update):
        return {"value": 3.0}

show()

def make():
    return Gauge(level=2.0)

@register_method("mark")
class Mark(Method):
    def measure(self, learnt, state, update):
        return {"value": 4.0}

try:
    show()
except InputError as error:
    print(str(error).partition("since changed: ")[2].partition(". ")[0])
show(overwrite=True)
"""

PLUGIN = """
import gymnasium
from worlds import Gauge

gymnasium.register("Own-v0", entry_point=lambda number: Gauge(level=number))
"""


def test_what_a_notebook_defines_reaches_the_workers_and_can_be_defined_again(command_environment):
    done = subprocess.run(
        [sys.executable, "-"],
        input=NOTEBOOK,
        env=command_environment,
        capture_output=True,
        text=True,
        check=False,
    )
    wanted = ["1.0 3.0", "__main__.Mark, __main__.make", "2.0 4.0"]
    assert done.stdout.splitlines() == wanted, done.stderr


def test_a_python_sweep_runs_with_a_plugin(sealegs_command):
    Path("own.py").write_text(PLUGIN)
    document = sweep([7], families={"f": {"env": {"id": "Own-v0"}}})
    Path("study.py").write_text(f"main_config = {document!r}")
    done = sealegs_command("run", "--matrix", "study.py", "--plugin", "own.py", "--no-report")
    assert done.returncode == 0, done.stderr
    with Path("out/f-seed7/traces.jsonl").open() as rows:
        assert json.loads(next(rows))["reward"] == 7
