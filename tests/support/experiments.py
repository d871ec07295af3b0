"""Short ways to write an experiment, and to compare what runs leave behind."""

import json
from pathlib import Path

import numpy as np

import sealegs
from sealegs.checkpoint import Checkpoint, CheckpointRotation
from sealegs.training.programs import ProgramCache

SMALL_PPO = {"name": "ppo", "params": {"hidden_sizes": [8], "epochs": 2}}
RANDOM = {"name": "random"}

PROGRAMS = ProgramCache()
"""Saves the tests from compiling the same program again."""


def experiment(
    env="worlds:Gauge", kwargs=None, algorithm=RANDOM, *, steps=128, regimes=None, **sections
):
    """A seeded experiment. `regimes` is a schedule or its entries. `rollout` and `run` merge."""
    document = {
        "env": {"id": env, "kwargs": kwargs or {}} if isinstance(env, str) else env,
        "algorithm": algorithm,
        "rollout": {"total_steps": steps, "auto_reset": True, **sections.pop("rollout", {})},
        "run": {"seed": 0, **sections.pop("run", {})},
        **sections,
    }
    if regimes is not None:
        schedule = regimes if isinstance(regimes, dict) else {"regimes": regimes}
        document["regime"] = {"provider": "scheduled", "params": {"schedule": schedule}}
    return document


def regime(regime_id, duration_steps=None, **axes):
    return {"regime_id": regime_id, "duration_steps": duration_steps, **axes}


def train(document, output_dir=None, **options):
    if output_dir is not None:
        document = {**document, "run": {**document.get("run", {}), "output_dir": str(output_dir)}}
    return sealegs.run(document, programs=PROGRAMS, **options)


def trace_bytes(directory):
    """A run's trace, without the one field that names where it was written."""
    first, _, rest = (Path(directory) / "traces.jsonl").read_bytes().partition(b"\n")
    row = json.loads(first)
    row["run"].pop("output_dir")
    return json.dumps(row).encode() + b"\n" + rest


def final_arrays(directory):
    """The learner's arrays in a run's newest checkpoint."""
    path = CheckpointRotation(Path(directory) / "checkpoints", keep_last=1).latest()
    return {
        f"{part}/{name}": array
        for part in ("policy", "optimizer", "loss", "replay_buffer")
        for name, array in Checkpoint.read_component(path, part)["arrays"].items()
    }


def assert_same_run(one, other):
    one, other = Path(one), Path(other)
    assert trace_bytes(one) == trace_bytes(other)
    for name in ("updates.jsonl", "evaluations.jsonl"):
        written = [(x / name).read_bytes() if (x / name).exists() else b"" for x in (one, other)]
        assert written[0] == written[1], name
    np.testing.assert_equal(final_arrays(one), final_arrays(other))
    summaries = [json.loads((x / "summary.json").read_text()) for x in (one, other)]
    assert summaries[0]["regimes"] == summaries[1]["regimes"]


class StopAt(sealegs.Hook):
    """Stops a run at a step, as a signal would."""

    def __init__(self, step):
        self.step = step

    def next_due(self, step):
        return self.step if step < self.step else None

    def on_due(self, trainer):
        trainer.stop()
