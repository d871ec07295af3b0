"""An experiment's world, built and checked: its environment, regimes, axes and reward."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sealegs.algorithms.backend import BOUNDARIES, LABELS, Backend, Task
from sealegs.config.factories import constructing
from sealegs.config.registry import BACKENDS, PROVIDERS
from sealegs.config.reward import RewardSpec
from sealegs.config.source import within
from sealegs.envs.axis_check import axis_names
from sealegs.envs.binding import Binding
from sealegs.envs.building import as_gymnasium, build_env
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.distortions import distortion_axes
from sealegs.envs.host_world import HostWorld, Readings
from sealegs.envs.layers import Env
from sealegs.errors import KeyPath, SealegsWarning, SettingError
from sealegs.policies.spaces import action_layout, observation_layout
from sealegs.regimes.labels import Labels
from sealegs.regimes.provider import Provider
from sealegs.regimes.regime import Regime
from sealegs.regimes.scheduled import Timeline
from sealegs.rewards import RewardEngine
from sealegs.training.axis_spelling import respelled_timeline
from sealegs.training.compiled_engine import CompiledEngine
from sealegs.training.compiling import CompiledExperiment
from sealegs.training.coupling import Coupling
from sealegs.training.course import Course
from sealegs.training.engine import BLOCK_STEPS, Engine, Programs, Rig
from sealegs.training.host_engine import HostEngine
from sealegs.training.schedule_compiling import SCHEDULE_PATHS
from sealegs.training.shifts import Shifts


class Stage:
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

        self.driver = self._choose_driver()
        self.regimes = self.driver.known_regimes()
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
            env=self.env,
            regimes=tuple(Labels(self.regimes).roots),
        )
        shifts.check_episode_ends(episodic=self.task.episodic)
        self._warn_if_no_shift()

    def try_axes(self) -> None:
        """Run the paired trial on spare environments, once, if an axis seems to have no effect."""
        self.shifts.try_axes(self.task.total_steps)

    def adopt_caveats(self, summary: Mapping[str, Any]) -> None:
        """Take over a stored run's findings, in place of `try_axes`."""
        self.shifts.adopt(summary)

    def shift_caveats(self, *, labels_itself: bool) -> dict[str, Any]:
        """What the trace's header and the summary say of axes and regimes that change nothing."""
        starts = self._binding.state_dict() if self._binding else {}
        return self.shifts.caveats(starts, labels_itself=labels_itself)

    def backend(self) -> Backend:
        """The document's backend, sized for this world."""
        algorithm = self.config.algorithm
        with within("algorithm", "params"):
            backend = BACKENDS.build(algorithm.name, algorithm.params, self.task)
        if not isinstance(backend, Backend):
            raise SettingError(("algorithm", "name"), "must subclass sealegs.algorithms.Backend")
        if algorithm.policy is not None and not backend.takes_policy:
            raise SettingError(("algorithm", "policy"), f"{algorithm.name} takes no policy")
        if LABELS in backend.grants and len(self.task.regimes) < 2:
            raise SettingError(
                ("algorithm", "params"), "a learner can be told the regime only under a schedule"
            )
        return backend

    def check_boundaries(self, engine: Engine) -> None:
        """Refuse a learner that waits for shifts that cannot come. The world has begun."""
        total, shift = self.task.total_steps, self.driver.next_shift(0)
        may_shift = len(self.task.regimes) > 1 and (shift is None or shift < total)
        if BOUNDARIES in engine.backend.grants and not (
            may_shift or engine.labels_itself or self.driver.observes
        ):
            raise SettingError(
                ("algorithm", "params"),
                "a method waits for the regime to change, and in this run it never does. Give it "
                "a schedule, another trigger, or an environment whose reset reports info['regime']",
            )

    def engine(
        self,
        backend: Backend,
        *,
        programs: Programs | None = None,
        pinned: Provider | None = None,
        auto_reset: bool | None = None,
        block_steps: int = BLOCK_STEPS,
    ) -> Engine:
        """An engine with a world of its own, under the run's regimes or else `pinned`."""
        config, task = self.config, backend.task
        auto_reset = config.rollout.auto_reset if auto_reset is None else auto_reset
        env = None if backend.policy.host_only else self.env
        course = Course(
            pinned or self.provider,
            pinned or self.driver,
            Labels(self.regimes),
            self.axes,
            self.distortions,
            compiled=isinstance(env, CompiledEnv),
            copies=task.num_envs,
        )
        told = len(task.regimes) if LABELS in backend.grants else 0
        coupling = Coupling(
            task.actions, self.distortions, self.reward, config.trace.info_keys, told
        )
        rig = Rig(
            backend, course, coupling, auto_reset, {} if programs is None else programs, block_steps
        )
        if isinstance(env, CompiledEnv):
            with constructing(config.env.id):
                return CompiledEngine(env, rig)
        replay = config.checkpoint.replay
        may_replay = pinned is None and (auto_reset if replay is None else replay)
        return HostEngine(partial(self._host_world, rig), rig, may_replay=may_replay)

    def close(self) -> None:
        """Close the first environment, if no engine has taken it."""
        if self._unused_env is not None and not isinstance(self._unused_env, CompiledEnv):
            self._unused_env.close()
        self._unused_env = None

    def _host_world(self, rig: Rig) -> HostWorld:
        task, layout = rig.backend.task, self.task.observations
        envs = [self._take_env() for _ in range(task.num_envs)]
        names = axis_names(self.regimes)
        encode = np.asarray if layout.is_plain_vector else partial(layout.encode, np)
        readings = Readings(
            encode, layout.size, task.actions.groups, rig.coupling.signals, rig.course.labels
        )
        is_probe = rig.course.driver is not self.driver
        bindings = [Binding(env, names, is_probe=is_probe) for env in envs]
        if not is_probe:
            self._binding = bindings[0]
        return HostWorld(envs, bindings, readings)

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
            env.schedule = None  # the course follows it, and can pin one regime
        return as_gymnasium(env)

    def _choose_driver(self) -> Provider:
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
        return Shifts(self.env, self.driver, general, build, signals, self._path_of)

    def _warn_if_no_shift(self) -> None:
        driver, total = self.driver, self.config.rollout.total_steps
        if isinstance(driver, Timeline) and len(self.regimes) > 1 and driver.steady_steps >= total:
            message = (
                f"no shift will happen: the first regime, {self.regimes[0].regime_id!r}, lasts "
                f"for all {total:,} steps of the run. Shorten it, or raise rollout.total_steps"
            )
            warnings.warn(message, SealegsWarning, stacklevel=1)

    def _path_of(self, index: int) -> KeyPath:
        return (*SCHEDULE_PATHS[self.driver is not self.provider], "regimes", index)

    def distinct_regimes(self) -> Sequence[Regime]:
        """One regime for each origin, under the origin's label."""
        return list({x.root: Regime(x.root, x.axes) for x in self.regimes}.values())
