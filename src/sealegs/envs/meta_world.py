"""A Meta-World task (Yu et al., 2019) as Continual World (Wolczyk et al., 2021) poses it."""

from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit

from sealegs.errors import SettingError, suggest
from sealegs.extras import require

_SUFFIX = "-v3-goal-observable"


class MetaWorldTask(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Every reset draws new places for the object and the goal, which are observed.

    Meta-World's own `reset` ignores its seed, so a run on it could not be repeated or resumed.
    """

    def __init__(
        self, task: str, max_episode_steps: int = 200, render_mode: str | None = None
    ) -> None:
        known = require("metaworld.env_dict", extra="metaworld").ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE
        if task + _SUFFIX not in known:
            names = [name.removesuffix(_SUFFIX) for name in known]
            raise SettingError(("task",), f"Meta-World has no {task!r}. {suggest(task, names)}")
        self._task = known[task + _SUFFIX](seed=0, render_mode=render_mode)
        self._task._freeze_rand_vec, self._task.seeded_rand_vec = False, True
        super().__init__(TimeLimit(self._task, max_episode_steps))
        # The space that it declares was made while the goal was hidden, and holds it at zero.
        self.observation_space = self._task.sawyer_observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._task.seed(seed)
        return super().reset(seed=seed, options=options)
