"""Action masks, in the three ways that environments publish them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sealegs.envs.layers import Env, owner_of

MASK_KEY = "action_mask"
"""The key in `info`, or in a Dict observation."""

MaskSource = Callable[[Any], Any]


def has_mask_key(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Dict) and MASK_KEY in space.spaces


def mask_source(env: Env) -> MaskSource | None:
    """How to get the mask from an observation, if it does not come in `info`."""
    if has_mask_key(env.observation_space):
        return lambda observation: observation[MASK_KEY]
    if (owner := owner_of(env, "action_masks")) is not None:
        return lambda observation: owner.action_masks()
    return None


def flat_mask(mask: Any, size: int) -> NDArray[np.bool_]:
    """A mask as `size` booleans. One for a MultiDiscrete space may come as a tuple of masks."""
    if isinstance(mask, Mapping):
        raise ValueError("the action mask must be an array, with an element for each action")
    flat = np.hstack(mask) if isinstance(mask, tuple) else np.asarray(mask)
    if flat.size != size:
        raise ValueError(f"the action mask has {flat.size} elements, for {size} actions")
    return flat.reshape(size).astype(bool)
