"""What format version 1 stored opens whole. The fixtures are never made again.

tests/export opens the bundle that lies beside them.
"""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from experiments import experiment, train

import sealegs
from sealegs.checkpoint import Checkpoint
from sealegs.records.layout import default_directory
from sealegs.training.setup.resolve import compile_experiment, identity
from sealegs.trees.named import named_leaves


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


RUNS = ["methods", "contexts", "dqn", "dqn_one_hot", "compiled", "hill_climbing"]


@pytest.fixture
def stored(fixtures):
    """Runs that stopped in mid-window, two bundles and a sweep, in the working directory."""
    shutil.unpack_archive(fixtures / "runs.zip")


def newest(name, part):
    (path,) = sorted(Path("runs", name, "checkpoints").glob("checkpoint-*"))[-1:]
    return Checkpoint.read_component(path, part)["arrays"]


@pytest.mark.parametrize("name", RUNS)
def test_each_kind_of_run_is_scored_exported_loaded_and_extended(stored, name):
    run = Path("runs", name)
    before, weights = sealegs.run(run / "config.json").trace, newest(name, "policy")
    assert sealegs.aggregate([run]).scores.height == 1
    for params in (
        sealegs.load_bundle(sealegs.export_bundle(run, "bundle")).params,
        sealegs.load_agent(run).state.params,
    ):
        np.testing.assert_equal(named_leaves(params), weights)
    document = json.loads((run / "config.json").read_text())
    steps = document["rollout"]["total_steps"]
    document["rollout"]["total_steps"] += 256
    result = sealegs.run(document)
    assert {"event": "resumed", "step": steps} in result.summary["events"]
    assert result.steps == steps + 256
    assert result.trace.head(len(before) - 1).equals(before.head(-1))


def test_a_run_goes_on_with_the_defaults_that_it_began_with(stored):
    document = json.loads(Path("runs/methods/config.json").read_text())
    params = document["algorithm"]["params"]
    assert [params.pop(x) for x in ("minibatch_size", "entropy_weight")] == [64, 0.01]
    for _ in range(2):
        document["rollout"]["total_steps"] += 64
        now = sealegs.run(document).config.algorithm.params
        assert (now["minibatch_size"], now["buffer_steps"]) == (64, None)
    assert sealegs.run(document, overwrite=True).config.algorithm.params["buffer_steps"] == 2048


def test_a_checkpoint_that_is_loaded_by_hand_brings_its_defaults(run):
    document = json.loads((run / "config.json").read_text())
    document["run"]["output_dir"], document["rollout"]["total_steps"] = None, 264
    del document["algorithm"]["params"]["learning_rate"]
    with sealegs.Trainer(document) as trainer:
        trainer.load_from_file(max(run.glob("checkpoints/checkpoint-*")))
        assert (trainer.step, trainer.algorithm.settings.learning_rate) == (200, 3e-4)
        assert trainer.train().steps == 264


def test_a_setting_that_is_no_longer_given_is_a_change():
    document = experiment("CartPole-v1", None, {"name": "ppo", "params": {"epochs": 4}}, steps=64)
    train(document, "out")
    with pytest.raises(sealegs.errors.InputError, match="epochs: was 4, now 8"):
        train(document | {"algorithm": {"name": "ppo"}}, "out")


def test_the_command_finds_a_run_in_the_directory_that_was_named_after_the_old_defaults(run):
    document = json.loads((run / "config.json").read_text())
    document["run"]["output_dir"] = None
    (old := default_directory("run", identity(document))).mkdir(parents=True)
    del document["algorithm"]["params"]["learning_rate"]
    assert compile_experiment(document).default_paths().directory == old


def resumed_state(name):
    with sealegs.Trainer(f"runs/{name}/config.json") as trainer:
        trainer.load_from_file(max(Path("runs", name, "checkpoints").glob("checkpoint-*")))
        return trainer.agent.state, trainer.agent.learner


def test_the_optimiser_the_methods_and_the_open_window_come_back(stored):
    optimizer, loss, memory = (newest("methods", x) for x in ("optimizer", "loss", "replay_buffer"))
    state, learner = resumed_state("methods")
    np.testing.assert_array_equal(state.opt_state.mu, optimizer["mu"])
    assert (state.opt_state.count == optimizer["count"]).all()
    np.testing.assert_array_equal(
        state.methods["ewc"].importance, loss["methods/ewc/own/importance"]
    )
    np.testing.assert_array_equal(state.statistics["returns"]["mean"], loss["returns/mean"])
    assert state.control.triggers["redo"]["boundaries"] == 3
    np.testing.assert_array_equal(state.memory["replay"].rows[:192], memory["replay"][:, :-1])
    assert (state.memory["replay"].seen, len(learner.pending.reward)) == (192, 8)


def test_each_expert_comes_back_with_its_own_optimiser(stored):
    loss, (state, _) = newest("contexts", "loss"), resumed_state("contexts")
    np.testing.assert_array_equal(state.opt_state.nu, loss["experts/0/nu"])
    np.testing.assert_array_equal(state.statistics["contexts"].idle, loss["contexts/idle"])
    np.testing.assert_array_equal(state.methods["l2_init"][1], loss["methods/l2_init/own"])
    assert (state.memory["experts"]["replay"].seen > 0).tolist() == [True, True, False]


@pytest.mark.parametrize("name", ["dqn", "dqn_one_hot"])
def test_the_replay_buffer_comes_back(stored, name):
    saved, (state, learner) = newest(name, "replay_buffer"), resumed_state(name)
    rows, size = saved["rows"], learner.task.observations.size
    (steps,) = learner.algorithm.replay.contents(state.buffer, 1000)
    steps, oldest_first = steps.rows(), np.roll(rows, -saved["cursor"][0], 0)
    assert steps.truncated.any() or name == "dqn"
    np.testing.assert_array_equal(state.buffer.cursor, saved["cursor"])
    np.testing.assert_array_equal(steps.observation, oldest_first[:, :size])
    np.testing.assert_array_equal(steps.next_observation, oldest_first[:, size + 4 : 2 * size + 4])
    if name == "dqn":
        np.testing.assert_array_equal(state.buffer.levels[-1], saved["levels/1"])


@pytest.mark.parametrize("name", ["contexts", "dqn"])
def test_a_bundle_acts_as_it_did(stored, name):
    policy = sealegs.load_bundle(f"bundles/{name}")
    env, reward, actions = gymnasium.make("CartPole-v1"), None, ""
    observation, _ = env.reset(seed=5)
    for step in range(120):
        actions += str(action := policy.act(observation, reward=reward))
        observation, reward, *ends, _ = env.step(action if step < 60 else 1 - action)
        if any(ends):
            policy.end_episode(observation, reward=reward)
            (observation, _), reward = env.reset(), None
    assert actions == json.loads(Path("bundles/actions.json").read_text())[name]


def test_a_sweep_is_scored_and_extended(stored):
    assert sealegs.aggregate(["sweep"]).scores.height == 4
    sweep = json.loads(Path("sweep.json").read_text())
    sweep["base"]["rollout"]["total_steps"] = 300
    for run in sealegs.run(sweep, workers=1, report=False).runs.values():
        assert (run.steps, run.summary["events"][0]) == (300, {"event": "resumed", "step": 200})
