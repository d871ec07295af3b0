"""Action masks as data. A bundle reads them where Gymnasium is not installed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

MASK_KEY = "action_mask"
"""The key in `info`, or in a Dict observation."""


def has_mask_key(space: Any) -> bool:
    members = getattr(space, "spaces", None)
    return isinstance(members, Mapping) and MASK_KEY in members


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
    if flat.dtype != bool and not ((flat == 0) | (flat == 1)).all():
        raise ValueError("the action mask must hold 1 or true where allowed, and else 0 or false")
    return flat.reshape(size).astype(bool)
