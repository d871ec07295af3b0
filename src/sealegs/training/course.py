"""What the regimes ask of each step, as arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sealegs.arrays import Array
from sealegs.envs.axes import Axis
from sealegs.envs.axis_table import AxisTable
from sealegs.regimes.labels import Labels
from sealegs.regimes.provider import Provider
from sealegs.regimes.regime import Plan


class Conditions(NamedTuple):
    """Every array begins `[ticks, 1]`, or `[ticks, copies]` where copies can differ."""

    label: Array
    root: Array
    distortions: dict[str, Array]
    params: dict[str, Array]
    """The driven axes of a compiled environment."""
    cut: Array | None
    """Whether the episode is truncated after this step, because the next needs a reset."""


class Course:
    """Plans the steps to come. `driver` moves the world, and `provider` may only be watching."""

    def __init__(
        self,
        provider: Provider,
        driver: Provider,
        labels: Labels,
        axes: Mapping[str, Axis],
        distortions: Mapping[str, Axis],
        *,
        compiled: bool,
        copies: int,
    ) -> None:
        self.provider, self.driver, self.labels = provider, driver, labels
        self.waits = driver.waits_for_episode_end
        self._copies, self._is_compiled = copies, compiled
        self._distortions = AxisTable(distortions)
        self._params = AxisTable(axes if compiled else {})
        ending = {name: axis for name, axis in axes.items() if axis.ends_episode}
        self._ending = AxisTable({} if self.waits else ending)

    def plan(self, first_tick: int, ticks: int) -> tuple[Plan, Conditions]:
        plan = self._plan(first_tick, ticks)
        label = self.labels.planned(plan)[:, None]
        distortions, params = (
            {name: values[:, None] for name, values in table.values(plan).items()}
            for table in (self._distortions, self._params)
        )
        root, cut = self.labels.root_of(label), self._cuts(first_tick, ticks)
        return plan, Conditions(label, root, distortions, params, cut)

    def _plan(self, first_tick: int, ticks: int) -> Plan:
        return self.driver.plan((first_tick + np.arange(ticks, dtype=np.int64)) * self._copies)

    def _cuts(self, first_tick: int, ticks: int) -> Array | None:
        if not self._ending.axes:
            return None
        values = self._ending.values(self._plan(first_tick, ticks + 1)).values()
        changes = [(x[1:] != x[:-1]).reshape(ticks, -1) for x in values]
        cuts = np.concatenate(changes, -1).any(-1, keepdims=True)
        # A compiled program needs the same arguments each time. A Python loop is faster without.
        return cuts if self._is_compiled or cuts.any() else None
