"""Small compiled environments with known behaviour."""

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from sealegs.envs.axes import Number, Weights
from sealegs.envs.compiled import CompiledEnv, Outcome, Start


class Gauge(CompiledEnv):
    """Pays the value of its `level` axis, so a trace shows the axis at every step."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self, length=None, nan_at=None):
        self.axes = {"level": Number(1.0), "mix": Weights({"a": 1, "b": 0})}
        self.episodic = length is not None
        self._length, self._nan_at = length or -1, nan_at

    def reset(self, key, params):
        return Start({"age": 0, "hoard": 0}, jnp.array([0, jax.random.uniform(key)]))

    def draw(self, key):
        return jax.random.uniform(key)

    def step(self, state, action, params, noise):
        state = {"age": state["age"] + 1, "hoard": (state["hoard"] * 3.0 + action + 0.5) % 11}
        reward = self._pay(state, params, noise)
        if self._nan_at is not None:
            reward = jnp.where(state["age"] == self._nan_at + 1, jnp.nan, reward)
        info = {"share_of_b": params["mix"][1], "hoard": state["hoard"]}
        observation = jnp.array([state["age"] % 7, noise])
        return Outcome(state, observation, reward, state["age"] == self._length, info=info)

    def _pay(self, state, params, noise):
        return params["level"]


class Hoarder(Gauge):
    """Its reward depends on every action so far, and on chance."""

    def _pay(self, state, params, noise):
        return params["level"] * state["hoard"] / 11 + noise


class Gate(CompiledEnv):
    """Allows one of four actions, chosen afresh at each step, and pays 1 for taking it."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(4)
    episodic = False

    def __init__(self, closes_at=-1):
        self._closes_at = closes_at

    def reset(self, key, params):
        return Start((0, 0), jnp.zeros(1))

    def step(self, state, action, params, noise):
        after = (jax.random.randint(noise, (), 0, 4), state[1] + 1)
        return Outcome(after, jnp.zeros(1), action == state[0])

    def action_mask(self, state):
        return (jnp.arange(4) == state[0]) & (state[1] != self._closes_at)


class SelfLabelling(Gauge):
    regime_labels = ("calm", "storm")

    def step(self, state, action, params, noise):
        outcome = super().step(state, action, params, noise)
        return outcome._replace(info={"regime": (state["age"] >= 10).astype(int)})
