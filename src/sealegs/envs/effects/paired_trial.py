"""Playing the same random actions from the same seed under two sets of axis values."""

from collections.abc import Callable, Mapping
from contextlib import closing
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from sealegs.envs.axes.binding import Binding
from sealegs.envs.mask_sources import mask_source
from sealegs.envs.masks import MASK_KEY, flat_mask
from sealegs.envs.restoring.global_rng import PrivateGlobalRNG

_RUN_STEPS_PER_TRIAL_STEP = 200
"""There are at most three trials, which so take 1.5% of the run's steps."""
_MAX_STEPS = 1000


def shows_effect(
    build: Callable[[], Binding], one: Mapping[str, Any], other: Mapping[str, Any], run_steps: int
) -> bool:
    """Whether fresh environments take different steps under `one` and `other`, or fail to step."""
    steps = min(run_steps // _RUN_STEPS_PER_TRIAL_STEP, _MAX_STEPS)
    try:
        first = _play(build, one, steps)
        if data_equivalence(first, _play(build, other, steps), exact=True):
            return False
        # An environment that does not repeat differs from itself too, which shows nothing.
        return data_equivalence(first, _play(build, one, steps), exact=True)
    except Exception:
        return True


def _play(build: Callable[[], Binding], values: Mapping[str, Any], steps: int) -> list[Any]:
    with PrivateGlobalRNG(0).active(), closing((binding := build()).env) as env:
        space, source = deepcopy(env.action_space), mask_source(env)
        space.seed(0)
        binding.apply(values)
        observation, info = env.reset(seed=0)
        binding.after_reset()
        binding.apply(values)  # as a shift within an episode does
        seen = [deepcopy(observation)]
        for _ in range(steps):
            mask = source(observation) if source else info.get(MASK_KEY)
            observation, reward, terminated, truncated, info = env.step(_sample(space, mask))
            seen.append(deepcopy((observation, reward, terminated, truncated, mask)))
            if terminated or truncated:
                observation, info = env.reset()
                binding.after_reset()
        return seen


def _sample(space: spaces.Space[Any], mask: Any) -> Any:
    if mask is None or not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return int(space.sample()) if isinstance(space, spaces.Discrete) else space.sample()
    flat = flat_mask(mask, spaces.flatdim(space)).astype(np.int8)
    if isinstance(space, spaces.Discrete):
        return int(space.sample(flat))
    return space.sample(tuple(np.split(flat, np.cumsum(space.nvec)[:-1])))
