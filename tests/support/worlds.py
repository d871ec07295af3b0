"""Small environments with known behaviour, named in documents as `worlds:Name`."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Gauge(gymnasium.Env):
    """Pays the value of its `level` attribute, so a trace shows the axis at every step."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self, length=None, level=1.0):
        self.level = level
        self._length = length
        self._age = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._age = 0
        return self._observe(), {}

    def step(self, action):
        self._age += 1
        return self._observe(), self._pay(action), self._age == self._length, False, self._info()

    def _observe(self):
        return np.array([self._age % 7, self.np_random.random()], np.float32)

    def _pay(self, action):
        return self.level

    def _info(self):
        return {}


class Hoarder(Gauge):
    """Has counters that no reset clears and no observation shows, and no `state_dict`."""

    def __init__(self, length=37, level=1.0):
        super().__init__(length, level)
        self._hoard = 0

    def _pay(self, action):
        self._hoard = (self._hoard * 31 + int(action) + 1) % 1009
        return self.level * self._hoard / 1009

    def _info(self):
        return {"hoard": self._hoard}


class SavingHoarder(Hoarder):
    resets = 0

    def reset(self, **options):
        SavingHoarder.resets += 1
        return super().reset(**options)

    def state_dict(self):
        return {"age": self._age, "hoard": self._hoard}

    def load_state_dict(self, state):
        self._age, self._hoard = state["age"], state["hoard"]


class Unrepeatable(Gauge):
    """Draws from a generator that no seed reaches."""

    def _pay(self, action):
        return np.random.default_rng().random()


class Faulty(Gauge):
    def __init__(self, fault, at):
        super().__init__()
        self._fault, self._at = fault, at

    def step(self, action):
        observation, reward, *rest = super().step(action)
        if self._age == self._at + 1:
            if self._fault == "raise":
                raise ZeroDivisionError("no stock")
            if self._fault == "observation":
                observation[0] = np.nan
            else:
                reward = {"reward": np.nan, "huge": 1e38}[self._fault]
        return observation, reward, *rest


class SelfLabelling(Gauge):
    def _info(self):
        return {"regime": "calm" if self._age <= 10 else {"regime_id": "again", "alias_of": "calm"}}


class Echo(gymnasium.Env):
    """Pays the first element of the action that it receives, and reuses its arrays."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,), np.float32)

    def __init__(self, actions="discrete"):
        self.action_space = {
            "discrete": spaces.Discrete(3, start=5),
            "box": spaces.Box(np.float32([-2, 0]), np.float32([2, 10])),
            "multi": spaces.MultiDiscrete([2, 3], start=[1, -1]),
            "text": spaces.Text(3),
        }[actions]
        self._shown = np.float32([0, 10, 20])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._shown, {}

    def step(self, action):
        assert action in self.action_space
        self._shown[0] += 1
        return self._shown, float(np.ravel(action)[0]), False, False, {}


class Gate(gymnasium.Env):
    """Allows one of four actions, chosen afresh at each step, and says which by `convention`."""

    action_space = spaces.Discrete(4)

    def __init__(self, convention, closes_at=None):
        self._convention, self._closes_at, self._age = convention, closes_at, 0
        self.observation_space = spaces.Box(0, 1, (1,))
        if convention == "observation":
            parts = {"seen": self.observation_space, "action_mask": spaces.MultiBinary(4)}
            self.observation_space = spaces.Dict(parts)
        if convention == "method":
            self.action_masks = lambda: self._mask

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show()

    def step(self, action):
        reward, self._age = float(self._mask[action]), self._age + 1
        observation, info = self._show()
        return observation, reward, False, self._age % 9 == 0, info

    def _show(self):
        self._mask = np.int8(np.arange(4) == self.np_random.integers(4))
        self._mask *= self._age != self._closes_at
        seen = np.zeros(1, np.float32)
        if self._convention == "observation":
            return {"seen": seen, "action_mask": self._mask}, {}
        return seen, {"action_mask": self._mask} if self._convention == "info" else {}


class Endless(gymnasium.Env):
    """One state that pays 1, and episodes of one step that end in the chosen way."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, terminated, truncated):
        self._ends = terminated, truncated

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), 1.0, *self._ends, {}


class Switchboard(gymnasium.Env):
    """Shows a sign, and pays for the action that matches it. Episodes last five steps."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self, offset=0.0):
        self._offset = offset

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._age = 0
        return self._show(), {}

    def step(self, action):
        reward, self._age = float(action == self._sign), self._age + 1
        return self._show(), reward, self._age == 5, False, {}

    def _show(self):
        self._sign = int(self.np_random.integers(2))
        return np.float32([self._offset + 2 * self._sign - 1])


class Dice(Gauge):
    """Pays a draw from its own seeded generator."""

    def _pay(self, action):
        return self.np_random.random()


class Receiver(Gauge):
    """Takes its axis through `apply_regime`, and pays ten times as much to show that it did."""

    regime_axes = ("level",)

    def apply_regime(self, axes):
        self._received = axes["level"]

    def _pay(self, action):
        return 10 * self._received
