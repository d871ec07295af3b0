"""gymnax's environments as compiled environments."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import gymnax
import jax.numpy as jnp
import numpy as np
from gymnax.environments.spaces import gymnax_space_to_gym_space

from sealegs.arrays import Array, Tree
from sealegs.config.factories import check_arguments
from sealegs.config.source import within
from sealegs.envs.axes import Axis, Flag, Number, Vector
from sealegs.envs.compiled import CompiledEnv, Outcome, Params, Start
from sealegs.envs.stock import CARTPOLE_DERIVED, POSITIVE_QUANTITIES
from sealegs.errors import SettingError, suggest

_DERIVED: dict[str, Mapping[str, Callable[[Any], Any]]] = {"CartPole-v1": CARTPOLE_DERIVED}
_INERT = {"Acrobot-v1": {"link_length_2": "the dynamics never read it"}}
_ALIASES = {"Pendulum-v1": {"gravity": "g"}}


class GymnaxEnv(CompiledEnv):
    """The fields of its `EnvParams` are its axes, and `kwargs` may give their starting values."""

    def __init__(self, name: str, kwargs: dict[str, Any]) -> None:
        if name not in gymnax.registered_envs:
            hint = suggest(name, gymnax.registered_envs)
            raise SettingError(("id",), f"unknown gymnax environment {name!r}. {hint}")
        self._env, self._params = gymnax.make(name)
        self._derived = _DERIVED.get(name, {})
        self.refused_axes = {
            **dict.fromkeys(self._derived, "it is worked out from the masses and the length"),
            **_INERT.get(name, {}),
            **{word: f"it is called {x!r} here" for word, x in _ALIASES.get(name, {}).items()},
        }
        fields = {field.name for field in dataclasses.fields(self._params)} - {*self.refused_axes}
        starting = {key: kwargs.pop(key) for key in fields & kwargs.keys()}
        with within("kwargs"):
            if kwargs:
                check_arguments(type(self._env), kwargs, also=fields)
                self._env, self._params = gymnax.make(name, **kwargs)
            self.axes = _axes(self._params, fields, starting)
        self._params = self._params.replace(**starting)
        self.observation_space = gymnax_space_to_gym_space(
            self._env.observation_space(self._params)
        )
        self.action_space = gymnax_space_to_gym_space(self._env.action_space(self._params))

    def reset(self, key: Array, params: Params) -> Start:
        observation, state = self._env.reset_env(key, self._replaced(params))
        return Start(state, observation)

    def step(self, state: Tree, action: Array, params: Params, noise: Array) -> Outcome:
        replaced = self._replaced(params)
        observation, state, reward, terminated, info = self._env.step_env(
            noise, state, action, replaced
        )
        truncated = self._env.is_truncated(state, replaced)
        return Outcome(state, observation, jnp.squeeze(reward), terminated, truncated, info)

    def _replaced(self, params: Params) -> Any:
        # An axis that no schedule drives is a constant. It keeps gymnax's own Python value, which
        # some environments use as a shape.
        changed = {
            name: value
            for name, value in params.items()
            if not isinstance(value, np.ndarray | np.generic)
        }
        replaced = self._params.replace(**changed)
        return replaced.replace(**{name: rule(replaced) for name, rule in self._derived.items()})


def _axes(params: Any, fields: set[str], starting: Mapping[str, Any]) -> dict[str, Axis]:
    axes: dict[str, Axis] = {}
    for field in dataclasses.fields(params):
        name, original = field.name, getattr(params, field.name)
        if name not in fields:
            continue
        value = starting.get(name, original)
        if isinstance(original, bool):
            axes[name] = Flag(value)
        elif isinstance(original, int | float):
            above = 0 if name in POSITIVE_QUANTITIES else -np.inf
            axes[name] = Number(value, above=above, integer=field.type in (int, "int"))
        elif isinstance(original, jnp.ndarray) and jnp.issubdtype(original.dtype, jnp.floating):
            axes[name] = Vector(np.asarray(value).tolist())
        if name in starting and name in axes and (problem := axes[name].problem(value)):
            raise SettingError((name,), problem)
    return axes
