"""A bundle and its ONNX model act as the live policy did, for every kind of policy and space."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from bundles import (
    PPO,
    assert_all_agree,
    bundle_actions,
    experience,
    exported,
    live_actions,
    onnx_outputs,
    onnx_session,
)
from experiments import experiment, regime

from sealegs.errors import InputError
from sealegs.export.loading import load_bundle

WITH_NUMPY_ALONE = """
import pickle, sys
sys.path.append(sys.argv[1])
from sealegs.export.loading import load_bundle
policy = load_bundle("bundle")
print(*(policy.act(observation, mask=mask) for observation, mask in pickle.load(sys.stdin.buffer)))
"""


def ppo(policy=None, **params):
    return {"name": "ppo", "params": PPO["params"] | params, "policy": policy and {"id": policy}}


def sac(policy=None):
    params = {"hidden_sizes": [8], "warmup_steps": 32, "buffer_steps": 128, "learning_rate": 0.01}
    return {"name": "sac", "params": params, "policy": policy and {"id": policy}}


def test_a_fresh_process_with_numpy_alone_picks_the_live_actions(tmp_path, repository):
    document = experiment("simulators:Everything", algorithm=PPO)
    trainer, bundle = exported(document, tmp_path, onnx=True)
    steps = experience(trainer.config, 1000)
    (packages := tmp_path / "packages").mkdir()
    for folder in np.__path__[0], np.__path__[0] + ".libs", repository / "src/sealegs":
        (packages / str(folder).rpartition("/")[2]).symlink_to(folder)
    command = [sys.executable, "-I", "-S", "-c", WITH_NUMPY_ALONE, packages]
    printed = subprocess.run(command, input=pickle.dumps(steps), stdout=subprocess.PIPE, check=True)
    actions = list(map(int, printed.stdout.split()))
    assert actions == live_actions(trainer, steps).tolist()
    assert len(set(actions)) > 2
    assert_all_agree(trainer, bundle, 1000)


@pytest.mark.parametrize(
    ("env", "kwargs", "algorithm"),
    [
        ("simulators:Everything", {"actions": "box"}, ppo(squash_outputs=True, critic_sizes=[3])),
        (
            "simulators:Everything",
            {"actions": "multi"},
            ppo(shared_sizes=[5], activation="relu", layer_norm=True),
        ),
        ("Taxi-v4", {}, {"name": "dqn", "params": {"hidden_sizes": [8]}}),
        ("LunarLanderContinuous-v3", {}, sac()),
        ("Pendulum-v1", {}, sac("torch_networks:ActorCritic")),
        ("Pendulum-v1", {}, sac("jax_networks:NNX")),
        ("worlds:Switchboard", {}, {"name": "discrete_hill_climbing"}),
        ("sealegs/Inbound-v0", {}, {"name": "heuristic"}),
        ("CartPole-v1", {}, ppo("torch_networks:ActorCritic")),
        ("simulators:Camera", {}, ppo("torch_networks:convolutional")),
        ("simulators:Camera", {}, ppo("jax_networks:Convolutional")),
        ("Pendulum-v1", {}, ppo("jax_networks:NNX")),
        ("Pendulum-v1", {}, ppo("jax_networks:Equinox")),
    ],
    ids=lambda value: (value.get("policy") or {}).get("id") if isinstance(value, dict) else None,
)
def test_all_three_agree(tmp_path, env, kwargs, algorithm):
    document = experiment(env, kwargs, algorithm, steps=512 if "hill" in str(algorithm) else 128)
    actions = assert_all_agree(*exported(document, tmp_path, onnx=True))
    assert len(np.unique(actions)) > 1


def test_a_learner_with_methods_exports_its_policy(tmp_path):
    regimes = [regime("a", 64), regime("b", level=2.0)]
    algorithm = {**PPO, "name": "ppo_ewc"}
    assert_all_agree(*exported(experiment(algorithm=algorithm, regimes=regimes), tmp_path))


def test_the_random_policy_samples_what_is_allowed(tmp_path):
    _, bundle = exported(experiment("worlds:Gate", {"convention": "info"}), tmp_path)
    policy = load_bundle(bundle, seed=0)
    assert {policy.act([0], mask=[1, 0, 1, 1]) for _ in range(50)} == {0, 2, 3}


def test_a_rule_is_given_the_raw_observation(tmp_path):
    algorithm = {"name": "scripted", "params": {"rule": "rules:follow_the_sign"}}
    _, bundle = exported(experiment("worlds:Switchboard", algorithm=algorithm), tmp_path)
    assert bundle_actions(bundle, [([-1.0], None), ([1.0], None)]).tolist() == [0, 1]


def test_sampling_is_seeded_and_greed_is_the_default(tmp_path):
    _, bundle = exported(experiment(algorithm=PPO), tmp_path)

    def actions(**options):
        policy = load_bundle(bundle, **options)
        return [policy.act([1, 0.5]) for _ in range(40)]

    assert len(set(actions())) == 1
    assert actions(greedy=False, seed=1) == actions(greedy=False, seed=1)
    assert actions(greedy=False, seed=1) != actions(greedy=False, seed=2)


def test_a_policy_that_was_told_the_regime_needs_it(tmp_path):
    regimes = [regime("a", 64), regime("b", 64, action_permutation=[1, 0])]
    schedule = {"shift_mode": "cyclic", "regimes": regimes}
    algorithm = ppo(told_regime=True, learning_rate=0.03, epochs=8)
    document = experiment("worlds:Switchboard", algorithm=algorithm, regimes=schedule, steps=4096)
    _, bundle = exported(document, tmp_path, onnx=True)
    policy = load_bundle(bundle)
    assert [policy.act([1.0], regime=name) for name in "ab"] == [1, 0]
    with pytest.raises(InputError, match=r"told the regime in training.*a, b"):
        policy.act([1.0])
    given = {"observation": np.ones((2, 1), "f4"), "mask": np.ones((2, 2), bool), "regime": [0, 1]}
    assert onnx_session(bundle).run(["action"], given)[0].tolist() == [1, 0]


def test_the_onnx_model_takes_a_single_row(tmp_path):
    _, bundle = exported(experiment(algorithm=PPO), tmp_path, onnx=True)
    for mask in ([1, 0], [0, 1]):
        assert onnx_outputs(bundle, [([1, 0.5], mask)])["action"].tolist() == [mask.index(1)]


@pytest.mark.parametrize(
    ("small", "large"),
    [("Pendulum-v1", "worlds:Echo"), ("CartPole-v1", "Acrobot-v1")],
    ids=["box", "discrete"],
)
def test_a_lifetime_of_variants_acts_in_each_ones_own_spaces(tmp_path, small, large):
    members = {"small": {"id": small}, "large": {"id": large}}
    members["large"]["kwargs"] = {"actions": "box"} if "Echo" in large else {}
    regimes = [regime("a", 64, variant="small"), regime("b", variant="large")]
    document = experiment({"variants": members}, algorithm=PPO, regimes=regimes)
    trainer, bundle = exported(document, tmp_path, onnx=True)
    own, fit = trainer.setup.env.variants["small"], trainer.setup.env.fits["small"]
    own.observation_space.seed(0)
    raw = [own.observation_space.sample().clip(-3, 3) for _ in range(100)]
    steps = [(fit.observation(np, x), fit.mask(np, None) if fit.needs_mask else None) for x in raw]
    expected = [fit.action(np, action) for action in live_actions(trainer, steps)]

    policy = load_bundle(bundle, variant="small")
    found = list(map(policy.act, raw))
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert all(action in own.action_space for action in found)
    policy.variant = None
    with pytest.raises(InputError, match=r"variant is None\. Choose from: large, small"):
        policy.act(raw[0])
