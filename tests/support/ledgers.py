"""A world whose saved state holds a class of its own."""

from dataclasses import dataclass

from worlds import Gauge


@dataclass
class Order:
    size: int


class OrderBook(Gauge):
    def __init__(self):
        super().__init__()
        self._orders = [Order(0)]

    def _pay(self, action):
        self._orders = [Order(self._orders[0].size + int(action))]
        return self._orders[0].size

    def state_dict(self):
        return {"age": self._age, "orders": self._orders}

    def load_state_dict(self, state):
        self._age, self._orders = state["age"], state["orders"]
