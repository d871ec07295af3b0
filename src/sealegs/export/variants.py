"""One environment of a lifetime that had several, whose spaces are smaller than the policy's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sealegs.arrays import Array
from sealegs.envs.masks import flat_mask
from sealegs.policies.actions import Actions, Continuous, Discrete, actions_from_dict
from sealegs.policies.observation_check import Bounds, ObservationCheck, OutOfBounds
from sealegs.policies.observations import ObservationLayout, replaced


class Variant:
    """Goes between a variant's own spaces and the common ones, as training did."""

    def __init__(
        self,
        own: Mapping[str, Any],
        layout: ObservationLayout,
        actions: Actions,
        bounds: Bounds | None,
        out_of_bounds: OutOfBounds,
    ) -> None:
        self._layout = ObservationLayout.from_dict(own["observations"])
        self._check = ObservationCheck(self._layout, bounds, out_of_bounds)
        self._actions, self._common = actions_from_dict(own["actions"]), actions
        pairs = zip(self._layout.parts, layout.parts, strict=True)
        self._smaller = [(part, whole.shape) for part, whole in pairs if part.shape != whole.shape]
        self._does_all = self._actions.space == actions.space
        self.is_whole = self._does_all and not self._smaller

    def observation(self, observation: Any) -> Any:
        """Checked against the variant's own space, and padded with zeros to the common one."""
        observation, _ = self._check.encode(observation)
        for part, shape in self._smaller:
            own = np.asarray(part.find(observation))
            grown = np.zeros(shape, own.dtype)
            grown[tuple(map(slice, part.shape))] = own
            observation = replaced(observation, part.path, grown)
        return observation

    def mask(self, own_mask: Any) -> Array | None:
        own, common = self._actions, self._common
        if self._does_all or not (isinstance(own, Discrete) and isinstance(common, Discrete)):
            return own_mask  # type: ignore[no-any-return]
        mask, first = np.zeros(common.outputs, bool), own.start - common.start
        mask[first : first + own.outputs] = own_mask is None or flat_mask(own_mask, own.outputs)
        return mask

    def action(self, command: Any) -> Any:
        own = self._actions
        if self._does_all or not isinstance(own, Continuous):
            return command
        return own.for_env(own.clip(np, command[tuple(map(slice, own.low.shape))]))
