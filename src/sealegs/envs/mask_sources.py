"""Where a Gymnasium environment publishes its action mask, if not in `info`."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import gymnasium
from gymnasium import spaces

from sealegs.envs.layers import Env, Transparent, layers, owner_of
from sealegs.envs.masks import MASK_KEY, has_mask_key

MaskSource = Callable[[Any], Any]
"""Gives the mask that goes with the latest observation, or None if it is not known."""


def mask_source(env: Env) -> MaskSource | None:
    """Look in the observation, then for `action_masks()`, then beneath the observation wrappers."""
    if _shows_mask(env):
        return _from_observation
    if (owner := owner_of(env, "action_masks")) is not None:
        return lambda observation: owner.action_masks()
    for wrapper, inner in pairwise(layers(env)):
        if _shows_mask(inner):
            if not isinstance(wrapper.env, _MaskRecorder):
                wrapper.env = _MaskRecorder(inner)
            return wrapper.env.latest
    return _from_observation if has_mask_key(env.observation_space) else None


def _shows_mask(env: Any) -> bool:
    """False too where a wrapper has stacked the masks of several steps."""
    space = env.observation_space
    return has_mask_key(space) and spaces.flatdim(space[MASK_KEY]) == spaces.flatdim(
        env.action_space
    )


def _from_observation(observation: Any) -> Any:
    return observation[MASK_KEY]


class _MaskRecorder(Transparent, gymnasium.ObservationWrapper[Any, Any, Any]):
    """Keeps the mask from an observation that the next wrapper flattens, filters or stacks."""

    _mask: Any = None

    def observation(self, observation: Any) -> Any:
        self._mask = observation[MASK_KEY]
        return observation

    def latest(self, _: Any) -> Any:
        return self._mask
