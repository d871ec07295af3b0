"""A wrapper that hands on a picture of every state."""

from collections.abc import Callable
from typing import Any

import gymnasium


class RenderEachStep(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Calls `on_frame` with the environment after each reset and each step."""

    def __init__(self, env: gymnasium.Env[Any, Any], on_frame: Callable[[Any], None]) -> None:
        super().__init__(env)
        self._on_frame = on_frame

    def reset(self, **options: Any) -> Any:
        result = self.env.reset(**options)
        self._on_frame(self.env)
        return result

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._on_frame(self.env)
        return result
