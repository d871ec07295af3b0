"""SAC's losses against answers worked out by hand, and the learner in whole runs."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from by_hand import agent_for
from experiments import StopAt, assert_same_run, experiment, final_arrays, train
from gymnasium import spaces
from scipy import stats
from value_worlds import Dial

import sealegs
from sealegs.algorithms.noise import hashed_normal
from sealegs.algorithms.sac.loss import Batch
from sealegs.config.registry import METHODS
from sealegs.errors import InputError

SMALL = {"hidden_sizes": [16], "minibatch_size": 16, "warmup_steps": 32, "buffer_steps": 256}
QUICK = SMALL | {"learning_rate": 0.01, "gamma": 0.5, "target_step_size": 0.1}
INPUTS = jnp.zeros((2, 1))


def sac(env="value_worlds:Dial", kwargs=None, *, steps=256, sections=None, **params):
    algorithm = {"name": "sac", "params": QUICK | params}
    return experiment(env, kwargs, algorithm, steps=steps, **sections or {})


def linear(mean=0.0, log_std=0.0, critics=((1.0, 0.0), (1.0, 0.5)), **params):
    """An objective, and weights with which critic i values the action a at slope_i a + offset_i."""
    agent = agent_for(Dial(), "sac", hidden_sizes=[], initial_alpha=0.5, **params)

    def layer(weight, bias):
        return {"images": [], "layers": [{"weight": np.float32(weight), "bias": np.float32(bias)}]}

    weights = {"actor": layer([[0, 0]], [mean, log_std]), "log_alpha": np.float32(0)}
    for name, (slope, offset) in zip(("critic_1", "critic_2"), critics, strict=True):
        weights[name] = layer([[0], [slope]], [offset])
    return agent.algorithm.objective, weights


def test_the_log_probability_is_that_of_the_squashed_action():
    objective, weights = linear(mean=0.4, log_std=np.log(0.7))
    noise = np.linspace(-7, 7, 4001, dtype=np.float32)[:, None]
    action, log_prob = objective.sample(weights, np.zeros_like(noise), noise)
    assert np.trapezoid(np.exp(log_prob), action[:, 0]) == pytest.approx(1, abs=1e-3)
    unsquashed = stats.norm.pdf(0.4 + 0.7 * noise[:, 0], 0.4, 0.7)
    assert np.trapezoid(unsquashed, action[:, 0]) < 0.8
    assert np.isfinite(objective.sample(weights, INPUTS, np.float32([[-90], [90]]))[1]).all()


def test_the_target_is_the_lower_target_critic_less_the_log_probability():
    objective, weights = linear(critics=((0, 100), (0, 100)))
    target = linear(mean=5.0, critics=((2, 0), (-1, 0)))[1]
    noise = np.float32([[1], [-1]])
    log_prob = stats.norm.logpdf(1) - np.log(1 - np.tanh(1) ** 2)
    expected = np.array([-1, -2]) * np.tanh(1) - 0.5 * log_prob
    value, _ = objective.next_value(weights, target, INPUTS, noise)
    np.testing.assert_allclose(value, expected, rtol=1e-5)


def test_the_critic_loss_weighs_both_critics_squared_errors():
    objective, weights = linear()
    batch = Batch(INPUTS, np.float32([[1], [-1]]), np.float32([0, 1]), np.float32([1, 0.5]))
    loss, metrics = objective.critic_loss(weights, batch)
    assert float(loss) == pytest.approx(((1 + 1.5**2) + 0.5 * (4 + 1.5**2)) / 4)
    np.testing.assert_allclose(metrics["td_error"], [1.25, 1.75])


@pytest.mark.parametrize(("target", "slope"), [(-1.0, 1.918939), (0.5, 0.418939), (None, 0)])
def test_the_actor_loss_moves_the_actor_and_the_temperature_but_no_critic(target, slope):
    objective, weights = linear(critics=((3, 0), (7, 1)), target_entropy=target)
    gradient = jax.grad(lambda x: objective.actor_loss(x, INPUTS, INPUTS, target)[0])(weights)
    # At u = 0 the mean follows the lower critic's slope, and the log deviation follows alpha.
    np.testing.assert_allclose(gradient["actor"]["layers"][0]["bias"], [-3, -0.5], rtol=1e-5)
    assert float(gradient["log_alpha"]) == pytest.approx(slope, rel=1e-5)
    assert not any(x.any() for x in jax.tree.leaves([gradient["critic_1"], gradient["critic_2"]]))


def test_its_noise_is_normal_and_differs_by_key():
    first, second = (hashed_normal(jnp.uint32(key), (20_000,)) for key in ([1, 2], [1, 3]))
    assert stats.kstest(first, "norm").pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03


@pytest.mark.parametrize(("ending", "value"), [("terminated", 1), ("truncated", 2)])
def test_it_finds_the_best_action_and_bootstraps_only_after_a_time_limit(ending, value):
    options = QUICK | {"reward_rms": None, "initial_alpha": 1e-3, "target_entropy": None}
    agent = agent_for(Dial(), "sac", **options).learn(Dial(ending), 1500)
    assert agent.policy().act([1])[0] == pytest.approx(7, abs=0.5)
    assert agent.metrics["q_value"] == pytest.approx(value, abs=0.1)


def test_the_entropy_follows_its_falling_target():
    schedule = {"target_entropy": -0.5, "target_entropy_decay_steps": 1500}
    entropy = train(sac(steps=3072, **schedule)).updates["entropy"]
    assert entropy.head(5).mean() > 0
    assert entropy.tail(10).mean() == pytest.approx(-0.5, abs=0.15)


def test_the_units_of_the_reward_do_not_matter():
    def actions(prize, **params):
        return train(sac(kwargs={"prize": prize}, **params)).trace["action"].to_list()

    assert actions(2.0**-10) == actions(2.0**10)
    assert actions(2.0**-10, reward_rms=None) != actions(2.0**10, reward_rms=None)


@pytest.mark.parametrize(
    ("env", "params"), [("Pendulum-v1", {"prioritized": True}), ("gymnax/Pendulum-v1", {})]
)
def test_a_resumed_run_equals_an_unbroken_one(env, params):
    document = sac(env, steps=384, sections={"rollout": {"num_envs": 2}}, **params)
    train(document, "whole")
    train(document, "cut", hooks=[StopAt(150)])
    train(document, "cut")
    assert_same_run("whole/run", "cut/run")


def test_every_method_composes_on_it():
    timer = {"every_steps": 128}
    own = {"ewc": timer, "redo": timer, "reset": {"every_steps": 256}, "freeze": {"at_step": 448}}
    own["continual_backprop"] = {"maturity_gradient_steps": 8, "replacement_rate": 0.01}
    names = [name for name, entry in METHODS.entries().items() if entry.is_built_in]
    methods = [{"name": name, **own.get(name, {})} for name in names]
    updates = train(
        sac("Pendulum-v1", steps=512, methods=methods, diagnostics_every_steps=64)
    ).updates
    acted = ("ewc_loss", "replay_loss", "l2_init_loss", "continual_backprop_replaced", "frozen")
    assert [name for name in acted if not updates[name].max() > 0] == []
    assert updates["dormant_share/critic_2/0"].null_count() == 0


@pytest.mark.parametrize(
    "method",
    [
        {"name": "replay", "policy_cloning": 30},
        {"name": "ewc", "every_steps": 512, "strength": 1000},
    ],
)
def test_a_method_against_forgetting_holds_the_policy(method):
    def drift(methods):
        agent = agent_for(Dial(), "sac", methods=methods, **QUICK).learn(Dial(), 1024)
        before = agent.policy().act([1])[0]
        return abs(agent.learn(Dial(prize=-1.0), 448).policy().act([1])[0] - before)

    assert drift([method]) < drift([]) / 2


def test_a_run_starts_from_anothers_policy():
    train(sac(), "first")
    started = sac(learning_rate=0, sections={"run": {"start_from": "first/run"}})
    train(started, "second")
    first, second = (final_arrays(f"{x}/run") for x in ("first", "second"))
    names = [name for name in first if name.startswith("policy/weights")]
    assert any("critic_2" in name for name in names)
    np.testing.assert_equal(*([arrays[name] for name in names] for arrays in (first, second)))


@pytest.mark.parametrize(
    ("space", "params", "message"),
    [
        (spaces.Discrete(2), {}, "Box actions with finite bounds"),
        (spaces.Box(0, np.inf, (1,)), {}, "Box actions with finite bounds"),
        (Dial.action_space, {"target_entropy": 1}, "target_entropy"),
        (Dial.action_space, {"shared_sizes": [8]}, "shared_sizes"),
        (Dial.action_space, {"methods": [{"name": "redo", "groups": "critic"}]}, "critic_1"),
    ],
)
def test_what_it_cannot_do_is_refused(space, params, message):
    with pytest.raises(InputError, match=message):
        sealegs.Agent("sac", Dial.observation_space, space, **params)
