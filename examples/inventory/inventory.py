"""A shop that orders one product each day, and the rule by which it is run today."""

import gymnasium
import numpy as np
from gymnasium import spaces

CASE_UNITS = 4
SHELF_UNITS = 120
LEAD_DAYS = 2
MARGIN = 2.0
DELIVERY_COST = 3.0
WEEK = (0.8, 0.8, 0.9, 1.0, 1.2, 1.5, 0.8)
"""Each weekday's demand, relative to the mean."""


class Shop(gymnasium.Env):
    """A step is a day, and the shop never closes. The action is how many cases to order."""

    action_space = spaces.Discrete(11)
    observation_space = spaces.Dict(
        on_hand=spaces.Box(0, SHELF_UNITS, ()),
        on_order=spaces.Box(0, SHELF_UNITS, (LEAD_DAYS,)),
        weekday=spaces.Discrete(7),
    )

    def __init__(self):
        # Public attributes are axes: a schedule can set them.
        self.demand = 10.0
        self.holding_cost = 0.15

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._on_hand, self._on_order, self._weekday = 20, [0] * LEAD_DAYS, 0
        return self._observe(), {}

    def step(self, action):
        arriving, *self._on_order = *self._on_order, action * CASE_UNITS
        wanted = int(self.np_random.poisson(self.demand * WEEK[self._weekday]))
        sold = min(wanted, self._on_hand + arriving)
        self._on_hand += arriving - sold
        self._weekday = (self._weekday + 1) % 7
        profit = MARGIN * sold - self.holding_cost * self._on_hand - DELIVERY_COST * (action > 0)
        info = {"stock": self._on_hand, "lost_sales": wanted - sold}
        return self._observe(), profit, False, False, info

    def action_masks(self):
        """No order may overfill the shelves."""
        room = SHELF_UNITS - self._on_hand - sum(self._on_order)
        return np.arange(self.action_space.n) * CASE_UNITS <= room

    def state_dict(self):
        return {"on_hand": self._on_hand, "on_order": self._on_order, "weekday": self._weekday}

    def load_state_dict(self, state):
        self._on_hand, self._on_order = state["on_hand"], state["on_order"]
        self._weekday = state["weekday"]

    def _observe(self):
        return {
            "on_hand": np.array(self._on_hand, np.float32),
            "on_order": np.array(self._on_order, np.float32),
            "weekday": self._weekday,
        }


def reorder(observation, mask, below, up_to):
    """When stock and orders together fall below one level, order up to another."""
    position = observation["on_hand"] + observation["on_order"].sum()
    cases = round((up_to - position) / CASE_UNITS) if position < below else 0
    return min(cases, np.flatnonzero(mask)[-1])
