"""Optimisers, gradient methods, activations and algorithms of a researcher's own."""

import re
import sys
from pathlib import Path

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import research
from by_hand import agent_for, drive
from experiments import StopAt, assert_same_run, experiment, regime, train
from worlds import Switchboard

import sealegs
from sealegs.algorithms import GradientSettings
from sealegs.algorithms.contexts.algorithm import Contexts
from sealegs.algorithms.contexts.settings import ContextSettings
from sealegs.algorithms.optimizer import Optimizer
from sealegs.algorithms.parameters import ParameterGroups
from sealegs.config.plugins import load_plugins
from sealegs.config.registry import BACKENDS, METHODS
from sealegs.errors import InputError
from sealegs.policies.activations import ACTIVATIONS

PPO = {"hidden_sizes": [8], "epochs": 2, "minibatch_size": 64, "learning_rate": 0.02, "gamma": 0}
DQN = {
    "shared_sizes": [],
    "hidden_sizes": [8],
    "warmup_steps": 64,
    "learning_rate": 0.02,
    "gamma": 0,
}


@pytest.fixture(autouse=True)
def _own_registries(monkeypatch):
    for registry in (BACKENDS, METHODS):
        monkeypatch.setattr(registry, "_entries", dict(registry.entries()))
    monkeypatch.setattr("sealegs.config.plugins._loaded", {})
    METHODS.add("counting", research.Counting)
    METHODS.add("rehearsal", research.Rehearsal)


def document(name="ppo", steps=512, **params):
    params = {**{"ppo": PPO, "dqn": DQN}.get(name, {}), **params}
    return experiment("worlds:Switchboard", None, {"name": name, "params": params}, steps=steps)


def moved(agent, steps=128):
    """How far each parameter group goes in some steps."""
    before = agent.state.params["weights"]
    after = agent.learn(Switchboard(), steps).state.params["weights"]
    gaps = jax.tree.map(lambda a, b: float(abs(a - b).sum()), before, after)
    return {group: sum(jax.tree.leaves(gap)) for group, gap in gaps.items()}


@pytest.mark.parametrize(
    ("optimizer", "reference"),
    [
        (None, optax.adam(0.1, eps=1e-5)),
        ("adamw", optax.adamw(0.1)),
        ({"id": "sgd", "kwargs": {"momentum": 0.9, "learning_rate": 0.3}}, optax.sgd(0.3, 0.9)),
        ("muon", optax.contrib.muon(0.1)),
        ("lamb", optax.lamb(0.1)),
        ("research:nesterov", research.nesterov(0.1)),
        (
            {"critic": "sgd", "default": "lamb"},
            optax.partition(
                {"actor": optax.lamb(0.1), "critic": optax.sgd(0.1)},
                {"actor": "actor", "critic": "critic"},
            ),
        ),
    ],
    ids=["default", "adamw", "sgd", "muon", "lamb", "factory", "by group"],
)
def test_an_optimiser_takes_the_steps_that_optax_does_on_the_tree(optimizer, reference):
    rng = np.random.default_rng(0)

    def tree():
        shapes = {"actor": {"bias": (3,), "weight": (4, 3)}, "critic": {"weight": (4, 2)}}
        return jax.tree.map(
            lambda x: rng.standard_normal(x, np.float32), shapes, is_leaf=lambda x: type(x) is tuple
        )

    expected = tree()
    groups = ParameterGroups(expected)
    settings = GradientSettings.parse(
        {"optimizer": optimizer, "learning_rate": 0.1, "max_grad_norm": None}
    )
    ours, weights = Optimizer(settings, groups), groups.flatten(expected)
    state, their_state = ours.init(weights), reference.init(expected)
    for gradients in (tree(), tree(), tree()):
        weights, state = ours.step(weights, groups.flatten(gradients), state, 1.0)
        updates, their_state = reference.update(gradients, their_state, expected)
        expected = optax.apply_updates(expected, updates)
    np.testing.assert_allclose(weights, groups.flatten(expected), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("optimizer", [None, "adamw", "radam"])
def test_a_replaced_units_first_step_is_that_of_a_new_optimiser(optimizer):
    groups = ParameterGroups({"actor": np.ones(2, np.float32)})
    settings = GradientSettings.parse({"optimizer": optimizer, "max_grad_norm": None})
    ours, weights = Optimizer(settings, groups, per_weight=True), jnp.ones(2)
    step = jax.jit(lambda state: ours.step(weights, jnp.ones(2), state, 1.0))
    state = ours.init(weights)
    first = 1 - float(step(state)[0][0])
    state = jax.lax.fori_loop(0, 3000, lambda _, state: step(state)[1], jax.device_put(state))
    restarted = ours.restart(state, weights, np.array([True, False]))
    assert 1 - float(step(restarted)[0][0]) == pytest.approx(first, rel=1e-3)
    assert step(restarted)[0][1] == step(state)[0][1]


@pytest.mark.parametrize(
    ("name", "optimizer"), [("ppo", "muon"), ("dqn", {"actor": "muon"}), ("ppo", "lbfgs")]
)
def test_another_optimiser_learns_and_resumes_exactly(name, optimizer):
    options = {"epsilon_decay_steps": 100} if name == "dqn" else {"anneal_learning_rate": True}
    config = document(name, 4096, optimizer=optimizer, methods=["l2_init"], **options)
    assert train(config, "whole").trace["reward"].tail(100).mean() > 0.85
    train(config, "cut", hooks=[StopAt(200)])
    train(config, "cut")
    assert_same_run("whole/run", "cut/run")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"optimizer": "moun"}, r"params\.optimizer: .*Did you mean 'muon'"),
        ({"optimizer": {"id": "sgd", "kwargs": {"momentun": 1}}}, "Did you mean 'momentum'"),
        ({"optimizer": {"critc": "sgd"}}, "no parameter group 'critc'"),
        ({"optimizer": "research:nothing"}, "returned a NoneType"),
        ({"optimizer": "muon", "methods": ["continual_backprop"]}, "cannot restart"),
        ({"methods": [{"name": "l2_init", "groups": ["body"]}]}, r"methods\.0\.groups: .*'body'"),
        ({"methods": [{"name": "freeze", "at_step": 0, "groups": ["actor"]}]}, "whole learner"),
    ],
)
def test_what_cannot_work_is_refused_by_name(params, message):
    with pytest.raises(InputError, match=message):
        sealegs.Trainer(document(**params))


@pytest.mark.parametrize(("name", "steps"), [("ppo", 16), ("dqn", 128)])
def test_a_method_sees_every_gradient_and_keeps_state_across_steps(name, steps):
    assert train(document(name, methods=["counting"])).updates["gradients_seen"][-1] == steps


def test_a_method_acts_only_on_its_groups():
    silenced = {"name": "counting", "scale": 0.0, "groups": ["critic"]}
    assert moved(agent_for(Switchboard(), methods=[silenced], **PPO))["critic"] == 0
    noisy = {"name": "shrink_perturb", "groups": "actor"}
    distances = moved(agent_for(Switchboard(), methods=[noisy], **PPO | {"learning_rate": 0}))
    assert (distances["actor"] > 0, distances["critic"]) == (True, 0)


def test_a_method_with_memory_works_on_dqn():
    def loss(strength):
        method = {"name": "rehearsal", "strength": strength}
        return train(document("dqn", methods=[method])).updates["rehearsal_loss"][-1] / strength

    assert loss(100.0) < loss(1e-6) / 10


def test_groups_can_be_trained_by_losses_of_their_own():
    BACKENDS.add("two_losses", research.TwoLosses, GradientSettings)
    agent = agent_for(
        Switchboard(), "two_losses", learning_rate=0.02, window_steps=4, hidden_sizes=[4]
    )
    state = agent.learn(Switchboard(), 800).state
    assert (state.opt_state["actor"].count, state.opt_state["critic"].count) == (200, 400)
    distribution, value = agent.algorithm.policy.evaluate(
        np, state.params["weights"], np.ones((1, 1), "f"), None
    )
    assert (np.exp(distribution[0, 1]) > 0.9, value[0]) == (True, pytest.approx(1, abs=0.1))


@pytest.mark.parametrize("name", sorted(ACTIVATIONS.keys() - {"crelu"}))
def test_an_activation_equals_jaxs_own_on_numpy_and_in_its_gradient(name):
    x, theirs = np.float32([-200, -3, -0.5, 0.25, 2, 200]), getattr(jax.nn, name)
    np.testing.assert_allclose(ACTIVATIONS[name](np, x), theirs(x), atol=1e-6)
    slopes = (jax.vmap(jax.grad(f))(x) for f in (lambda x: ACTIVATIONS[name](jnp, x), theirs))
    np.testing.assert_allclose(*slopes, atol=1e-5)


@pytest.mark.parametrize("activation", ["crelu", "elu", "silu"])
def test_an_activation_trains_with_unit_methods_and_exports(activation):
    methods = [{"name": "redo", "every_steps": 128, "threshold": 0.3}]
    methods += [
        {"name": "continual_backprop", "maturity_gradient_steps": 2, "replacement_rate": 0.01}
    ]
    config = document(
        steps=1024,
        activation=activation,
        shared_sizes=[6],
        methods=methods,
        diagnostics_every_steps=512,
    )
    assert train(config, "out").updates["continual_backprop_replaced"][-1] > 0
    policy = sealegs.load_bundle(sealegs.export_bundle("out/run", "bundle", onnx=True))
    assert [policy.act([sign]) for sign in (-1, 1)] == [0, 1]
    rows = len(policy.params["weights"]["actor"]["layers"][0]["weight"])
    assert rows == (12 if activation == "crelu" else 6)


def blocks(repository, page, kind):
    return re.findall(f"```{kind}\n(.*?)```", (repository / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def a2c(repository, monkeypatch):
    page = "algorithms/writing-an-algorithm.md"
    (code,), (text,) = (blocks(repository, page, kind) for kind in ("python", "yaml"))
    assert len(code.splitlines()) < 100
    Path("a2c.py").write_text(code)
    Path("a2c.yaml").write_text(text)
    monkeypatch.setattr(sys, "path", list(sys.path))
    load_plugins(["a2c.py"])
    yield
    del sys.modules["a2c"]


def test_the_manuals_algorithm_learns_with_l2_init(a2c):
    result = sealegs.run("a2c.yaml")
    assert result.trace["terminated"].tail(10_000).sum() < 10_000 / 100
    assert result.updates["l2_init_loss"].max() > 0


def test_a_plugins_algorithm_resumes_exports_and_is_an_agent(a2c):
    params = {"hidden_sizes": [8], "methods": [{"name": "ewc", "every_steps": 64}, "replay"]}
    config = experiment("CartPole-v1", None, {"name": "a2c", "params": params}, steps=200)
    actions = train(config, "whole").trace["action"].to_list()
    train(config, "cut", hooks=[StopAt(100)])
    train(config, "cut")
    assert_same_run("whole/run", "cut/run")
    env = gymnasium.make("CartPole-v1")
    assert drive(agent_for(env, "a2c", **params), env, 200)[0] == actions
    bundle, agent = (
        sealegs.load_bundle(sealegs.export_bundle("whole/run", "b")),
        sealegs.load_agent("whole/run"),
    )
    np.testing.assert_equal(bundle.params["normalizer"], agent.state.params["normalizer"])


def test_contexts_wrap_a_plugins_algorithm(a2c):
    entry = BACKENDS["a2c"]
    BACKENDS.add(
        "wrapped",
        lambda task, x: Contexts(entry.load()(task, x), ContextSettings()),
        entry.settings,
    )
    reversals = [regime("plain", 1536), regime("reversed", 1536, action_permutation=[1, 0])]
    sections = {"regimes": {"shift_mode": "cyclic", "regimes": reversals}}
    sections |= {"steps": 4 * 1536, "rollout": {"window_steps": 16}}

    def rewards_on_returning(name):
        algorithm = {
            "name": name,
            "params": {"hidden_sizes": [8], "gamma": 0, "learning_rate": 0.05},
        }
        rewards = train(experiment("worlds:Switchboard", None, algorithm, **sections)).trace[
            "reward"
        ]
        return [rewards[n * 1536 :][:200].mean() for n in (2, 3)]

    assert min(rewards_on_returning("wrapped")) > 0.9
    assert min(rewards_on_returning("a2c")) < 0.5


def test_the_manuals_gradient_method_and_optimiser_run(repository):
    code = blocks(repository, "methods/writing-a-method.md", "python")[1]
    (muon,) = (x for x in blocks(repository, "networks.md", "yaml") if "muon" in x)
    assert max(len(x.splitlines()) for x in (code, muon)) < 30
    Path("damping.py").write_text(code)
    load_plugins(["damping.py"])
    assert 0 < train(document(methods=["damp_reversals"])).updates["reversed_share"][-1] < 1
    Path("muon.yaml").write_text(muon)
    assert sealegs.run("muon.yaml").status == "finished"


def test_the_page_on_the_agent_runs_as_written(repository):
    exec(blocks(repository, "agent.md", "python")[0], names := {})
    assert (names["agent"].steps, Path("cartpole-policy").is_dir()) == (2500, True)
