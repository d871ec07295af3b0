"""What a user can do with an `Agent`, and what it refuses."""

import gymnasium
import jax_networks
import numpy as np
import onnxruntime
import pytest
from by_hand import agent_for, drive
from experiments import SMALL_PPO, experiment, regime, train
from worlds import Gate, Switchboard

import sealegs
from sealegs.errors import InputError, RunError

SMALL = {"hidden_sizes": [8], "epochs": 2, "window_steps": 16}
SEEN = np.zeros(4, np.float32)


@pytest.fixture
def env():
    return gymnasium.make("CartPole-v1")


def test_it_learns_and_its_policy_is_a_frozen_copy_that_exports():
    env = Switchboard()
    agent = agent_for(env, learning_rate=0.01, gamma=0, minibatch_size=16, **SMALL).learn(env, 300)
    policy, signs = agent.policy(), np.float32([[-1], [1]])
    assert np.mean(list(agent.episode_returns)[-20:]) > 4
    agent.export("shipped", onnx=True)
    sealegs.export_bundle(agent.save("saved"), "from-saved")
    agent.learn(gymnasium.wrappers.TransformReward(Switchboard(), lambda x: -x), 1500)
    for frozen in (policy, sealegs.load_bundle("shipped"), sealegs.load_bundle("from-saved")):
        assert [frozen.act(x) for x in signs] == [0, 1]
    inputs = {"observation": signs, "mask": np.ones((2, 2), bool)}
    (actions,) = onnxruntime.InferenceSession("shipped/policy.onnx").run(["action"], inputs)
    assert actions.tolist() == [0, 1]
    assert [agent.policy().act(x) for x in signs] == [1, 0]


MISTAKES = {
    "acted": [
        (lambda a: a.act(SEEN), "called twice in a row"),
        (lambda a: a.learn("CartPole-v1", 10), "has had no observe"),
        (lambda a: a.observe(SEEN[:3], 1.0, False, False), r"has shape \[3\]"),
        (lambda a: a.observe(SEEN + np.nan, 1.0, False, False), "is NaN"),
        (lambda a: a.observe(SEEN, np.inf, False, False), "reward is inf"),
        (lambda a: a.observe(SEEN, [1, 2], False, False), "reward must be one number"),
        (lambda a: a.observe(SEEN, 1.0, False, {}), "truncated must be true or false"),
    ],
    "observed": [
        (lambda a: a.observe(SEEN, 1.0, False, False), r"Call act\(\) first"),
        (lambda a: a.act((SEEN, {})), "does not fit"),
        (lambda a: a.act(SEEN - 999), "outside its Box"),
        (lambda a: a.act(SEEN, mask=[0, 0]), "allows no action"),
        (lambda a: a.act(SEEN, mask=[1, 0, 1]), "3 elements"),
        (lambda a: a.learn("Acrobot-v1", 10), "made for other spaces"),
        (lambda a: a.learn("CartPole-v1", -1), "steps must be"),
        (lambda a: a.learn(gymnasium.make_vec("CartPole-v1"), 10), "one Gymnasium environment"),
    ],
}


def test_a_mistake_is_named_and_changes_nothing(env):
    def blunder(agent, step, moment):
        for call, message in MISTAKES[moment] if step in (3, 15) else ():
            with pytest.raises(InputError, match=message):
                call(agent)
        return agent

    (clean, one), (disturbed, other) = (
        drive(agent_for(env, **SMALL), env, 64, **options) for options in ({}, {"between": blunder})
    )
    assert clean == disturbed
    np.testing.assert_equal(one.state.params, other.state.params)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pop", {}, "Did you mean 'ppo'"),
        ("ppo", {"learning_rat": 1}, "Did you mean 'learning_rate'"),
        ("ppo", {"window_steps": 0}, "window_steps"),
        ("ppo", {"seed": -1}, "seed"),
        ("ppo", {"anneal_learning_rate": True}, "Give total_steps"),
        ("ppo", {"told_regime": True}, "with regimes"),
        ("ppo", {"policy": lambda: None}, "top level of a module"),
        ("heuristic", {}, "has rules for"),
    ],
)
def test_bad_arguments_are_refused(env, name, options, message):
    with pytest.raises(InputError, match=message):
        agent_for(env, name, **options)


def test_once_given_a_mask_it_needs_one():
    agent = drive(agent_for(Gate("info"), **SMALL), Gate("info"), 5)[1]
    for actor in (agent, agent.policy(), sealegs.load_agent(agent.save("saved"))):
        with pytest.raises(InputError, match="Pass mask="):
            actor.act(np.zeros(1))


def test_reset_drops_the_open_action_and_cuts_the_episode(env):
    agent = drive(agent_for(env, **SMALL), env, 5)[1]
    agent.act(SEEN)
    agent.reset()
    assert agent.steps == 5
    assert agent.learner.pending.truncated[:, 0].tolist() == [False] * 4 + [True]
    assert drive(agent, env, 20)[1].steps == 25


def test_learn_starts_a_new_episode_in_an_environment_that_was_used_meanwhile(env):
    agent = agent_for(env, **SMALL).learn(env, 5)
    while not env.step(0)[2]:
        pass
    pending = agent.learn(env, 3).learner.pending
    assert pending.ended[:, 0].tolist() == [False] * 4 + [True] + [False] * 3


def test_what_was_learnt_outlives_an_environment_that_fails():
    from worlds import Faulty

    env = Faulty("raise", 40)
    agent = agent_for(env, **SMALL)
    with pytest.raises(RunError, match="step 40: the environment raised ZeroDivisionError"):
        agent.learn(env, 100)
    assert agent.state.params["normalizer"]["count"] == 32
    assert agent.learn(env, 20).steps == 60


def test_labels_reach_an_oracle_and_a_label_trigger(env):
    oracle = agent_for(env, told_regime=True, regimes=["calm", "storm"], methods=["reset"], **SMALL)
    with pytest.raises(InputError, match="Did you mean 'calm'"):
        oracle.act(SEEN, regime="clam")
    for step in range(48):
        oracle.act(SEEN, regime="calm" if step < 20 else "storm")
        oracle.observe(SEEN, 1.0, False, False)
    assert (oracle.metrics["reset_boundaries"], oracle.learner.birth) == (1, 32)


def test_a_saved_agent_runs_no_code_that_was_not_allowed(env):
    agent = agent_for(env, policy=jax_networks.Linen, window_steps=16).learn(env, 20)
    agent.save("saved")
    with pytest.raises(InputError, match=r"allow=\['jax_networks'\]"):
        sealegs.load_agent("saved")
    loaded = sealegs.load_agent("saved", allow=["jax_networks"])
    np.testing.assert_equal(loaded.state.params, agent.state.params)


def test_saving_leaves_a_users_file_alone(env, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(Exception, match="notes"):
        agent_for(env, **SMALL).save("notes")
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize("env_id", ["Taxi-v4", "gymnax/CartPole-v1"])
def test_a_run_with_several_envs_becomes_an_agent_for_one(env_id):
    dqn = {"name": "dqn", "params": {"buffer_steps": 256, "warmup_steps": 32, "hidden_sizes": [8]}}
    document = experiment(env_id, None, dqn, steps=136, rollout={"num_envs": 4})
    with sealegs.Trainer({**document, "run": {"seed": 0, "output_dir": "out"}}) as trainer:
        rewards = trainer.train().trace["reward"][:128].to_numpy().reshape(-1, 4)
        with pytest.raises(InputError, match="belongs to a trainer"):
            trainer.agent.learn(env_id, 1)
        agent = sealegs.load_agent("out/run")
        np.testing.assert_equal(agent.state.params, trainer.agent.state.params)
    (steps,) = agent.algorithm.replay.contents(agent.state.buffer, 1000)
    assert steps.reward.ravel().tolist() == rewards.T.ravel().tolist()
    assert steps.ended[31::32].all()
    assert agent.learn(env_id, 64).steps == 200


def test_a_run_under_a_schedule_becomes_an_agent_in_mid_window(env):
    regimes = [regime("a", 50), regime("b", gravity=20.0, observation_noise=0.1)]
    train(experiment("CartPole-v1", None, SMALL_PPO, steps=100, regimes=regimes), "out")
    agent = drive(sealegs.load_agent("out/run"), env, 28)[1]
    assert (agent.steps, agent.state.params["normalizer"]["count"]) == (128, 128)
