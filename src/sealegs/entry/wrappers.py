"""Wrappers that give DI-engine's settings their meaning."""

from typing import Any

import gymnasium
import numpy as np

from sealegs.envs.layers import Env


class EvenActions(gymnasium.ActionWrapper[Any, Any, Any]):
    """`count` evenly spaced actions from `-limit` to `limit`, both included."""

    def __init__(self, env: Env, count: int, limit: float) -> None:
        super().__init__(env)
        self.action_space = gymnasium.spaces.Discrete(count)
        self._commands = np.linspace(-limit, limit, count, dtype=np.float32)[:, None]

    def action(self, action: Any) -> Any:
        return self._commands[action]


class TaxiParts(gymnasium.ObservationWrapper[Any, Any, Any]):
    """Taxi's state as the taxi's cell, the passenger's place and the destination."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.observation_space = gymnasium.spaces.MultiDiscrete([25, 5, 4])

    def observation(self, observation: Any) -> Any:
        return np.array(np.unravel_index(observation, (25, 5, 4)))


class FireOnReset(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Presses FIRE to start an Atari game that has that button."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if "FIRE" in (meanings := self.env.get_wrapper_attr("get_action_meanings")()):
            observation, _, _, _, info = self.env.step(meanings.index("FIRE"))
        return observation, info


class IgnoreDone(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Reports the end of every episode as a truncation, from which a learner bootstraps."""

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, False, terminated or truncated, info
