"""A compiled environment as a Gymnasium one, for other libraries and for wrappers."""

import functools
from collections.abc import Mapping
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from sealegs.arrays import Array, Tree
from sealegs.config.parsing.source import within
from sealegs.envs.axes.kinds import Number
from sealegs.envs.axes.table import AxisTable, Values, check_regime, starting_values
from sealegs.envs.compiled import CompiledEnv, Params
from sealegs.envs.seeds import RESET_KEY, STEP_KEY, KeyStreams, as_key
from sealegs.errors import SettingError, suggest
from sealegs.regimes.regime import Plan, Regime
from sealegs.regimes.scheduled import Timeline
from sealegs.trees.layout import Packed
from sealegs.trees.operations import is_key

_RESET_STRIDE = 2**48
"""Keeps the keys of resets with no step between them apart from each other and from any step's."""

_PLANNED_STEPS = 256


class Programs:
    """An environment's `reset` and `step`, each compiled when it is first called."""

    def __init__(self, env: CompiledEnv) -> None:
        self.reset = jax.jit(functools.partial(_packed_reset, env))
        self.step = jax.jit(functools.partial(_packed_step, env))


class GymnasiumAdapter(gymnasium.Env[Any, Any]):
    """For one seed and one list of actions, gives the trajectory that the compiled loop gives.

    Adapters of environments that run the same code can share `programs`, and so compile once.
    """

    def __init__(self, compiled: CompiledEnv, programs: Programs | None = None) -> None:
        self.compiled = compiled
        self.observation_space = compiled.observation_space
        self.action_space = compiled.action_space
        self.regime_axes, self.refused_axes = dict(compiled.axes), dict(compiled.refused_axes)
        if type(compiled).action_mask is not CompiledEnv.action_mask:
            # Libraries take the mere presence of this name to mean that actions are masked.
            self.action_masks = self._latest_mask
        self._table = AxisTable(compiled.axes)
        self._timeline = Timeline(compiled.schedule) if compiled.schedule else None
        for index, regime in enumerate(self._timeline.known_regimes() if self._timeline else ()):
            with within("schedule", "regimes", index):
                check_regime(regime, compiled.axes)
        self._starting_params = starting_values(compiled.axes)
        self._set_params(self._starting_params)
        self._regime: Regime | None = None
        self._steady = range(0)
        self._state: Packed | None = None
        self._mask: NDArray[np.bool_] | None = None
        self._programs = programs or Programs(compiled)
        self._timestep = self._resets = 0
        self._reseed(int(self.np_random.integers(2**63)))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._reseed(seed)
        self._follow_schedule(self._timestep)
        key = self._keys.keys(self._timestep + self._resets * _RESET_STRIDE, 1)[0, RESET_KEY, 0]
        self._resets = (self._resets + 1) % 2**15
        self._state, outputs = self._programs.reset(self._packed_params, key)
        return self._publish(*_on_host(outputs))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        action = _checked_action(action, self.action_space)
        self._follow_schedule(self._timestep)
        key = self._keys.keys(self._timestep, 1)[0, STEP_KEY, 0]
        self._timestep, self._resets = self._timestep + 1, 0
        self._state, outputs = self._programs.step(self._state, action, self._packed_params, key)
        reward, terminated, truncated, *rest = _on_host(outputs)
        observation, info = self._publish(*rest)
        return observation, reward, bool(terminated), bool(truncated), info

    def apply_regime(self, axes: Mapping[str, Any]) -> None:
        """Set the axes from the next step on. One that is left out takes its starting value.

        An environment with a schedule of its own keeps to that.
        """
        for name in axes:
            if name not in self.regime_axes:
                raise SettingError((name,), f"unknown axis. {suggest(name, self.regime_axes)}")
        if self._timeline is None:
            self._take_first(Plan.without_drift([Regime("applied", axes)], np.zeros(1, np.int64)))

    def state_dict(self) -> dict[str, Any]:
        """Everything that the next steps depend on, as numbers and NumPy arrays."""
        buffers = self._state.vectors if self._state else ()
        return {
            "counters": (self._seed, self._timestep, self._resets),
            "state": [np.array(jax.random.key_data(x) if is_key(x) else x) for x in buffers],
            "params": {name: value.copy() for name, value in self._params.items()},
            "mask": None if self._mask is None else self._mask.copy(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continue from what `state_dict` gave in an environment that was built the same way."""
        seed, timestep, resets = state["counters"]
        self._reseed(seed)
        self._timestep, self._resets, self._steady = timestep, resets, range(0)
        self._set_params({name: np.array(value) for name, value in state["params"].items()})
        self._mask = None if state["mask"] is None else np.array(state["mask"], bool)
        self._state = None
        if state["state"]:
            blank, _ = self._programs.reset(self._packed_params, np.zeros(2, np.uint32))
            saved = zip(state["state"], blank.vectors, strict=True)
            self._state = Packed(blank.layout, [_restored(*pair) for pair in saved])

    def _latest_mask(self) -> NDArray[np.bool_]:
        """The actions that are allowed now, as sb3-contrib's `MaskablePPO` asks for them."""
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before action_masks")
        if self._mask is None:
            return np.ones(gymnasium.spaces.flatdim(self.action_space), bool)
        return self._mask.copy()

    def _reseed(self, seed: int) -> None:
        self._seed, self._keys = seed, KeyStreams([seed])
        self._timestep = self._resets = 0

    def _follow_schedule(self, timestep: int) -> None:
        if self._timeline is not None and timestep not in self._steady:
            plan = self._timeline.plan(np.arange(timestep, timestep + _PLANNED_STEPS))
            self._steady = range(timestep, timestep + [*plan.changes(), _PLANNED_STEPS][1])
            self._regime = plan.regimes[plan.current[0]]
            self._take_first(self._timeline.plan(np.array([timestep])))

    def _take_first(self, plan: Plan) -> None:
        self._set_params({name: rows[0, ...] for name, rows in self._table.values(plan).items()})

    def _set_params(self, params: Values) -> None:
        self._params = params
        # A whole number may give a shape, so it stays a constant for as long as nothing moves it.
        moving = {
            name: value
            for name, value in params.items()
            if not (isinstance(axis := self.compiled.axes[name], Number) and axis.integer)
            or value != self._starting_params[name]
        }
        self._packed_params = jax.device_put(Packed.of(np, moving))

    def _publish(
        self, observation: Tree, info: dict[str, Any], mask: Array | None
    ) -> tuple[Any, dict[str, Any]]:
        self._mask = None if mask is None else np.array(mask, bool)
        if mask is not None:
            info["action_mask"] = mask.astype(np.int8)
        if self._regime is not None:
            info["regime"], info["regime_origin"] = self._regime.regime_id, self._regime.origin
        elif self.compiled.regime_labels and "regime" in info:
            info["regime"] = self.compiled.regime_labels[int(info["regime"])]
        return _in_space(observation, self.observation_space), info


def _all_params(env: CompiledEnv, moving: Packed) -> Params:
    return starting_values(env.axes) | dict(moving.tree())


def _packed_reset(env: CompiledEnv, params: Packed, key: Array) -> tuple[Packed, Packed]:
    state, observation, info = env.reset(as_key(key), _all_params(env, params))
    return Packed.of(jnp, state), Packed.of(jnp, (observation, dict(info), env.action_mask(state)))


def _packed_step(
    env: CompiledEnv, state: Packed, action: Array, params: Packed, key: Array
) -> tuple[Packed, Packed]:
    outcome = env.step(state.tree(), action, _all_params(env, params), env.draw(as_key(key)))
    ends = (outcome.reward, outcome.terminated, outcome.truncated)
    numbers = [jnp.asarray(value, jnp.float32).reshape(()) for value in ends]
    seen = (outcome.observation, dict(outcome.info), env.action_mask(outcome.state))
    after = state._replace(vectors=state.layout.flatten(jnp, outcome.state))
    return after, Packed.of(jnp, (*numbers, *seen))


def _on_host(packed: Packed) -> Tree:
    """The tree as fresh NumPy arrays, with Python's own numbers for its scalars."""
    return packed.layout.unflatten([np.array(x) for x in packed.vectors], scalars=True)


def _restored(saved: Array, blank: Array) -> Array:
    if is_key(blank):
        restored: Array = jax.random.wrap_key_data(
            jnp.asarray(saved), impl=jax.random.key_impl(blank)
        )
    else:
        restored = jnp.array(saved, blank.dtype)
    if restored.shape != blank.shape:
        raise ValueError("this state was saved by another kind of environment")
    return restored


def _checked_action(action: Any, space: gymnasium.Space[Any]) -> NDArray[Any]:
    given = np.asarray(action).reshape(space.shape or ())
    if isinstance(space, gymnasium.spaces.Box):
        given = given.clip(space.low, space.high).astype(space.dtype)
    typed = given.astype(space.dtype)
    if typed not in space or (typed != given).any():
        raise ValueError(f"the action {action} is not in {space}")
    return typed


def _in_space(value: Tree, space: gymnasium.Space[Any]) -> Any:
    """A fresh copy of `value` with the containers and types that `space` declares."""
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: _in_space(value[key], part) for key, part in space.items()}
    if isinstance(space, gymnasium.spaces.Tuple):
        return tuple(map(_in_space, value, space))
    array = np.array(value, space.dtype).reshape(space.shape or ())
    return array[()] if isinstance(space, gymnasium.spaces.Discrete) else array
