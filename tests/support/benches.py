"""PPO with no environment around it, for calling a method's parts directly."""

import jax
import numpy as np

from sealegs.algorithms import Block, Rollout, Task
from sealegs.algorithms.methods import Update
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.ppo.algorithm import PPO
from sealegs.algorithms.ppo.settings import PPOSettings
from sealegs.policies.actions import Discrete
from sealegs.policies.observations import ObservationLayout, Part

INPUTS, ROWS = 3, 32


class Bench:
    """Its weights and Adam's moments are random, so that no zero hides a mistake."""

    def __init__(self, method, actions=None, **params):
        self.rng = np.random.default_rng(0)
        layout = ObservationLayout([Part("numbers", shape=(INPUTS,))])
        self.task = Task(layout, actions or Discrete(4), ROWS, 10**6)
        params = {"hidden_sizes": [6, 5], "normalize_observations": False, **params}
        params = {"buffer_steps": None, "epochs": 4, **params}
        ppo = PPO(self.task, PPOSettings.parse({**params, "methods": [method] * bool(method)}))
        self.method = next(iter(ppo.methods.by_name.values()))
        self.host, state = self.method.host, ppo.init()
        self.initial = Params(
            self.flat(state.params["weights"]), state.opt_state, {}, state.statistics
        )
        size = self.initial.weights.size
        adam = self.initial.optimizer._replace(mu=self.normal(size), nu=self.normal(size) ** 2)
        adam = adam._replace(count=adam.count + 1000)
        weights = self.initial.weights + self.normal(size) / 3
        self.params = self.initial._replace(weights=weights, optimizer=adam)
        self.state = self.method.init(self.initial)
        self.observation = self.normal(ROWS, INPUTS)

    def normal(self, *shape):
        return self.rng.standard_normal(shape, np.float32)

    def tree(self, flat):
        return jax.tree.map(np.array, jax.jit(self.host.unflatten)(flat))

    def flat(self, tree):
        return np.concatenate([np.ravel(x) for x in jax.tree.leaves(tree)])

    def update(self, window=0, mask=None, gradient_steps=1, **fields):
        drawn = jax.tree.map(lambda x: x[0], self.method.draw(Block(window, 1, self.task)))
        steps = Rollout(self.observation, None, None, None, None, None, mask)
        return Update(self.params, steps, gradient_steps, drawn=drawn, **fields)


def forward(tower, x, activation=np.tanh):
    """Every layer's output in 64 bits, from nothing but the weights."""
    outputs = []
    for index, layer in enumerate(tower["layers"], start=1):
        x = np.float64(x) @ layer["weight"] + layer["bias"]
        outputs.append(x := x if index == len(tower["layers"]) else activation(x))
    return outputs


def relu(x):
    return np.maximum(x, 0)


def softmax(logits, mask=True):
    odds = np.exp(logits) * mask
    return odds / odds.sum(-1, keepdims=True)
