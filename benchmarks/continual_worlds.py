"""The worlds of the forgetting and plasticity studies. See continual.py."""

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from sealegs.envs.axes import Number
from sealegs.envs.compiled import CompiledEnv, Outcome, Start
from sealegs.envs.gymnax_env import GymnaxEnv

STATIONS, SENSORS = 5, 10
_USUAL_SIZES = np.array([0.5, 0.5, 0.05, 0.5])
_WIRING = np.random.default_rng(0).normal(size=(STATIONS, SENSORS, 4)) / _USUAL_SIZES


class Stations(GymnaxEnv):
    """CartPole, seen through sensors that each `station` wires to the state in its own way.

    A station's observations fill a subspace of their own, so one observation tells which it is.
    """

    def __init__(self):
        super().__init__("CartPole-v1", {})
        self.axes = {"station": Number(0, integer=True)}
        self.observation_space = spaces.Box(-np.inf, np.inf, (SENSORS,), np.float32)

    def reset(self, key, params):
        return self._shown(super().reset(key, {}), params)

    def step(self, state, action, params, noise):
        return self._shown(super().step(state, action, {}, noise), params)

    def _shown(self, result, params):
        wiring = jnp.asarray(_WIRING, jnp.float32)[params["station"]]
        return result._replace(observation=wiring @ result.observation)


class Sorter(CompiledEnv):
    """Shows four pairs of numbers, and pays 1 for naming the pair with the largest sum."""

    observation_space = spaces.Box(-np.inf, np.inf, (8,), np.float32)
    action_space = spaces.Discrete(4)
    episodic = False

    def reset(self, key, params):
        numbers = self.draw(key)
        return Start(numbers, numbers)

    def draw(self, key):
        return jax.random.normal(key, (8,))

    def step(self, state, action, params, noise):
        return Outcome(noise, noise, action == state.reshape(4, 2).sum(1).argmax())
