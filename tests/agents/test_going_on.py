"""An agent goes on soundly after an interrupt, a new episode, a load or a new wrapper."""

import copy
import os
import pickle
import signal

import gymnasium
import jax
import numpy as np
import pytest
import torch_networks
from by_hand import agent_for, drive
from gymnasium.wrappers import NormalizeObservation

import sealegs
from sealegs.algorithms.methods import Method
from sealegs.config.registry import METHODS
from sealegs.errors import InputError

CARTPOLE = gymnasium.make("CartPole-v1")
SMALL = {"hidden_sizes": [8]}
DQN = SMALL | {"warmup_steps": 32, "buffer_steps": 256}


def interrupt_next_update(agent):
    update = agent.learner._update

    def interrupted(*arguments):
        result, agent.learner._update = update(*arguments), update
        os.kill(os.getpid(), signal.SIGINT)
        return result

    agent.learner._update = interrupted


def test_ctrl_c_in_an_update_leaves_the_agent_as_if_it_had_paused():
    whole = agent_for(CARTPOLE, "dqn", **DQN).learn("CartPole-v1", 512)
    agent = agent_for(CARTPOLE, "dqn", **DQN).learn("CartPole-v1", 100)
    interrupt_next_update(agent)
    with pytest.raises(KeyboardInterrupt):
        agent.learn("CartPole-v1", 10**9)
    agent.save("saved")
    agent.learn("CartPole-v1", 512 - agent.steps)
    np.testing.assert_equal(*(jax.tree.leaves(x.state.params) for x in (agent, whole)))

    interrupt_next_update(agent)
    with pytest.raises(KeyboardInterrupt):
        drive(agent, CARTPOLE, 100)
    assert sealegs.load_agent(agent.save("saved")).steps == 576


@pytest.mark.parametrize(
    ("name", "env"), [("random", "CartPole-v1"), ("ppo", "gymnax/CartPole-v1")]
)
def test_a_new_episode_never_takes_steps_back(name, env):
    agent = agent_for(CARTPOLE, name)
    assert [agent.learn(env, 50, seed=seed).steps for seed in np.arange(4)] == [50, 100, 150, 200]
    assert bool(agent.metrics) == (name == "ppo")
    loaded = sealegs.load_agent(agent.save("saved"))
    assert (loaded.steps, loaded.metrics) == (200, agent.metrics)
    assert drive(loaded, CARTPOLE, 130)[1].steps == 330
    assert (loaded.metrics != agent.metrics) == (name == "ppo")


def normalized():
    return NormalizeObservation(gymnasium.make("CartPole-v1"))


def exported_count(agent):
    manifest = sealegs.load_bundle(agent.export("bundle", overwrite=True)).manifest
    return manifest["wrapper_statistics"]["NormalizeObservation"]["count"]


def test_a_wrappers_statistics_follow_the_agent():
    env = normalized()
    agent = drive(agent_for(env, **SMALL).learn(env, 100), env, 100)[1]
    assert exported_count(agent) == env.obs_rms.count > 200
    loaded = sealegs.load_agent(agent.save("saved"))
    with pytest.raises(InputError, match="trained behind the wrapper"):
        loaded.learn("CartPole-v1", 1)
    assert exported_count(loaded.learn(normalized, 1)) == pytest.approx(env.obs_rms.count + 2)


def test_a_bound_method_is_the_same_factory_each_time():
    class Plant:
        built = 0

        def make(self):
            self.built += 1
            return gymnasium.make("CartPole-v1")

    agent, plant = agent_for(CARTPOLE, "random", seed=np.int64(3)), Plant()
    for _ in range(3):
        agent.learn(plant.make, np.int64(5))
    assert (plant.built, agent.steps) == (1, 15)
    with pytest.raises(InputError, match="seed must be a whole number"):
        agent.learn(plant.make, 5, seed=-1)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_copy_is_refused_with_the_way_to_make_one(duplicate):
    with pytest.raises(TypeError, match="load_agent"):
        duplicate(agent_for(CARTPOLE, "random"))


def test_a_network_class_can_come_with_kwargs():
    policy = {"id": torch_networks.ActorCritic, "kwargs": {"width": 3}}
    weights = agent_for(CARTPOLE, policy=policy).state.params["weights"]["module"]
    assert weights["trunk.bias"].shape == (3,)


class Halves(Method):
    def init(self, params):
        return {"sum": 0}

    def after_update(self, params, state, update):
        return params, {"sum": state["sum"] + 0.5}


class Forgetful(Method):
    def transform_gradients(self, gradients, weights, state, update):
        return gradients


@pytest.mark.parametrize(
    ("method", "message"), [(Halves, "mine/sum starts as int32"), (Forgetful, "mine.*must return")]
)
def test_a_methods_mistake_is_named(method, message, monkeypatch):
    monkeypatch.setattr(METHODS, "_entries", dict(METHODS.entries()))
    METHODS.add("mine", method)
    with pytest.raises(InputError, match=message):
        agent_for(CARTPOLE, methods=["mine"], **SMALL).learn(CARTPOLE, 64)
