"""A world that changes by itself, and tells nobody."""

from worlds import Gauge


class Turncoat(Gauge):
    def _pay(self, action):
        return float(action == (self._age < 1000))
