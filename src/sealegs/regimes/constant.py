"""The stationary control."""

import numpy as np
from numpy.typing import NDArray

from sealegs.config.settings import Label, Settings
from sealegs.regimes.provider import Provider
from sealegs.regimes.regime import Plan, Regime


class ConstantSettings(Settings):
    """One label for the whole run, and no change to the environment."""

    regime_id: Label = "constant"
    """The label that the trace records."""


class Pinned(Provider):
    """Holds one regime for ever."""

    def __init__(self, regime: Regime) -> None:
        self.regime = regime

    def regime_at(self, step: int) -> Regime:
        return self.regime

    def plan(self, steps: NDArray[np.int64]) -> Plan:
        return Plan.without_drift([self.regime], np.zeros_like(steps))


def constant(settings: ConstantSettings) -> Pinned:
    return Pinned(Regime(settings.regime_id))
