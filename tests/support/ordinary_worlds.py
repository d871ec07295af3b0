"""Environments as people write them, mistakes included. Documents name them `ordinary_worlds:X`."""

import random
import sys
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from worlds import Gauge, Hoarder, SavingHoarder


class GlobalDice(Gauge):
    """Draws from the process-wide generators, and seeds them in `reset` if `seeds`."""

    def __init__(self, seeds=True):
        super().__init__(length=23)
        self._seeds = seeds

    def reset(self, *, seed=None, options=None):
        if seed is not None and self._seeds:
            np.random.seed(seed % 2**32)
            random.seed(seed)
        return super().reset(seed=seed)

    def _pay(self, action):
        return np.random.normal() + random.random()


class SavingGlobalDice(GlobalDice):
    def state_dict(self):
        return {"age": self._age}

    def load_state_dict(self, state):
        self._age = state["age"]


class Outage(gymnasium.Wrapper):
    """Fails half-way through a call, for as long as the file `outage` exists."""

    steps = 0

    def __init__(self, env, at, fault):
        super().__init__(env)
        self._at, self._fault = at, fault

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        Outage.steps += 1
        if Outage.steps > self._at and Path("outage").exists():
            if self._fault == "nan":
                return observation, np.nan, *rest
            raise ConnectionError("the plant does not answer")
        return observation, reward, *rest


class SavingOutage(Outage):
    def state_dict(self):
        return {}

    def load_state_dict(self, state):
        pass


def unreliable(saves, at, fault="raise"):
    return SavingOutage(SavingHoarder(), at, fault) if saves else Outage(Hoarder(), at, fault)


class Live(Gauge):
    """Never repeats, and counts the actions that reach it."""

    actions = 0

    def _pay(self, action):
        Live.actions += 1
        return np.random.default_rng().random()


RESULTS = {
    "reward of shape (1,)": lambda o, r, a, b, i: (o, np.array([r]), a, b, i),
    "flags as numbers": lambda o, r, a, b, i: (o, r, 0, np.array([False]), i),
    "a list": lambda o, r, a, b, i: [list(o), int(r), a, b, i],
    "a column": lambda o, r, a, b, i: (o[:, None], r, a, b, i),
    "four values": lambda o, r, a, b, i: (o, r, a, i),
    "nothing": lambda *_: None,
    "two rewards": lambda o, r, a, b, i: (o, np.array([r, r]), a, b, i),
    "no reward": lambda o, r, a, b, i: (o, None, a, b, i),
    "reward as text": lambda o, r, a, b, i: (o, "1.0", a, b, i),
    "one number": lambda o, r, a, b, i: (o[0], r, a, b, i),
    "too short": lambda o, r, a, b, i: (o[:1], r, a, b, i),
    "no observation": lambda o, r, a, b, i: (None, r, a, b, i),
    "flags per part": lambda o, r, a, b, i: (o, r, np.zeros(2, bool), b, i),
    "info for a flag": lambda o, r, a, b, i: (o, r, a, i, b),
    "no info": lambda o, r, a, b, i: (o, r, a, b, None),
    "mask of logits": lambda o, r, a, b, i: (o, r, a, b, {"action_mask": [0, -np.inf]}),
    "exit": lambda *_: sys.exit(0),
}


class Odd(Gauge):
    def __init__(self, result):
        super().__init__()
        self._change = RESULTS[result]

    def step(self, action):
        return self._change(*super().step(action))


class Valve(gymnasium.Env):
    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, low, high, dtype):
        self.action_space = spaces.Box(low, high, (1,), np.dtype(dtype).type)

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        assert action.dtype == self.action_space.dtype
        assert action in self.action_space, repr(action)
        return np.ones(1, np.float32), float(action[0]), False, False, {}


class Screen(gymnasium.Env):
    """Shows a colour picture, which is red or blue, and pays for naming it."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape=(12, 24, 3), shown=None):
        self.observation_space = spaces.Box(0, 255, tuple(shape), np.uint8)
        self._shown = tuple(shown or shape)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show(), {}

    def step(self, action):
        reward = float(action == self._colour)
        return self._show(), reward, False, False, {}

    def _show(self):
        self._colour = self.np_random.integers(2)
        return np.full(self._shown, 200 * self._colour, np.uint8)


class Thermometer(gymnasium.Env):
    """Reads about 1,000, and pays for saying whether it is above. An episode is one step."""

    observation_space = spaces.Box(0, 2000, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._is_hot = self.np_random.integers(2)
        self._reading = np.float32([995 + 10 * self._is_hot])
        return self._reading, {}

    def step(self, action):
        return self._reading, float(action == self._is_hot), True, False, {}
