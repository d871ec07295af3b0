"""The statistics of `NormalizeObservation` go wherever the policy goes."""

import gymnasium
import numpy as np
import onnxruntime
import pytest
from by_hand import agent_for
from experiments import StopAt, assert_same_run, experiment, train
from ordinary_worlds import Thermometer

import sealegs
from sealegs.errors import InputError

PARAMS = {"hidden_sizes": [8], "learning_rate": 0.01, "normalize_observations": False}
COLD_AND_HOT = np.float32([[995], [1005]])
STACKED = {"id": "FrameStackObservation", "kwargs": {"stack_size": 2}}


def document(*outer, wrappers=("NormalizeObservation",), algorithm=None, steps=640, **sections):
    env = {"id": "ordinary_worlds:Thermometer", "wrappers": [*wrappers, *outer]}
    algorithm = algorithm or {"name": "ppo", "params": PARAMS}
    return experiment(env, None, algorithm, steps=steps, evaluation={"episodes": 20}, **sections)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(document("NormalizeReward"), tmp_path_factory.mktemp("normalized"))


def test_evaluation_scores_the_policy_behind_the_training_statistics():
    result = train(document())
    assert result.trace["reward"].tail(100).mean() > 0.9
    assert result.evaluations["score"][-1] == 1
    assert result.trace.equals(train({**document(), "evaluation": None}).trace)


def test_a_bundle_and_its_onnx_model_take_raw_observations(trained):
    path = sealegs.export_bundle(trained.paths.directory, "bundle", onnx=True)
    assert [sealegs.load_bundle(path).act(x) for x in COLD_AND_HOT] == [0, 1]
    inputs = {"observation": COLD_AND_HOT, "mask": np.ones((2, 2), bool)}
    assert onnxruntime.InferenceSession(path / "policy.onnx").run(["action"], inputs)[
        0
    ].tolist() == [0, 1]


def test_a_run_that_starts_from_the_policy_or_scores_its_bundle_has_them(trained):
    started = train(document(steps=64, run={"start_from": str(trained.paths.directory)}))
    assert started.evaluations["score"][0] == 1
    bundle = {
        "name": "bundle",
        "params": {"path": str(sealegs.export_bundle(trained.paths.directory, "b"))},
    }
    scored = document(algorithm=bundle, steps=64)
    assert train(scored, "whole").trace["reward"].min() == 1
    train(scored, "cut", hooks=[StopAt(30)])
    train(scored, "cut")
    assert_same_run("whole/run", "cut/run")
    with pytest.raises(InputError, match="which this environment lacks"):
        train(document(wrappers=(), algorithm=bundle))


def test_behind_further_wrappers_a_bundle_asks_to_restore_them():
    train(document(STACKED), "out")
    policy = sealegs.load_bundle(sealegs.export_bundle("out/run", "bundle"))
    env = gymnasium.wrappers.FrameStackObservation(
        gymnasium.wrappers.NormalizeObservation(Thermometer()), 2
    )
    with pytest.raises(InputError, match="restore_wrappers"):
        policy.act(env.reset(seed=0)[0])
    policy.restore_wrappers(env)
    assert [env.step(policy.act(env.reset(seed=n)[0]))[1] for n in range(10)] == [1] * 10


def test_an_agent_exports_the_statistics_of_the_wrapper_that_it_learnt_behind():
    env = gymnasium.wrappers.NormalizeObservation(Thermometer())
    agent = agent_for(env, **PARAMS).learn(env, 640)
    assert [agent.policy().act(x) for x in ([-1.0], [1.0])] == [0, 1]
    assert [
        sealegs.load_bundle(agent.export("bundle", overwrite=True)).act(x) for x in COLD_AND_HOT
    ] == [0, 1]
