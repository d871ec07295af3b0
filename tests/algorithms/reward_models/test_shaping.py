"""`params.reward_models`, under on-policy and off-policy backends."""

import jax
import numpy as np
import pytest
from experiments import StopAt, assert_same_run, experiment, final_arrays, train
from gymnasium import spaces

import sealegs
from sealegs.algorithms import Block, Task
from sealegs.algorithms.reward_models import RewardModel, Transitions, register_reward_model
from sealegs.config.registry import REWARD_MODELS
from sealegs.errors import InputError
from sealegs.policies.space_data import Spaces
from sealegs.training.setup.resolve import compile_experiment

RND = {"name": "rnd", "hidden_sizes": [8], "features": 4, "minibatch_size": 8, "centred": False}
SPACES = spaces.Box(-9, 9, (2,)), spaces.Discrete(2)


def document(name, *models, env="CartPole-v1"):
    params = {"hidden_sizes": [8], "reward_models": models}
    params |= {"epochs": 1} if name == "ppo" else {"warmup_steps": 64, "buffer_steps": 256}
    return experiment(env, None, {"name": name, "params": params}, rollout={"window_steps": 32})


def test_rnd_pays_more_for_what_it_has_not_seen():
    task, rng = Task.for_spaces(Spaces(*SPACES), 64), np.random.default_rng(0)
    params = {"gradient_steps": 300, "extrinsic_weight": 2, "centred": False}
    model = REWARD_MODELS.build("rnd", params, task)

    def around(centre, reward=0.0):
        observation = rng.normal(centre, 1, (64, 2)).astype(np.float32)
        return Transitions(observation, None, np.full(64, reward), observation, None)

    draws = model.draw(Block(0, 1, task), rng)[0]
    state, _ = jax.jit(model.learn)(model.init(rng), around(0), draws)
    familiar, new, paid = (model.reward(state, x) for x in (around(0), around(4), around(0, 50.0)))
    assert 0 < 20 * np.median(familiar) < np.median(new)
    assert np.median(paid) == pytest.approx(100, abs=0.1)
    centred = REWARD_MODELS.build("rnd", {}, task).reward(state, around(4))
    assert centred.mean() == pytest.approx(0, abs=1e-3 * float(centred.std()))


@pytest.mark.parametrize(("name", "env"), [("ppo", "gymnax/CartPole-v1"), ("dqn", "CartPole-v1")])
def test_rnd_resumes_exactly_and_stays_out_of_the_trace(name, env):
    shaped = document(name, RND, env=env)
    result = train(shaped, "whole")
    assert set(result.trace["reward"]) == {1}
    assert (result.updates["shaped_reward"] > 1).all()
    assert len(result.updates) == (4 if name == "ppo" else 3)
    train(shaped, "broken", hooks=[StopAt(80)])
    train(shaped, "broken")
    assert_same_run("whole/run", "broken/run")
    assert sealegs.load_agent("whole/run").steps == 128
    sealegs.export_bundle("whole/run", "bundle")


def test_at_zero_weight_it_is_the_plain_learner():
    train(document("ppo"), "plain")
    train(document("ppo", RND | {"weight": 0}), "idle")
    plain, idle = final_arrays("plain/run"), final_arrays("idle/run")
    for name in filter(lambda name: name.startswith("policy/"), plain):
        np.testing.assert_allclose(idle[name], plain[name], atol=1e-6)


@register_reward_model("second_thoughts")
class SecondThoughts(RewardModel):
    """Scales rewards by 1 for ten windows, and then by -1."""

    def init(self, rng):
        return np.zeros((), np.int32)

    def learn(self, state, steps, draws):
        return state + 1, {"windows": state}

    def reward(self, state, steps):
        return steps.reward * (1 - 2 * (state > 10))


def test_replayed_steps_get_the_present_reward_after_a_fixed_models():
    params = {"hidden_sizes": [], "warmup_steps": 0, "learning_rate": 0.02, "gradient_steps": 50}
    agent = sealegs.Agent(
        "dqn", *SPACES, window_steps=8, reward_models=["clip", "second_thoughts"], **params
    )
    values = []
    for _ in range(13 * 8):
        agent.act(observation := np.ones(2, np.float32))
        agent.observe(observation, 7.0, True, False)
        values.append(agent.metrics.get("q_value"))
    assert agent.metrics["second_thoughts_windows"] == 12
    assert [values[10 * 8 - 1], values[-1]] == pytest.approx([1, -1], abs=0.1)


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["rdn"], r"reward_models\.0: unknown reward model 'rdn'"),
        ([{"name": "rnd", "wieght": 1}], "Did you mean 'weight'"),
        (["clip", "clip"], "listed twice"),
        ([{"name": "clip", "low": 2}], "is below low"),
    ],
)
def test_a_wrong_entry_is_refused_at_the_boundary(models, message):
    with pytest.raises(InputError, match=message):
        compile_experiment(document("ppo", *models))
