"""An environment type of a user's own: a `gymnasium.Env`, or one with DI-engine's interface."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from sealegs.config.python.component_types import ENV_REGISTRY, component_class
from sealegs.config.python.defaults import Configurable, sealed
from sealegs.entry.env_sections import EnvSection
from sealegs.errors import SettingError

_SPACES = ("observation_space", "action_space")
_FORWARDED = ("apply_regime", "regime_axes", "action_masks", "state_dict", "load_state_dict")


class BaseEnvTimestep(NamedTuple):
    obs: Any
    reward: Any
    done: bool
    info: dict[str, Any]


class BaseEnv(Configurable, ABC):
    """DI-engine's interface. The constructor takes the `env` section, and sets the two spaces."""

    config = EnvSection.default_config()

    observation_space: gymnasium.Space[Any]
    action_space: gymnasium.Space[Any]

    @abstractmethod
    def reset(self) -> Any:
        """The first observation of an episode."""

    @abstractmethod
    def step(self, action: np.ndarray) -> BaseEnvTimestep:
        """An episode that `info["TimeLimit.truncated"]` marks was cut short, and did not end."""

    @abstractmethod
    def seed(self, seed: int) -> None:
        """Seed the episodes to come. It is called once, before the first reset."""

    def close(self) -> None:
        """Release whatever the environment holds."""


class _AsGymnasium(gymnasium.Env[Any, Any]):
    def __init__(self, env: Any) -> None:
        self._env = env
        for name in _SPACES:
            if not isinstance(getattr(env, name, None), gymnasium.Space):
                problem = f"{type(env).__name__}'s constructor must set {name} to a Gymnasium space"
                raise SettingError((), problem)
        for name in (*_SPACES, *_FORWARDED):
            if hasattr(env, name):
                setattr(self, name, getattr(env, name))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._env.seed(seed % 2**32)  # the most that `np.random.seed` takes
        return self._env.reset(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, done, info = self._env.step(np.atleast_1d(action))
        was_cut = bool(done and info.get("TimeLimit.truncated"))
        return observation, np.asarray(reward).item(), bool(done) and not was_cut, was_cut, info

    def close(self) -> None:
        self._env.close()


def make(cfg: Mapping[str, Any], defined_in: str | type) -> gymnasium.Env[Any, Any]:
    """One environment of the type that an `env` section names, built from that section.

    `defined_in` is there for the run, which watches the code that its settings name.
    """
    env = component_class(ENV_REGISTRY, cfg)(sealed(cfg))
    return env if isinstance(env, gymnasium.Env) else _AsGymnasium(env)
