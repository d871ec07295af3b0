"""A room with a bounded Dict observation."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Room(gymnasium.Env):
    """`t_in` is what its sensor shows, inside its Box or not."""

    action_space = spaces.Box(0, 1, (1,))

    def __init__(self, t_in=20.0, zones=2, hottest=50):
        self._t_in, self._zones = t_in, zones
        self.observation_space = spaces.Dict(
            t_in=spaces.Box(-20, hottest, ()),
            valves=spaces.Box(0, 0.3, (zones, 3), np.float64),
            mode=spaces.Discrete(3, start=1),
            doors=spaces.MultiBinary(2),
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return reading(self._zones, t_in=np.float32(self._t_in)), {}

    def step(self, action):
        return self.reset()[0], float(action[0]), False, False, {}


def reading(zones=2, **changes):
    return {"t_in": 20.0, "valves": np.zeros((zones, 3)), "mode": 1, "doors": [0, 1], **changes}


def heat_by_temperature(observation):
    return [(50 - observation["t_in"]) / 140]
