"""Action masks, in the three ways that environments publish them.

A bundle reads masks where Gymnasium is not installed, so nothing here imports it until it is
given an environment.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sealegs.envs.layers import Env

MASK_KEY = "action_mask"
"""The key in `info`, or in a Dict observation."""

MaskSource = Callable[[Any], Any]


def has_mask_key(space: Any) -> bool:
    members = getattr(space, "spaces", None)
    return isinstance(members, Mapping) and MASK_KEY in members


def mask_source(env: "Env") -> MaskSource | None:
    """How to get the mask from an observation, if it does not come in `info`."""
    from sealegs.envs.layers import owner_of

    if has_mask_key(env.observation_space):
        return lambda observation: observation[MASK_KEY]
    if (owner := owner_of(env, "action_masks")) is not None:
        return lambda observation: owner.action_masks()
    return None


def mask_in(observation: Any) -> Any:
    """The mask that an observation holds, or None."""
    return observation.get(MASK_KEY) if isinstance(observation, dict) else None


def flat_mask(mask: Any, size: int) -> NDArray[np.bool_]:
    """A mask as `size` booleans. One for a MultiDiscrete space may come as a tuple of masks."""
    if isinstance(mask, Mapping):
        raise ValueError("the action mask must be an array, with an element for each action")
    flat = np.hstack(mask) if isinstance(mask, tuple) else np.asarray(mask)
    if flat.size != size:
        raise ValueError(f"the action mask has {flat.size} elements, for {size} actions")
    return flat.reshape(size).astype(bool)
