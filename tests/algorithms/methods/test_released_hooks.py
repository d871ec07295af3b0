"""A method that uses every hook and value that the manual of version 0.1 shows."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from experiments import experiment, train

from sealegs.algorithms.methods import Method, Triggered
from sealegs.config.registry import METHODS


class Settings(Triggered):
    follow: float = 0.5


class Everything(Method):
    def __init__(self, settings):
        self.trigger = self.settings = settings

    def attach(self, host):
        super().attach(host)
        assert host.policy is not None
        self.rows = host.task.window_steps

    def init(self, learnt):
        return {"average": learnt.weights, "boundaries": 0.0}

    def blank_memory(self):
        return np.zeros(self.rows, np.float32)

    def draw(self, block):
        rng = block.generator(self.host.seed, "a purpose")
        return rng.random(block.windows, np.float32), self.host.draw_keys(block, "keys")

    def remember(self, update):
        return update.memory + update.steps.reward

    def loss(self, weights, state, update, index):
        return jnp.sum(self.host.regularized * (weights - state["average"]) ** 2)

    def after_step(self, weights, state, learning_rate):
        return weights * (1 - learning_rate)

    def on_boundary(self, learnt, state, update):
        fresh = self.host.fresh_weights(update.drawn[1])
        return learnt._replace(weights=fresh), state | {"boundaries": state["boundaries"] + 1}

    def after_update(self, learnt, state, update):
        average = state["average"] + self.settings.follow * (learnt.weights - state["average"])
        return learnt, state | {"average": average}

    def measure(self, learnt, state, update):
        adam = learnt.optimizer
        others = learnt.policy, learnt.statistics, self.host.unflatten(learnt.weights)
        return {
            "boundaries": state["boundaries"],
            "remembered": update.memory.mean(),
            "adam_steps": adam.count / update.gradient_steps,
            "moments": jnp.abs(adam.mu).sum() + adam.nu.sum(),
            "inputs": self.host.inputs(update.before, update.steps.observation).shape[1],
            "others": len(jax.tree.leaves(others)),
        }


@pytest.mark.parametrize("backend", ["ppo", "ppo_lcm"])
def test_it_runs_unchanged(backend, monkeypatch):
    monkeypatch.setattr(METHODS, "_entries", dict(METHODS.entries()))
    METHODS.add("everything", Everything, Settings)
    methods = [{"name": "everything", "every_steps": 128}]
    algorithm = {"name": backend, "params": {"hidden_sizes": [8], "methods": methods}}
    last = train(experiment("CartPole-v1", None, algorithm, steps=256)).updates.row(-1, named=True)
    updates = 256 // 64
    assert [last[x] for x in ("boundaries", "remembered", "adam_steps")] == [2, updates, updates]
    assert (last["inputs"], last["moments"] > 0, last["everything_loss"] > 0) == (4, True, True)
