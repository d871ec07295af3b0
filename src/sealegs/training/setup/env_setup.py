"""An experiment's environment, regimes, axes and reward, built and checked."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from sealegs.agents.building import build_algorithm
from sealegs.algorithms.base import BOUNDARIES, Algorithm
from sealegs.algorithms.task import Task
from sealegs.config.factories import constructing
from sealegs.config.parsing.source import within
from sealegs.config.registry import BACKENDS, PROVIDERS
from sealegs.config.schemas.reward import RewardSpec
from sealegs.envs.axes.binding import Binding
from sealegs.envs.axes.check import axis_names
from sealegs.envs.axes.distortions import distortion_axes
from sealegs.envs.building import as_gymnasium, build_env
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.layers import Env
from sealegs.errors import KeyPath, SealegsWarning, SettingError
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.space_data import Spaces
from sealegs.policies.spaces import action_layout, observation_layout
from sealegs.regimes.labels import Labels
from sealegs.regimes.provider import Provider
from sealegs.regimes.regime import Regime
from sealegs.regimes.scheduled import Timeline
from sealegs.rewards import RewardEngine
from sealegs.rollouts.building import build_driver
from sealegs.rollouts.driver import Driver
from sealegs.rollouts.learner import Learner
from sealegs.rollouts.schedule_arrays import ScheduleArrays
from sealegs.rollouts.scoring import Scorer
from sealegs.training.setup.axis_spelling import respelled_timeline
from sealegs.training.setup.resolve import CompiledExperiment
from sealegs.training.setup.schedules import SCHEDULE_PATHS
from sealegs.training.setup.shifts import Shifts


class EnvSetup:
    """Building one finds what is wrong with an experiment. It neither resets nor steps `env`.

    Its errors are `SettingError`s: build it within `config.source.locating()`.
    """

    def __init__(self, config: CompiledExperiment) -> None:
        self.config = config
        with within("regime", "params"):
            self.provider: Provider = PROVIDERS.build(config.regime.provider, config.regime.params)
            if not isinstance(self.provider, Provider):
                raise SettingError((), "a provider must subclass sealegs.regimes.Provider")
        self.reward = None
        if config.reward is not None:
            with within("reward", "spec"):
                self.reward = RewardEngine(RewardSpec.parse(config.reward.spec))
        with within("env"):
            self.env = build_env(config.env, axis_names(self.provider.known_regimes()))
            if respelled := respelled_timeline(config, self.provider, self.env):
                self.provider = respelled
                if config.env.variants:  # which are told the names as they are built
                    as_gymnasium(self.env).close()
                    self.env = build_env(config.env, axis_names(respelled.known_regimes()))
        self._unused_env: Env | CompiledEnv | None = self.env
        with within("env", "id"):
            observations = observation_layout(self.env.observation_space)
            actions = action_layout(self.env.action_space)

        self.source = self._choose_source()
        """What sets the regimes: the provider, or the environment's own schedule."""
        self.regimes = self.source.known_regimes()
        self.shifts = shifts = self._check_axes(observations.size)
        self.offered, self.axes, self.distortions = shifts.offered, shifts.axes, shifts.distortions
        self.unread_axes = shifts.unread
        self._binding: Binding | None = None
        rollout, ends = config.rollout, not isinstance(self.env, CompiledEnv) or self.env.episodic
        self.task = Task(
            observations,
            actions,
            rollout.window_steps,
            rollout.total_steps,
            rollout.num_envs,
            episodic=rollout.auto_reset and ends,
            policy=config.algorithm.policy,
            spaces=Spaces.of(self.env),
            distorted=any("observation" in name for name in self.distortions),
            env=self.env,
            regimes=tuple(Labels(self.regimes).roots),
        )
        shifts.check_episode_ends(episodic=self.task.episodic)
        self._warn_if_no_shift()

    def try_axes(self) -> None:
        """Run the paired trial on spare environments, once, if an axis seems to have no effect."""
        self.shifts.try_axes(self.config.rollout.total_steps)

    def adopt_caveats(self, summary: Mapping[str, Any]) -> None:
        """Take over a stored run's findings, in place of `try_axes`."""
        self.shifts.adopt(summary)

    def shift_caveats(self, *, reports_regime: bool) -> dict[str, Any]:
        """What the trace's header and the summary say of axes and regimes that change nothing."""
        starts = self._binding.state_dict() if self._binding else {}
        return self.shifts.caveats(starts, reports_regime=reports_regime)

    def algorithm(self) -> Algorithm:
        """The document's algorithm, sized for this environment."""
        return build_algorithm(self.config.algorithm, self.task)

    def read_as_stored(self, observations: ObservationLayout) -> None:
        """Read observations as a stored run did, if Sealegs would now tell its images otherwise."""
        parts = self.task.observations.parts
        shapes = [
            [(tuple(x.path), tuple(x.shape)) for x in each] for each in (parts, observations.parts)
        ]
        if shapes[0] == shapes[1]:
            self.task = dataclasses.replace(self.task, observations=observations.with_regimes(()))

    def check_boundaries(self, driver: Driver) -> None:
        """Refuse a learner that waits for shifts that cannot come. The driver has begun."""
        total, shift = self.config.rollout.total_steps, self.source.next_shift(0)
        may_shift = len(self.task.regimes) > 1 and (shift is None or shift < total)
        settings = BACKENDS[self.config.algorithm.name].settings_model()
        has_control = getattr(settings, "has_control", False)
        is_control = has_control and self.config.regime.provider == "constant"
        if BOUNDARIES in driver.learner.algorithm.privileges and not (
            may_shift or is_control or driver.env.reports_regime or self.source.observes
        ):
            raise SettingError(
                ("algorithm", "params"),
                "a method waits for the regime to change, and in this run it never does. Give it "
                "a schedule, another trigger, or an environment whose reset reports info['regime']",
            )

    def driver(
        self, learner: Learner, *, pinned: Provider | None = None, auto_reset: bool | None = None
    ) -> Driver:
        """A driver with environments of its own, under the run's regimes or else `pinned`."""
        config, replay = self.config, self.config.checkpoint.replay
        auto_reset = config.rollout.auto_reset if auto_reset is None else auto_reset
        env: CompiledEnv | Callable[[], Binding] = partial(self._bound_env, is_probe=bool(pinned))
        if isinstance(self.env, CompiledEnv) and not learner.algorithm.policy.host_only:
            env = self.env
        schedule = ScheduleArrays(
            pinned or self.provider,
            pinned or self.source,
            Labels(self.regimes),
            self.axes,
            self.distortions,
            compiled=isinstance(env, CompiledEnv),
            num_envs=learner.task.num_envs,
        )
        scorer = Scorer(self.reward, config.trace.info_keys)
        may_replay = pinned is None and (auto_reset if replay is None else replay)
        with constructing(config.env.id) if isinstance(env, CompiledEnv) else nullcontext():
            driver = build_driver(
                learner, env, schedule, scorer, auto_reset=auto_reset, may_replay=may_replay
            )
        if statistics := learner.algorithm.wrapper_statistics:
            driver.env.set_statistics(statistics, frozen=True)
        return driver

    def close(self) -> None:
        """Close the first environment, if no driver has taken it."""
        if self._unused_env is not None and not isinstance(self._unused_env, CompiledEnv):
            self._unused_env.close()
        self._unused_env = None

    def _bound_env(self, *, is_probe: bool) -> Binding:
        binding = Binding(self._take_env(), axis_names(self.regimes), is_probe=is_probe)
        if not is_probe:
            self._binding = binding
        return binding

    def _build_env(self) -> Env | CompiledEnv:
        with within("env"):
            env = build_env(self.config.env, axis_names(self.regimes))
            is_compiled = isinstance(env, CompiledEnv) or isinstance(self.env, CompiledEnv)
            if not is_compiled and as_gymnasium(env).unwrapped is as_gymnasium(self.env).unwrapped:
                raise SettingError(
                    ("id",),
                    "the factory returned the same environment twice, and this run needs separate "
                    "ones. Build a new one at each call",
                )
        return env

    def _take_env(self) -> Env:
        env, self._unused_env = self._unused_env, None
        if env is None:
            env = self._build_env()
        if isinstance(env, CompiledEnv):
            env.schedule = None  # the driver follows it, and can pin one regime
        return as_gymnasium(env)

    def _choose_source(self) -> Provider:
        if not isinstance(self.env, CompiledEnv) or self.env.schedule is None:
            return self.provider
        if axis_names(self.provider.known_regimes()):
            message = "the environment follows its own schedule, so the regime section's is ignored"
            warnings.warn(message, SealegsWarning, stacklevel=1)
        return Timeline(self.env.schedule)

    def _check_axes(self, observation_size: int) -> Shifts:
        config = self.config
        replay = config.checkpoint.replay
        may_reset = config.rollout.auto_reset if replay is None else replay
        general = distortion_axes(observation_size, self.env.action_space)
        build = (lambda: as_gymnasium(self._build_env())) if may_reset else None
        signals = self.reward.signals if self.reward else ()
        return Shifts(self.env, self.source, general, build, signals, self._path_of)

    def _warn_if_no_shift(self) -> None:
        source, total = self.source, self.config.rollout.total_steps
        if isinstance(source, Timeline) and len(self.regimes) > 1 and source.steady_steps >= total:
            message = (
                f"no shift will happen: the first regime, {self.regimes[0].regime_id!r}, lasts "
                f"for all {total:,} steps of the run. Shorten it, or raise rollout.total_steps"
            )
            warnings.warn(message, SealegsWarning, stacklevel=1)

    def _path_of(self, index: int) -> KeyPath:
        return (*SCHEDULE_PATHS[self.source is not self.provider], "regimes", index)

    def distinct_regimes(self) -> Sequence[Regime]:
        """One regime for each origin, under the origin's label."""
        return list({x.root: Regime(x.root, x.axes) for x in self.regimes}.values())
