"""Flax and Equinox modules for `algorithm.policy`, and one of our own."""

import equinox
import jax
import jax.numpy as jnp
from flax import linen, nnx

from sealegs.policies import MLP


def ours(width):
    return MLP(hidden_sizes=[width], shared_sizes=[width], activation="relu", layer_norm=True)


class Linen(linen.Module):
    outputs: int
    fault: str | None = None

    @linen.compact
    def __call__(self, x):
        hidden = jnp.tanh(linen.Dense(8)(x))
        hidden = linen.Dropout(0.5)(hidden, deterministic=self.fault != "dropout")
        hidden = linen.BatchNorm(use_running_average=self.fault != "batch_norm")(hidden)
        return linen.Dense(self.outputs)(hidden), linen.Dense(1)(hidden)


class NNX(nnx.Module):
    def __init__(self, inputs, outputs, rngs, fault=None):
        self.layers = nnx.List([nnx.Linear(inputs, 8, rngs=rngs), nnx.LayerNorm(8, rngs=rngs)])
        self.dropout = nnx.Dropout(0.5, deterministic=fault != "dropout", rngs=rngs)
        self.norm = nnx.BatchNorm(8, use_running_average=fault != "batch_norm", rngs=rngs)
        self.head = nnx.Linear(8, outputs + 1, rngs=rngs)

    def __call__(self, x):
        for layer in self.layers:
            x = nnx.gelu(layer(x))
        both = self.head(self.norm(self.dropout(x)))
        return both[:, :-1], both[:, -1]


class Equinox(equinox.Module):
    actor: equinox.nn.MLP
    critic: equinox.nn.MLP
    extra: equinox.Module

    def __init__(self, inputs, outputs, key, fault=None):
        first, second = jax.random.split(key)
        self.actor = equinox.nn.MLP(inputs, outputs, 8, 1, key=first)
        self.critic = equinox.nn.MLP(inputs, "scalar", 8, 1, key=second)
        self.extra = equinox.nn.Dropout(inference=fault != "dropout")
        if fault == "batch_norm":
            self.extra = equinox.nn.BatchNorm(inputs, "batch", mode="batch")

    def __call__(self, x):
        return self.actor(self.extra(x)), self.critic(x)


class Convolutional(linen.Module):
    outputs: int

    @linen.compact
    def __call__(self, images):
        x = linen.silu(linen.Conv(3, (3, 3), strides=2)(images.transpose(0, 2, 3, 1)))
        x = linen.max_pool(x, (2, 2))
        return linen.Dense(self.outputs)(x.reshape(x.shape[0], -1))
