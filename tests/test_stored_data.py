"""What format version 1 stored opens whole. The fixtures are never made again.

tests/export opens the bundle that lies beside them.
"""

import json
import shutil

import numpy as np
import pytest
from experiments import experiment, train

import sealegs
from sealegs.checkpoint import Checkpoint


@pytest.fixture
def fixtures(repository):
    return repository / "tests/fixtures/v1"


@pytest.fixture
def run(fixtures, tmp_path):
    return shutil.copytree(fixtures / "run", tmp_path / "out/run")


def test_a_run_is_scored(run):
    study = sealegs.aggregate([run])
    assert study.scores.height == 1
    assert study.updates.height
    assert study.matrix.height


def test_a_run_is_extended_from_its_saved_configuration(run):
    before = (run / "traces.jsonl").read_bytes()
    document = json.loads((run / "config.json").read_text())
    document["rollout"]["total_steps"] += 64
    result = sealegs.run(document)
    assert result.summary["events"] == [{"event": "resumed", "step": 200}]
    assert result.paths.trace.read_bytes().startswith(before)
    assert result.trace["step"].to_list() == list(range(264))


def test_a_runs_policy_is_exported_and_started_from(run):
    policy = sealegs.load_bundle(sealegs.export_bundle(run, "bundle"))
    assert (policy.manifest["origin"]["step"], policy.act([0, 0, 0, 0]) in (0, 1)) == (200, True)
    algorithm = {"name": "ppo", "params": {"hidden_sizes": [8], "epochs": 2}}
    result = train(experiment("CartPole-v1", None, algorithm, run={"start_from": str(run)}))
    assert result.summary["events"][0]["event"] == "started_from"


def test_a_checkpoint_gives_back_its_values(fixtures):
    state = Checkpoint.read_component(fixtures / "checkpoint.zip", "state")
    assert (state["weights"].dtype, state["weights"].tolist()) == (np.float16, [[0, 1], [2, 3]])
    assert state["plain"] == {1: (2.5, None), "日本": [b"bytes", True]}
    assert state["generator"].bit_generator.state == np.random.default_rng(7).bit_generator.state
