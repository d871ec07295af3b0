"""What ordinary environments return is accepted, and anything else is named for what it is."""

import json

import numpy as np
import pytest
from experiments import SMALL_PPO, experiment, train
from gymnasium import spaces

import sealegs
from sealegs.errors import RunError
from sealegs.policies.spaces import observation_layout


@pytest.mark.parametrize(
    "result", ["reward of shape (1,)", "flags as numbers", "a list", "a column"]
)
def test_another_spelling_of_a_result_gives_the_same_trace(result):
    plain = train(experiment("worlds:Gauge", None, SMALL_PPO))
    spelt = train(experiment("ordinary_worlds:Odd", {"result": result}, SMALL_PPO))
    assert spelt.trace.equals(plain.trace)
    assert spelt.updates.equals(plain.updates)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("four values", r"step returned 4 values, and must return \(observation, reward, term"),
        ("nothing", "step returned None"),
        ("two rewards", r"the reward must be one number, and is an array of shape \(2,\)"),
        ("no reward", "the reward must be one number, and is None"),
        ("reward as text", "the reward must be one number, and is '1.0'"),
        ("one number", r"step returned an observation .* its shape is \(\)"),
        ("too short", r"step returned an observation .* its shape is \(1,\)"),
        ("no observation", "step returned an observation .* it is None"),
        ("flags per part", r"terminated must be true or false, and is an array of shape \(2,\)"),
        ("info for a flag", "the info False, which must be a dict"),
        ("no info", "the info None"),
        ("mask of logits", "the action mask must hold 1 or true where allowed"),
    ],
)
def test_a_malformed_result_is_named(result, message):
    with pytest.raises(RunError, match=f"step 0: the environment cannot be used: .*{message}"):
        train(experiment("ordinary_worlds:Odd", {"result": result}))


def test_a_picture_with_its_sides_swapped_is_not_reshaped():
    with pytest.raises(RunError, match=r"got the shape \[24, 12, 3\]"):
        train(experiment("ordinary_worlds:Screen", {"shown": [24, 12, 3]}))


def test_an_environment_that_exits_fails_the_command(sealegs_command, tmp_path):
    document = experiment("ordinary_worlds:Odd", {"result": "exit"}, run={"output_dir": "out"})
    (tmp_path / "run.json").write_text(json.dumps(document))
    done = sealegs_command("run", "--config", "run.json")
    assert done.returncode == 1
    assert "the environment raised SystemExit" in done.stderr
    assert json.loads((tmp_path / "out/run/summary.json").read_text())["status"] == "failed"


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(0, 0.3, "float64"), (0.7, 1.1, "float64"), (0.3, 0.3, "float64"), (0, 0.3, "float16")],
)
def test_box_actions_lie_in_their_space(low, high, dtype):
    kwargs = {"low": low, "high": high, "dtype": dtype}
    wide = {"name": "ppo", "params": {"hidden_sizes": [8], "initial_log_std": 1.0}}
    rewards = train(experiment("ordinary_worlds:Valve", kwargs, wide), "out").trace["reward"]
    assert (rewards.min(), rewards.max()) == pytest.approx((low, high), abs=1e-3)
    policy = sealegs.load_bundle(sealegs.export_bundle("out/run", "bundle"), greedy=False, seed=0)
    space = spaces.Box(low, high, (1,), np.dtype(dtype).type)
    for action in (policy.act([1.0]) for _ in range(50)):
        assert action.dtype == space.dtype
        assert action in space


@pytest.mark.parametrize(
    "wrapper",
    [
        "FlattenObservation",
        {"id": "FilterObservation", "kwargs": {"filter_keys": ["seen"]}},
        {"id": "FrameStackObservation", "kwargs": {"stack_size": 3}},
    ],
    ids=["flattened", "filtered", "stacked"],
)
def test_a_mask_beneath_an_observation_wrapper_is_obeyed(wrapper):
    env = {"id": "worlds:Gate", "kwargs": {"convention": "observation"}, "wrappers": [wrapper]}
    result = train(experiment(env, None, SMALL_PPO, evaluation={"episodes": 2}))
    assert result.trace["reward"].min() == 1
    assert result.evaluations["score"].min() == 9


@pytest.mark.parametrize("frame", [(12, 24, 3), (3, 12, 24)])
def test_stacked_colour_frames_are_one_image(frame):
    (part,) = observation_layout(spaces.Box(0, 255, (4, *frame), np.uint8)).parts
    assert (part.kind, part.image_shape) == ("image", (12, 24, 12))
    stack = np.random.default_rng(0).integers(256, size=(4, *frame))
    image = part.encode(np, stack).reshape(part.image_shape) * 255
    pixel = stack[:, 5, 7] if frame[-1] == 3 else stack[:, :, 5, 7]
    np.testing.assert_allclose(image[5, 7], pixel.ravel(), rtol=1e-6)
    np.testing.assert_allclose(part.decode_image(image.reshape(1, -1))[0], stack, rtol=1e-6)


def test_stacked_colour_frames_are_learnt_from():
    stacked = {"id": "FrameStackObservation", "kwargs": {"stack_size": 2}}
    env = {"id": "ordinary_worlds:Screen", "wrappers": [stacked]}
    ppo = {"name": "ppo", "params": {"hidden_sizes": [16], "gamma": 0.0, "learning_rate": 1e-3}}
    assert train(experiment(env, None, ppo, steps=1536)).trace["reward"][-200:].mean() > 0.9
