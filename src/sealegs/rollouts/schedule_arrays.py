"""What the regimes ask of each step, as arrays."""

from collections.abc import Mapping

import numpy as np

from sealegs.arrays import Array
from sealegs.envs.axes.kinds import Axis
from sealegs.envs.axes.table import AxisTable
from sealegs.regimes.labels import Labels
from sealegs.regimes.provider import Provider
from sealegs.regimes.regime import Plan
from sealegs.rollouts.transform import Conditions


class ScheduleArrays:
    """Plans the steps to come. `source` sets the regimes. `provider` may only be watching."""

    def __init__(
        self,
        provider: Provider,
        source: Provider,
        labels: Labels,
        axes: Mapping[str, Axis],
        distortions: Mapping[str, Axis],
        *,
        compiled: bool,
        num_envs: int,
    ) -> None:
        self.provider, self.source, self.labels = provider, source, labels
        self.waits = source.waits_for_episode_end
        self._num_envs, self._is_compiled = num_envs, compiled
        self.distortions = list(distortions)
        self._distortions = AxisTable(distortions)
        self._params = AxisTable(axes if compiled else {})
        ending = {name: axis for name, axis in axes.items() if axis.ends_episode}
        self._ending = AxisTable({} if self.waits else ending)

    def plan(self, first_timestep: int, timesteps: int) -> tuple[Plan, Conditions]:
        plan = self._plan(first_timestep, timesteps)
        label = self.labels.planned(plan)[:, None]
        distortions, params = (
            {name: values[:, None] for name, values in table.values(plan).items()}
            for table in (self._distortions, self._params)
        )
        root, cut = self.labels.roots_by_code()[label], self._cuts(first_timestep, timesteps)
        return plan, Conditions(label, root, distortions, params, cut)

    def _plan(self, first_timestep: int, timesteps: int) -> Plan:
        return self.source.plan(
            (first_timestep + np.arange(timesteps, dtype=np.int64)) * self._num_envs
        )

    def _cuts(self, first_timestep: int, timesteps: int) -> Array | None:
        if not self._ending.axes:
            return None
        values = self._ending.values(self._plan(first_timestep, timesteps + 1)).values()
        changes = [(x[1:] != x[:-1]).reshape(timesteps, -1) for x in values]
        cuts: Array = np.concatenate(changes, -1).max(-1, keepdims=True)
        # A compiled program needs the same arguments each time. A Python loop is faster without.
        return cuts if self._is_compiled or cuts.any() else None
