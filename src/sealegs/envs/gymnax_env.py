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
from sealegs.config.parsing.source import within
from sealegs.envs.axes.kinds import Axis, Flag, Number, Vector
from sealegs.envs.axes.known import BEYOND_ACTION_SPACE, CARTPOLE_DERIVED, POSITIVE_QUANTITIES
from sealegs.envs.compiled import CompiledEnv, Outcome, Params, Start
from sealegs.errors import SettingError, suggest

_DERIVED: dict[str, Mapping[str, Callable[[Any], Any]]] = {"CartPole-v1": CARTPOLE_DERIVED}
_UNREAD = "the dynamics never read it"
_OWN_END = {"max_steps_in_episode": "the episode ends by itself, long before this limit"}
_INERT = {
    "Acrobot-v1": {"link_length_2": _UNREAD},
    "Asterix-MinAtar": {"shot_cool_down": _UNREAD},
    "Seaquest-MinAtar": {"ramp_interval": _UNREAD, "enemy_move_interval": _UNREAD},
    "Catch-bsuite": _OWN_END,
    "DeepSea-bsuite": _OWN_END,
    "MemoryChain-bsuite": _OWN_END,
    "UmbrellaChain-bsuite": _OWN_END,
    "MNISTBandit-bsuite": _OWN_END | {"optimal_return": "it only sets the reported regret"},
    "SimpleBandit-bsuite": _OWN_END | {"optimal_return": "it only sets the reported regret"},
}
_READ_AT_RESET = {
    "Asterix-MinAtar": ("init_spawn_speed", "init_move_interval"),
    "Seaquest-MinAtar": ("init_spawn_speed", "init_move_interval"),
    "SpaceInvaders-MinAtar": ("enemy_move_interval",),
    "DeepSea-bsuite": ("sample_action_map", "randomize_actions"),
    "DiscountingChain-bsuite": ("optimal_return",),
    "FourRooms-misc": ("resample_init_pos", "resample_goal_pos"),
    "PointRobot-misc": ("circle_radius", "center_init"),
    "BernoulliBandit-misc": ("reward_prob",),
    "GaussianBandit-misc": ("mean_mu", "sigma_p"),
    "Pong-misc": ("ball_x_speed",),
}
_REQUIRES = {
    "Asterix-MinAtar": {"ramp_interval": ("ramping", True)},
    "DeepSea-bsuite": {"randomize_actions": ("sample_action_map", False)},
    "BernoulliBandit-misc": dict.fromkeys(
        ("min_lim", "max_lim", "t_max"), ("normalize_time", True)
    ),
}
_ACTION_LIMITS = ("max_torque", "max_force", "min_action", "max_action")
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
        fields = {field.name for field in dataclasses.fields(self._params)} - {*self._derived}
        starting = {key: kwargs.pop(key) for key in fields & kwargs.keys()}
        with within("kwargs"):
            if kwargs:
                check_arguments(type(self._env), kwargs, also=fields)
                self._env, self._params = gymnax.make(name, **kwargs)
            axes = _axes(self._params, fields, starting)
        self.axes = {
            field: _qualified(name, field, axis)
            for field, axis in axes.items()
            if field not in self.refused_axes
        }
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


def _qualified(env_name: str, field: str, axis: Axis) -> Axis:
    """`axis`, with the conditions under which it acts."""
    changes: dict[str, Any] = {
        "ends_episode": field in _READ_AT_RESET.get(env_name, ()),
        "requires": _REQUIRES.get(env_name, {}).get(field),
    }
    if field in _ACTION_LIMITS:
        bound = "low" if field.startswith("min") else "high"
        changes |= {bound: axis.default, "why_bounded": BEYOND_ACTION_SPACE}
    return dataclasses.replace(axis, **changes)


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
