"""Simulators as users write them, sound and faulty, named in documents as `simulators:Name`."""

import sqlite3

import gymnasium
import numpy as np
import worlds
from gymnasium import spaces


class Ledger(gymnasium.Env):
    """Keeps its stock in SQLite, whose connection can be neither pickled nor shared by threads."""

    observation_space = spaces.Box(0, np.inf, (1,), np.float32)
    action_space = spaces.Discrete(3)

    def __init__(self):
        self.demand = 1.0
        self._books = sqlite3.connect(":memory:")
        self._books.execute("create table moves (units integer)")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.float32([self._stock()]), {}

    def step(self, action):
        sold = min(self._stock() + action, int(self.np_random.poisson(self.demand)))
        self._books.execute("insert into moves values (?)", (action - sold,))
        stock = self._stock()
        return np.float32([stock]), sold - 0.1 * stock, False, False, {"stock": stock}

    def close(self):
        self._books.close()

    def _stock(self):
        return self._books.execute("select total(units) from moves").fetchone()[0]


class Everything(gymnasium.Env):
    """Shows random observations with a part of every kind, around `offset`."""

    def __init__(self, actions="discrete", offset=1000.0):
        self.action_space = {
            "discrete": spaces.Discrete(4, start=-1),
            "multi": spaces.MultiDiscrete([2, 2], start=[1, -1]),
            "box": spaces.Box(np.float32([[-2, 0, -np.inf]]), np.float32([[2, 500, np.inf]])),
        }[actions]
        parts = {
            "level": spaces.Box(offset - 2, offset + 2, (2,)),
            "pair": spaces.Tuple([spaces.Discrete(3, start=2), spaces.MultiDiscrete([2, 3])]),
            "flags": spaces.MultiBinary(2),
            "view": spaces.Box(0, 255, (2, 20, 20), np.uint8),
        }
        self._masks = {} if actions == "box" else {"action_mask": spaces.MultiBinary(4)}
        self.observation_space = spaces.Dict(parts | self._masks)

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self._show(), {}

    def step(self, action):
        assert action in self.action_space
        if self._masks:
            firsts = np.arange(np.size(action)) * 2
            assert self._shown["action_mask"][firsts + action - self.action_space.start].all()
        return self._show(), 0.0, False, False, {}

    def _show(self):
        shown = self._shown = self.observation_space.sample()
        if self._masks:
            shown["action_mask"][[1, 2]] |= 1 - shown["action_mask"][[0, 3]]
        return shown


class Camera(Everything):
    def __init__(self):
        self.action_space, self._masks = spaces.Discrete(3), {}
        self.observation_space = spaces.Box(0, 255, (2, 9, 9), np.uint8)


class Forgetful(worlds.SavingHoarder):
    """Its state_dict leaves out the hoard."""

    def load_state_dict(self, state):
        self._age = state["age"]


class Unsaveable(worlds.SavingHoarder):
    def state_dict(self):
        return {"books": sqlite3.connect(":memory:")}


class Stale(worlds.Gauge):
    """Works its pay out once, so that setting `level` later does nothing."""

    def __init__(self):
        super().__init__(length=20)
        self._wage = self.level

    def _pay(self, action):
        return self._wage


class Overflowing(worlds.Gauge):
    observation_space = spaces.Discrete(5)

    def _observe(self):
        return self._age % 6


class ShortMask(worlds.Gauge):
    def _info(self):
        return {"action_mask": [1]}


class WithoutInfo(gymnasium.Wrapper):
    def reset(self, **options):
        return self.env.reset(**options)[0], {}

    def step(self, action):
        return *self.env.step(action)[:4], {}
