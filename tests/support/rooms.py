"""One small world in two forms, whose spaces come in any size.

It shows its age in each of `2 x size` cells, has `size` actions, and pays its `level`. Episodes
last `length` steps, or else end by chance.
"""

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from sealegs.envs.axes import Number
from sealegs.envs.compiled import CompiledEnv, Outcome, Start


class _Plan:
    def __init__(self, size=2, level=1.0, length=10, locked=None):
        self.observation_space = spaces.Box(0, np.inf, (2, size))
        self.action_space = spaces.Discrete(size)
        self.level, self.axes = level, {"level": Number(level)}
        self._size, self._length, self._locked = size, length, locked

    def _mask(self):
        return None if self._locked is None else np.arange(self._size) != self._locked


class Room(_Plan, gymnasium.Env):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._age = 0
        return self._show()

    def step(self, action):
        assert action in self.action_space
        self._age += 1
        ends = self._age == self._length if self._length else self.np_random.random() < 0.15
        observation, info = self._show()
        return observation, self.level, ends, False, info

    def _show(self):
        info = {"age": self._age} | ({} if self._locked is None else {"action_mask": self._mask()})
        return np.full((2, self._size), self._age + 1, np.float32), info


class CompiledRoom(_Plan, CompiledEnv):
    def reset(self, key, params):
        return Start(
            {"age": 0, "dust": jnp.zeros(self._size), "key": key}, jnp.ones((2, self._size))
        )

    def step(self, state, action, params, noise):
        age = state["age"] + 1
        ends = age == self._length if self._length else jax.random.uniform(noise) < 0.15
        state = {**state, "age": age, "dust": state["dust"].at[action].add(0.5)}
        observation = jnp.full((2, self._size), 1 + 2 * state["dust"].sum())
        return Outcome(state, observation, params["level"], ends, info={"age": age})

    def action_mask(self, state):
        return None if self._locked is None else jnp.asarray(self._mask())
