"""`Agent.learn`: the driver for an environment that the caller names or holds."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium
import numpy as np

from sealegs.agents.interrupts import deferring_interrupts
from sealegs.algorithms.base import LABELS
from sealegs.config.schemas.environment import EnvConfig
from sealegs.envs.axes.binding import Binding
from sealegs.envs.building import as_gymnasium, build_env
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.layers import Env, layers
from sealegs.envs.running_statistics import Statistics, check_wrappers
from sealegs.envs.seeds import env_seeds
from sealegs.errors import InputError
from sealegs.policies.spaces import action_layout, check_same_spaces, observation_layout
from sealegs.regimes.constant import Pinned
from sealegs.regimes.labels import Labels
from sealegs.regimes.regime import Regime
from sealegs.rollouts.building import build_driver
from sealegs.rollouts.learner import Learner
from sealegs.rollouts.programs import Programs
from sealegs.rollouts.records import StepRecords
from sealegs.rollouts.schedule_arrays import ScheduleArrays
from sealegs.rollouts.scoring import Scorer

EnvLike: TypeAlias = Env | CompiledEnv | str | Callable[[], Env | CompiledEnv]

_LARGEST_COMPARED = 4096
_SECONDS_PER_CALL = 0.1
"""Calls of the driver grow until they take this long, which is how long Ctrl-C waits."""


class EnvLoop:
    """Making one checks the environment, and changes neither it nor the learner."""

    def __init__(
        self, learner: Learner, labels: Labels, given: EnvLike, episode_returns: deque[float]
    ) -> None:
        if LABELS in learner.algorithm.privileges:
            raise InputError("an oracle needs each step's regime. Use act(regime=...)")
        self._learner, self._given, self._episode_returns = learner, given, episode_returns
        env = _built(given)
        spaces = observation_layout(env.observation_space), action_layout(env.action_space)
        check_same_spaces("this agent", (learner.task.observations, learner.task.actions), spaces)
        is_compiled = isinstance(env, CompiledEnv) and env.schedule is None
        is_compiled = is_compiled and not learner.algorithm.policy.host_only
        self._env = env if is_compiled else as_gymnasium(env)
        self._is_ours = self._env is not given
        provider = Pinned(Regime(next(iter(labels.roots), "default")))
        schedule = ScheduleArrays(
            provider, provider, labels, {}, {}, compiled=is_compiled, num_envs=1
        )
        source = env if isinstance(env, CompiledEnv) and is_compiled else self._binding
        if is_compiled:
            learner.programs = Programs()  # the scan is compiled for one environment
        self.driver = build_driver(learner, source, schedule, Scorer(None, ()), auto_reset=True)
        self._is_compiled, self._return = is_compiled, 0.0
        self._left: list[Any] | None = None
        self._windows_per_call = 1

    def serves(self, env: EnvLike) -> bool:
        # Each mention of a bound method is a new object.
        return env is self._given or (
            (isinstance(env, str) or callable(env)) and env == self._given
        )

    def carry_over(self, statistics: Statistics) -> None:
        """Give wrappers that have seen nothing yet the statistics that the agent learnt behind."""
        present = self.driver.env.statistics()
        check_wrappers(statistics, present)
        if statistics and all(wrapper["count"] < 1 for wrapper in present.values()):
            self.driver.env.set_statistics(statistics, frozen=False)

    def is_as_left(self) -> bool:
        """False if the last call failed, or the caller has since stepped or reset it."""
        return self._left is not None and self._left == self._fingerprint()

    def begin(self, seed: int, *, is_default_seed: bool) -> None:
        learner, self._return = self._learner, 0.0
        if self._is_compiled and learner.step % learner.task.window_steps:
            # The scan runs whole windows, so the first episode begins before the next step.
            learner.pending, self._return = None, math.nan
        if is_default_seed and learner.step:  # so that its first episodes do not come again
            seed = env_seeds(seed + learner.step, 2)[1]
        self.driver.begin(seed)
        self._left = self._fingerprint()

    def run(self, steps: int, report: Callable[[dict[str, float]], None]) -> None:
        """`report` gets the metrics of the latest update."""
        goal, window = self._learner.step + steps, self._learner.task.window_steps
        while self._learner.step < goal:
            started, self._left = time.perf_counter(), None
            until = (self._learner.step // window + self._windows_per_call) * window
            with deferring_interrupts():
                batch = self.driver.advance(min(goal, until))
                self._note_returns(batch.steps)
                if batch.failure is not None:
                    raise batch.failure
                for row in batch.updates.values[-1:].tolist():
                    pairs = zip(batch.updates.names, row, strict=True)
                    report({name: x for name, x in pairs if not math.isnan(x)})
                self._left = self._fingerprint()
            if until <= goal and time.perf_counter() - started < _SECONDS_PER_CALL:
                self._windows_per_call = min(
                    2 * self._windows_per_call, self._learner.block_windows
                )

    def close(self) -> None:
        if self._is_ours:
            self.driver.env.close()

    def _binding(self) -> Binding:
        return Binding(as_gymnasium(self._env), ())

    def _note_returns(self, steps: StepRecords) -> None:
        ends = np.flatnonzero(steps.terminated | steps.truncated) + 1
        *finished, self._return = (
            float(rewards.sum(dtype=np.float64)) + (0 if index else self._return)
            for index, rewards in enumerate(np.split(steps.reward.ravel(), ends))
        )
        self._episode_returns.extend(x for x in finished if not math.isnan(x))

    def _fingerprint(self) -> list[Any]:
        """The generator's state and the plain attributes: any step or reset changes one."""
        if isinstance(self._env, CompiledEnv) or self._is_ours:
            return []
        values = [x for layer in layers(self._env) for x in vars(layer).values()]
        return [
            repr(x.bit_generator.state)
            if isinstance(x, np.random.Generator)
            else x.tobytes()
            if isinstance(x, np.ndarray | np.generic) and x.size <= _LARGEST_COMPARED
            else repr(x)
            if isinstance(x, int | float | str)
            else id(x)
            for x in values
        ]


def _built(given: EnvLike) -> Env | CompiledEnv:
    env: Any = given
    if isinstance(given, str):
        env = build_env(EnvConfig(id=given))
    elif callable(given) and not isinstance(given, gymnasium.Env | CompiledEnv):
        env = given()
    if not isinstance(env, gymnasium.Env | CompiledEnv):
        raise InputError(
            f"learn() takes one Gymnasium environment, its id or its factory, and got a "
            f"{type(env).__name__}. For several at once, use a document's rollout.num_envs"
        )
    return env
