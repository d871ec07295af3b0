"""From Gymnasium's spaces to observation layouts and action distributions."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from sealegs.config.values.plain_data import as_json_data, differences
from sealegs.envs.masks import MASK_KEY
from sealegs.errors import InputError, KeyPath, SealegsWarning, SettingError, dotted
from sealegs.policies.actions import Actions, Continuous, Discrete, MultiDiscrete
from sealegs.policies.observations import ObservationLayout, Part

MAX_OBSERVATION_SIZE = 2**22
MAX_ACTION_OUTPUTS = 2**20
_SMALLEST_IMAGE_SIDE = 5


def observation_layout(space: Space[Any]) -> ObservationLayout:
    parts = list(_parts(space, ()))
    size = sum(part.size for part in parts)
    if not 0 < size <= MAX_OBSERVATION_SIZE:
        raise SettingError(
            (), f"an observation encodes to {size:,} numbers; 1 to {MAX_OBSERVATION_SIZE:,} work"
        )
    return ObservationLayout(parts)


def action_layout(space: Space[Any]) -> Actions:
    actions: Actions
    if isinstance(space, spaces.Discrete):
        actions = Discrete(int(space.n), int(space.start))
    elif isinstance(space, spaces.MultiDiscrete):
        actions = MultiDiscrete(space.nvec, space.start)
    elif isinstance(space, spaces.MultiBinary):
        actions = MultiDiscrete(np.full(space.shape, 2), np.zeros(space.shape))
    elif isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        actions = Continuous(space.low, space.high, env_dtype=str(space.dtype))
    else:
        raise SettingError(
            (),
            f"the action space {space} is not supported. "
            "Use Discrete, MultiDiscrete, MultiBinary or a Box of floats",
        )
    if actions.outputs > MAX_ACTION_OUTPUTS:
        raise SettingError((), f"{space} has more than {MAX_ACTION_OUTPUTS:,} actions")
    return actions


def check_same_spaces(
    what: str, made_for: tuple[ObservationLayout, Actions], now: tuple[ObservationLayout, Actions]
) -> None:
    was, present = (
        as_json_data({"observations": observations.to_dict(), "actions": actions.space})
        for observations, actions in (made_for, now)
    )
    if changes := list(differences(was, present)):
        raise InputError(f"{what} was made for other spaces: {'; '.join(changes[:3])}")


def variant_layouts(env: Any) -> dict[str, Any]:
    """The own spaces of each of a lifetime's environments, if it has several, as plain data."""
    variants = getattr(env, "variants", {}) if hasattr(env, "fits") else {}
    return {
        name: {
            "observations": observation_layout(variant.observation_space).to_dict(),
            "actions": action_layout(variant.action_space).to_dict(),
        }
        for name, variant in variants.items()
    }


def _parts(space: Space[Any], path: KeyPath) -> Iterator[Part]:
    if isinstance(space, spaces.Dict):
        # Sorted, because the order of a Dict's keys depends on how it was written.
        for key in sorted(space, key=str):
            if (*path, key) != (MASK_KEY,):
                yield from _parts(space[key], (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, member in enumerate(space):
            yield from _parts(member, (*path, index))
    elif isinstance(space, spaces.Discrete):
        yield Part("categories", path, (), [int(space.n)], [int(space.start)])
    elif isinstance(space, spaces.MultiDiscrete):
        sizes, starts = space.nvec.ravel().tolist(), space.start.ravel().tolist()
        yield Part("categories", path, space.shape, sizes, starts)
    elif isinstance(space, spaces.MultiBinary):
        yield Part("flags", path, space.shape)
    elif isinstance(space, spaces.Box):
        yield _box_part(space, path)
    elif path and space.dtype is not None and space.dtype.kind == "U":
        warnings.warn(
            f"the observation's {dotted(path)!r} is text, which a network cannot read, so it is "
            "left out. If the task depends on it, encode it with env.wrappers",
            SealegsWarning,
            stacklevel=1,
        )
    else:
        where = f" at {dotted(path)!r}" if path else ""
        raise SettingError(
            (),
            f"the observation space {type(space).__name__}{where} is not supported. Use Box, "
            "Discrete, MultiDiscrete, MultiBinary, Dict or Tuple, or remove it with env.wrappers",
        )


def _box_part(space: spaces.Box, path: KeyPath) -> Part:
    shape, is_bytes = space.shape, space.dtype == np.uint8
    frame = shape[1:] if len(shape) == 4 else shape  # as FrameStackObservation stacks them
    channels_first = len(frame) == 3 and frame[0] < min(frame[1:])
    sides = frame[1:] if channels_first else frame[:2]
    holds_pixels = is_bytes or (space.low.min(initial=0) >= 0 and space.high.max(initial=0) <= 1)
    is_picture = len(frame) == 3 or (len(shape) == 2 and is_bytes)
    if not (holds_pixels and is_picture and min(sides) >= _SMALLEST_IMAGE_SIDE):
        return Part("numbers", path, shape)
    scale = 1 / max(float(space.high.max()), 1.0)
    return Part("image", path, shape, scale=scale, channels_first=channels_first)
