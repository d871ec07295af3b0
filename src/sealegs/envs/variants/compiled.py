"""Compiled variants as one compiled environment, which pays only for the variant in play."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array, Scalar, Tree
from sealegs.envs.axes.kinds import Axis
from sealegs.envs.axes.table import starting_values
from sealegs.envs.compiled import CompiledEnv, Outcome, Params, Start
from sealegs.envs.seeds import as_key
from sealegs.envs.variants.axes import VARIANT, PerVariant, common_axes
from sealegs.envs.variants.spaces import common_spaces
from sealegs.envs.variants.switching import switch
from sealegs.trees.layout import TreeLayout


class State(NamedTuple):
    variant: Array
    vectors: dict[str, Array]
    """That variant's own state, as a vector for each type of number, in room that all share."""
    mask: Array | None


class CompiledVariants(CompiledEnv):
    """Each reset begins an episode of the variant that the `variant` axis then names."""

    def __init__(self, variants: Mapping[str, CompiledEnv]) -> None:
        self.variants = variants
        self.observation_space, self.action_space, self.fits = common_spaces(variants)
        self.axes, self.refused_axes = common_axes(variants)
        self._members: dict[frozenset[str], list[_Member]] = {}

    def reset(self, key: Array, params: Params) -> Start:
        members, moving = self._members_for(params)
        start: Start = switch([x.reset for x in members], jnp.asarray(params[VARIANT]), key, moving)
        return start

    def step(self, state: State, action: Array, params: Params, noise: Array) -> Outcome:
        members, moving = self._members_for(params)
        operands = (state.vectors, action, moving, noise)
        outcome: Outcome = switch([x.step for x in members], state.variant, *operands)
        return outcome

    def action_mask(self, state: State) -> Array | None:
        return state.mask

    def _members_for(self, params: Params) -> tuple[list["_Member"], Params]:
        """The types in a state can depend on which axes are arrays, and which are constants."""
        moving = {name: x for name, x in params.items() if isinstance(x, jax.Array)}
        moving.pop(VARIANT, None)
        if (names := frozenset(moving)) not in self._members:
            members = [_Member(self, name, moving) for name in self.variants]
            common = _Common.of(members)
            for member in members:
                member.common = common
            self._members[names] = members
        return self._members[names], moving


class _Common(NamedTuple):
    """The form in which every variant's results come back."""

    lengths: Mapping[Any, int]
    is_masked: bool
    reset_keys: list[str]
    step_keys: list[str]
    """The `info` keys that all variants publish."""

    @classmethod
    def of(cls, members: list["_Member"]) -> "_Common":
        dtypes = [dtype for member in members for dtype in member.lengths]
        lengths = {dtype: max(member.lengths[dtype] for member in members) for dtype in dtypes}
        reset_keys, step_keys = (
            sorted(set.intersection(*(member.info_keys[when] for member in members)))
            for when in range(2)
        )
        return cls(lengths, any(member.is_masked for member in members), reset_keys, step_keys)


class _Member:
    """One variant's functions, which take and give the common form."""

    common: _Common

    def __init__(self, whole: CompiledVariants, name: str, moving: Params) -> None:
        self._env = env = whole.variants[name]
        self._position = list(whole.variants).index(name)
        self._fit = whole.fits[name]
        self._constants = starting_values(env.axes)
        self._rows = {x: _row(whole.axes[x], name) for x in moving if x in env.axes}
        state, mask, *infos = jax.eval_shape(self._first_step, moving)
        self._layout = TreeLayout(state)
        self.is_masked = mask is not None or self._fit.needs_mask
        self.info_keys = [{key for key, x in info.items() if x.size == 1} for info in infos]
        self.lengths: Counter[Any] = Counter()
        for leaf in jax.tree.leaves(state):
            self.lengths[leaf.dtype] += leaf.size
        # Batching meets each function several times, and this has it traced once.
        self.reset, self.step = jax.jit(self._reset), jax.jit(self._step)

    def _reset(self, key: Array, moving: Params) -> Start:
        state, observation, info = self._env.reset(key, self._params(moving))
        seen = self._fit.observation(jnp, observation)
        return Start(self._packed(state), seen, _numbers(info, self.common.reset_keys))

    def _step(
        self, vectors: Mapping[str, Array], action: Array, moving: Params, key: Array
    ) -> Outcome:
        own = [vectors[str(dtype)] for dtype in self._layout.dtypes]
        state, action = self._layout.unflatten(own), self._fit.action(jnp, action)
        # Drawn here, and not ahead for the window, where every variant would have to draw.
        outcome = self._env.step(state, action, self._params(moving), self._env.draw(key))
        return Outcome(
            self._packed(outcome.state),
            self._fit.observation(jnp, outcome.observation),
            _scalar(outcome.reward, jnp.float32),
            _scalar(outcome.terminated, bool),
            _scalar(outcome.truncated, bool),
            _numbers(outcome.info, self.common.step_keys),
        )

    def _first_step(self, moving: Params) -> Tree:
        env, key, params = self._env, as_key(np.zeros(2, np.uint32)), self._params(moving)
        start = env.reset(key, params)
        outcome = env.step(
            start.state, jnp.asarray(env.action_space.sample()), params, env.draw(key)
        )
        widest = jax.tree.map(partial(jnp.where, True), start.state, outcome.state)
        state = jax.tree.map(lambda x, first: x.reshape(jnp.shape(first)), widest, start.state)
        infos = (jax.tree.map(jnp.asarray, dict(x.info)) for x in (start, outcome))
        return state, env.action_mask(state), *infos

    def _params(self, moving: Params) -> Params:
        return self._constants | {name: moving[name][row] for name, row in self._rows.items()}

    def _packed(self, state: Tree) -> State:
        own = dict(zip(self._layout.dtypes, self._layout.flatten(jnp, state), strict=True))
        vectors: dict[str, Array] = {}
        for dtype, length in self.common.lengths.items():
            spare = jnp.zeros(length - self.lengths[dtype], dtype)
            vectors[str(dtype)] = jnp.concatenate([own[dtype], spare]) if dtype in own else spare
        mask = self._fit.mask(jnp, self._env.action_mask(state)) if self.common.is_masked else None
        return State(jnp.int32(self._position), vectors, mask)


def _row(axis: Axis, variant: str) -> Any:
    """The index that takes one variant's value from what compiled code gets for `axis`."""
    return list(axis.own).index(variant) if isinstance(axis, PerVariant) else ...


def _scalar(value: Scalar, dtype: Any) -> Array:
    return jnp.asarray(value, dtype).reshape(())


def _numbers(info: Mapping[str, Array], keys: list[str]) -> dict[str, Array]:
    return {key: _scalar(info[key], jnp.float32) for key in keys}
