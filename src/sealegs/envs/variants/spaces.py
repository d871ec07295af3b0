"""Spaces that hold those of every variant, and the way between them and a variant's own."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sealegs.arrays import Array, Namespace, Tree
from sealegs.errors import SettingError

Space: TypeAlias = spaces.Space[Any]


class Fit:
    """One variant's place in the common spaces."""

    def __init__(self, env: Any, observation_space: Space, action_space: Space) -> None:
        self._own_observations, self._observations = env.observation_space, observation_space
        self._own_actions, self._actions = env.action_space, action_space
        self._sees_all = env.observation_space == observation_space
        self._does_all = env.action_space == action_space
        self.needs_mask = not self._does_all and isinstance(action_space, spaces.Discrete)
        """Whether the agent has choices that this variant lacks."""

    def observation(self, xp: Namespace, observation: Tree) -> Tree:
        """The variant's observation, with zeros after it along each dimension."""
        if xp is np and self._sees_all:
            return observation
        return _padded(xp, observation, self._own_observations, self._observations)

    def action(self, xp: Namespace, action: Array) -> Array:
        """The part of the agent's action that the variant takes, within its own bounds."""
        own = self._own_actions
        if self._does_all or self.needs_mask:
            return action
        return xp.clip(action[tuple(map(slice, own.shape))], own.low, own.high).astype(own.dtype)

    def mask(self, xp: Namespace, own_mask: Array | None) -> Array:
        """Which of the agent's choices are allowed, given the variant's mask over its own."""
        own, common = self._own_actions, self._actions
        mask = xp.ones(spaces.flatdim(own), bool) if own_mask is None else own_mask.astype(bool)
        if not (self.needs_mask and isinstance(common, spaces.Discrete)):
            return mask
        before = int(own.start - common.start)
        after = int(common.n - own.n) - before
        return xp.concatenate([xp.zeros(before, bool), mask, xp.zeros(after, bool)])


def common_spaces(envs: Mapping[str, Any]) -> tuple[Space, Space, dict[str, Fit]]:
    """The smallest observation and action spaces that hold those of `envs`, and how each fits."""
    observations = {name: env.observation_space for name, env in envs.items()}
    actions = {name: env.action_space for name, env in envs.items()}
    first, space = next(iter(actions.items()))
    if not isinstance(space, spaces.Discrete | spaces.Box):
        for name, other in actions.items():
            if other != space:
                raise _mismatch("action", first, space, name, other)
    both = _common("observation", observations), _common("action", actions)
    return *both, {name: Fit(env, *both) for name, env in envs.items()}


def _common(role: str, named: Mapping[str, Any]) -> Space:
    (first, space), own = next(iter(named.items())), list(named.values())
    if all(other == space for other in own):
        return space  # type: ignore[no-any-return]
    for name, other in named.items():
        if _form(other) != _form(space):
            raise _mismatch(role, first, space, name, other)
    if isinstance(space, spaces.Dict):
        return spaces.Dict(
            {key: _common(role, {n: x[key] for n, x in named.items()}) for key in space}
        )
    if isinstance(space, spaces.Tuple):
        parts = range(len(space))
        return spaces.Tuple(_common(role, {n: x[i] for n, x in named.items()}) for i in parts)
    if isinstance(space, spaces.Discrete):
        start = min(x.start for x in own)
        return spaces.Discrete(max(x.start + x.n for x in own) - start, start=start)
    shape = tuple(np.max([x.shape for x in own], 0).astype(int).tolist())
    if isinstance(space, spaces.MultiBinary):
        return spaces.MultiBinary(shape)
    if isinstance(space, spaces.MultiDiscrete):
        low, high = _bounds([(x.start, x.start + x.nvec - 1) for x in own], shape)
        return spaces.MultiDiscrete(high - low + 1, start=low)
    low, high = _bounds([(x.low, x.high) for x in own], shape)
    return spaces.Box(low, high, shape, low.dtype.type)


def _form(space: Space) -> object:
    """What two spaces must share for one to be padded into the other."""
    if isinstance(space, spaces.Dict):
        return set(space)
    if isinstance(space, spaces.Tuple):
        return len(space)
    if isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiBinary | spaces.MultiDiscrete):
        return type(space), len(space.shape or ())
    return space


def _bounds(
    pairs: Sequence[tuple[Array, Array]], shape: tuple[int, ...]
) -> tuple[NDArray[Any], ...]:
    lows, highs = (
        [_grown(np, bound, shape) for bound in side] for side in zip(*pairs, strict=True)
    )
    return np.asarray(np.min(lows, 0)), np.asarray(np.max(highs, 0))


def _padded(xp: Namespace, value: Tree, own: Any, common: Any) -> Tree:
    if isinstance(common, spaces.Dict):
        return {key: _padded(xp, value[key], own[key], part) for key, part in common.items()}
    if isinstance(common, spaces.Tuple):
        return tuple(_padded(xp, *parts) for parts in zip(value, own, common, strict=True))
    if xp is np:
        return (
            value
            if own.shape == common.shape
            else _grown(np, np.asarray(value, common.dtype), common.shape)
        )
    # Branches of compiled code must agree on types, and the driver reads these two alike.
    dtype = xp.float32 if isinstance(common, spaces.Box) else xp.int32
    return _grown(xp, xp.asarray(value, dtype).reshape(own.shape), common.shape)


def _grown(xp: Namespace, array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape == shape:
        return array
    if xp is not np:
        return xp.pad(
            array, [(0, size - own) for own, size in zip(array.shape, shape, strict=True)]
        )
    grown = np.zeros(shape, array.dtype)  # np.pad takes longer than a step of most environments
    grown[tuple(map(slice, array.shape))] = array
    return grown


def _mismatch(role: str, first: str, space: Space, name: str, other: Space) -> SettingError:
    return SettingError(
        ("variants", name),
        f"its {role} space {other} cannot be padded to fit {space}, which {first!r} has. "
        "Bring them to one form with wrappers",
    )
