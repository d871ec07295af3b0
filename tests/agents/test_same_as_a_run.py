"""An `Agent` takes the actions of a run, by hand or through `learn`, saved and loaded or not."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from by_hand import agent_for, drive
from experiments import PROGRAMS, experiment, train
from worlds import Gate, Hoarder

import sealegs
from sealegs.config.registry import BACKENDS

STEPS, WINDOW = 200, 32
PPO = {"hidden_sizes": [8], "epochs": 2, "learning_rate": 0.01}
DQN = {"shared_sizes": [], "hidden_sizes": [8], "warmup_steps": 32, "buffer_steps": 128}
DQN |= {"epsilon_decay_steps": 64, "learning_rate": 0.01}
BUNDLE = str(Path(__file__).parents[1] / "fixtures/v1/bundle")
CASES = {
    "ppo": ("CartPole-v1", PPO | {"methods": ["l2_init", {"name": "reset", "every_steps": 96}]}),
    "ppo_ewc": ("CartPole-v1", PPO | {"ewc_every_steps": 64, "ewc_samples": 16}),
    "ppo_lcm": ("Pendulum-v1", PPO),
    "dqn": ("Taxi-v4", DQN | {"prioritized": True}),
    "sac": ("Pendulum-v1", {"hidden_sizes": [8], "warmup_steps": 32, "buffer_steps": 128}),
    "discrete_hill_climbing": ("CartPole-v1", {}),
    "heuristic": ("sealegs/Inbound-v0", {}),
    "scripted": ("CartPole-v1", {"rule": "by_hand:lean"}),
    "random": ("Pendulum-v1", {}),
    "bundle": ("worlds:Hoarder", {"path": BUNDLE, "actions": "sampled"}),
}


def make(env):
    return Hoarder() if env == "worlds:Hoarder" else gymnasium.make(env)


def run_actions(name, env, params, kwargs=None):
    seeded = params if name == "heuristic" else params | {"seed": 3}
    algorithm, sections = {"name": name, "params": seeded}, {"run": {"seed": 3}}
    document = experiment(
        env, kwargs, algorithm, steps=STEPS, rollout={"window_steps": WINDOW}, **sections
    )
    return train(document).trace["action"].to_list()


def reloading(agent, step, moment):
    if (step, moment) in [(0, "acted"), (45, "acted"), (63, "observed"), (110, "observed")]:
        return sealegs.load_agent(agent.save("agent"), allow=["by_hand"])
    return agent


def test_every_backend_has_a_case():
    assert {name for name, entry in BACKENDS.entries().items() if entry.is_built_in} == {*CASES}


@pytest.mark.parametrize("name", CASES)
def test_by_hand_and_through_saves(name):
    env, params = CASES[name]
    expected = run_actions(name, env, params)
    assert len({str(action) for action in expected}) > 1
    for options in ({}, {"between": reloading}):
        agent = agent_for(make(env), name, seed=3, window_steps=WINDOW, **params)
        actions, agent = drive(agent, make(env), STEPS, seed=3, **options)
        assert (actions, agent.steps) == (expected, STEPS)


@pytest.mark.parametrize("options", [{}, {"between": reloading}], ids=["kept", "reloaded"])
def test_dqn_takes_the_next_mask_from_the_next_act(options):
    env = gymnasium.make("Taxi-v4")
    agents = [agent_for(env, "dqn", window_steps=WINDOW, **DQN) for _ in range(2)]
    told, _ = drive(agents[0], env, STEPS - 1)
    assert drive(agents[1], env, STEPS - 1, tells=False, **options)[0] == told


def test_a_mask_inside_the_observation_is_found():
    agent = agent_for(Gate("observation"), "dqn", seed=3, window_steps=WINDOW, **DQN)
    expected = run_actions("dqn", "worlds:Gate", DQN, {"convention": "observation"})
    assert drive(agent, Gate("observation"), STEPS, seed=3)[0] == expected


def weights_after_a_run(env):
    algorithm = {"name": "ppo", "params": PPO | {"seed": 3}}
    document = experiment(env, None, algorithm, steps=STEPS, run={"seed": 3})
    with sealegs.Trainer(document, programs=PROGRAMS) as trainer:
        trainer.train()
        return trainer.agent.state.params


@pytest.mark.parametrize("kind", ["object", "id", "factory", "compiled"])
def test_learning_in_several_calls_equals_one_run(kind):
    env = gymnasium.make("CartPole-v1")
    given = {
        "object": env,
        "id": "CartPole-v1",
        "factory": lambda: gymnasium.make("CartPole-v1"),
        "compiled": "gymnax/CartPole-v1",
    }[kind]
    agent = agent_for(env, seed=3, **PPO).learn(given, 70).learn(given, steps=STEPS - 70)
    assert agent.steps == STEPS
    assert agent.episode_returns
    assert "entropy" in agent.metrics
    np.testing.assert_equal(
        agent.state.params, weights_after_a_run(given if kind == "compiled" else "CartPole-v1")
    )
