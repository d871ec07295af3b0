"""A compiled environment as a Gymnasium one, for other libraries and for wrappers."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import jax
import numpy as np

from sealegs.arrays import Array, Tree
from sealegs.envs.axis_table import AxisTable, Values, check_regime, starting_values
from sealegs.envs.compiled import CompiledEnv, Params
from sealegs.envs.seeds import RESET_KEY, STEP_KEY, KeyStreams
from sealegs.regimes.regime import Plan, Regime
from sealegs.regimes.scheduled import Timeline

_RESET_STRIDE = 2**48
"""Keeps the keys of resets with no step between them apart from each other and from any step's."""


def as_key(data: Array) -> Array:
    """A JAX key from `KeyStreams` data, whatever generator the host program has chosen."""
    return jax.random.wrap_key_data(data, impl="threefry2x32")


class GymnasiumFace(gymnasium.Env[Any, Any]):
    """For one seed and one list of actions, gives the trajectory that the compiled loop gives."""

    def __init__(self, compiled: CompiledEnv) -> None:
        self.compiled = compiled
        self.observation_space = compiled.observation_space
        self.action_space = compiled.action_space
        self.regime_axes = compiled.axes
        self._table = AxisTable(compiled.axes)
        self._params = starting_values(compiled.axes)
        self._timeline = Timeline(compiled.schedule) if compiled.schedule else None
        for regime in self._timeline.known_regimes() if self._timeline else ():
            check_regime(regime, compiled.axes)
        self._regime: Regime | None = None
        self._mix: tuple[int, float] | None = None
        self._state: Tree = None
        self._reset = jax.jit(self._pure_reset)
        self._step = jax.jit(self._pure_step)
        self._reseed(int(self.np_random.integers(2**63)))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._reseed(seed)
        self._follow_schedule(max(self._tick - 1, 0))
        key = self._keys.keys(self._tick + self._resets * _RESET_STRIDE, 1)[0, RESET_KEY, 0]
        self._resets = (self._resets + 1) % 2**15
        self._state, *outputs = self._reset(key, self._params)
        return self._publish(*outputs)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        space = self.action_space
        action = np.asarray(action, space.dtype).reshape(space.shape or ())
        if isinstance(space, gymnasium.spaces.Box):
            action = action.clip(space.low, space.high)
        if action not in space:
            raise ValueError(f"the action {action} is not in {space}")
        self._follow_schedule(self._tick)
        key = self._keys.keys(self._tick, 1)[0, STEP_KEY, 0]
        self._tick, self._resets = self._tick + 1, 0
        self._state, flags, *outputs = self._step(self._state, action, self._params, key)
        observation, info = self._publish(*outputs)
        reward, terminated, truncated = np.asarray(flags).tolist()
        return observation, reward, bool(terminated), bool(truncated), info

    def apply_regime(self, axes: Mapping[str, Any]) -> None:
        """Set the axes from the next step on. One that is left out takes its starting value."""
        if self._timeline is None:
            plan = Plan.without_drift([Regime("applied", axes)], np.zeros(1, np.int64))
            self._params = self._first_row(plan)

    def state_dict(self) -> dict[str, Any]:
        return {
            "counters": (self._seed, self._tick, self._resets),
            "state": [np.array(leaf) for leaf in jax.tree.leaves(self._state)],
            "params": dict(self._params),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        seed, tick, resets = state["counters"]
        self._reseed(seed)
        self._tick, self._resets, self._params = tick, resets, dict(state["params"])
        self._state = None
        if state["state"]:
            blank = jax.eval_shape(self._pure_reset, np.zeros(2, np.uint32), self._params)[0]
            self._state = jax.tree.structure(blank).unflatten(state["state"])

    def _reseed(self, seed: int) -> None:
        self._seed, self._keys = seed, KeyStreams([seed])
        self._tick = self._resets = 0
        self._mix = None

    def _follow_schedule(self, tick: int) -> None:
        if self._timeline is not None:
            plan = self._timeline.plan(np.array([tick]))
            if (mix := (plan.current[0], plan.fraction[0])) != self._mix:
                self._mix, self._regime = mix, plan.regimes[mix[0]]
                self._params = self._first_row(plan)

    def _first_row(self, plan: Plan) -> Values:
        return {name: np.asarray(rows[0]) for name, rows in self._table.values(plan).items()}

    def _pure_reset(self, key: Array, params: Params) -> tuple[Tree, ...]:
        state, observation, info = self.compiled.reset(as_key(key), params)
        return state, observation, dict(info), self.compiled.action_mask(state)

    def _pure_step(
        self, state: Tree, action: Array, params: Params, key: Array
    ) -> tuple[Tree, ...]:
        env = self.compiled
        outcome = env.step(state, action, params, env.draw(as_key(key)))
        flags = jax.numpy.array([outcome.reward, outcome.terminated, outcome.truncated], "float32")
        state = outcome.state
        return state, flags, outcome.observation, dict(outcome.info), env.action_mask(state)

    def _publish(
        self, observation: Tree, info: Mapping[str, Array], mask: Array | None
    ) -> tuple[Any, dict[str, Any]]:
        published: dict[str, Any] = {name: np.array(value)[()] for name, value in info.items()}
        if mask is not None:
            published["action_mask"] = np.array(mask, np.int8)
        if self._regime is not None:
            published["regime"] = self._regime.regime_id
            published["regime_origin"] = self._regime.origin
        return _in_space(observation, self.observation_space), published


def _in_space(value: Tree, space: gymnasium.Space[Any]) -> Any:
    """A fresh copy of `value` with the containers and types that `space` declares."""
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: _in_space(value[key], part) for key, part in space.items()}
    if isinstance(space, gymnasium.spaces.Tuple):
        return tuple(map(_in_space, value, space))
    array = np.array(value, space.dtype).reshape(space.shape or ())
    return array[()] if isinstance(space, gymnasium.spaces.Discrete) else array
