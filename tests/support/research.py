"""Optimisers, methods and algorithms as a researcher would write them."""

import jax.numpy as jnp
import numpy as np
import optax

from sealegs.algorithms import GradientAlgorithm
from sealegs.algorithms.methods import Method


def nesterov(learning_rate, momentum=0.5):
    return optax.chain(optax.trace(momentum, nesterov=True), optax.scale(-learning_rate))


def nothing(learning_rate):
    return None


class Counting(Method):
    """Scales each gradient, and counts them."""

    def __init__(self, scale=1.0):
        self.scale = scale

    def init(self, params):
        return 0

    def transform_gradients(self, gradients, weights, count, update):
        return self.scale * gradients, count + 1

    def measure(self, params, count, update):
        return {"gradients_seen": count}


class Rehearsal(Method):
    """Remembers the first window's observations and outputs, and holds the network to those."""

    def __init__(self, strength=1.0):
        self.strength = strength

    def blank_memory(self):
        rows, policy = self.host.task.window_steps, self.host.policy
        sizes = {"inputs": policy.observations.size, "outputs": policy.actions.outputs}
        return {name: np.zeros((rows, size)) for name, size in sizes.items()} | {"is_set": False}

    def remember(self, update):
        inputs = self.host.inputs(update.before, update.steps.observation)
        new = {
            "inputs": inputs,
            "outputs": self._outputs(update.before.weights, inputs),
            "is_set": True,
        }
        return {
            name: jnp.where(update.memory["is_set"], update.memory[name], x)
            for name, x in new.items()
        }

    def loss(self, weights, state, update, index):
        now = self._outputs(weights, update.memory["inputs"])
        return self.strength * ((now - update.memory["outputs"]) ** 2).mean()

    def _outputs(self, weights, inputs):
        return self.host.policy.network.actor(jnp, self.host.unflatten(weights), inputs)


class TwoLosses(GradientAlgorithm):
    """Pulls the critic to 1 by one loss, and the actor to action 1 by another."""

    separate_optimizers = True

    def learn(self, params, rollout, context):
        inputs = self.inputs(params, rollout.rows().observation)

        def loss(goal):
            def of(weights):
                distribution, value = self.policy.evaluate(jnp, weights, inputs, None)
                return ((value - goal) ** 2 - goal * distribution[:, 1]).mean(), {}

            return of

        params, _ = context.gradient_step(params, loss(1.0), groups=["critic"])
        params, _ = context.gradient_step(params, loss(1.0), groups=["critic"])
        return context.gradient_step(params, loss(5.0), groups=["actor"])
