"""Worlds whose action values can be worked out by hand."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Loop(gymnasium.Env):
    """One state and episodes of one step, in which action 1 pays `prize` and action 0 nothing."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, ending="terminated", prize=1.0):
        self.prize, self._ending = prize, ending

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        ends = self._ending == "terminated", self._ending == "truncated"
        return np.ones(1, np.float32), self.prize * action, *ends, {}


class Dial(Loop):
    """One state, in which the action 7 pays `prize`, and others less by their squared distance."""

    action_space = spaces.Box(0, 10, (1,))

    def step(self, action):
        assert action in self.action_space
        return super().step(1 - ((action[0] - 7) / 5) ** 2)
