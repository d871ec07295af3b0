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


class IgnoreDone(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Reports the end of every episode as a truncation, from which a learner bootstraps."""

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, False, terminated or truncated, info
