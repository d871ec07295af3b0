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
