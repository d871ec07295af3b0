"""An experiment's world, built and checked: its environment, regimes, axes and reward."""

import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np

from sealegs.algorithms.backend import BOUNDARIES, LABELS, Backend, Task
from sealegs.config.factories import constructing
from sealegs.config.registry import BACKENDS, PROVIDERS
from sealegs.config.reward import RewardSpec
from sealegs.config.source import within
from sealegs.envs.axis_check import axis_names, check_axes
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
from sealegs.training.compiled_engine import CompiledEngine
from sealegs.training.compiling import CompiledExperiment
from sealegs.training.coupling import Coupling
from sealegs.training.course import Course
from sealegs.training.engine import BLOCK_STEPS, Engine, Programs, Rig
from sealegs.training.host_engine import HostEngine
from sealegs.training.schedule_compiling import SCHEDULE_PATHS


class Stage:
    """Building one finds what is wrong with an experiment, and neither resets nor steps anything.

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
        self._unused_env: Env | CompiledEnv | None = self.env
        with within("env", "id"):
            observations = observation_layout(self.env.observation_space)
            actions = action_layout(self.env.action_space)

        self.driver = self._choose_driver()
        self.regimes = self.driver.known_regimes()
        self._check_axes(observations.size)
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
        self._check_episode_ends()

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
        return HostWorld(envs, [Binding(env, names) for env in envs], readings)

    def _take_env(self) -> Env:
        env, self._unused_env = self._unused_env, None
        if env is None:
            with within("env"):
                env = build_env(self.config.env, axis_names(self.regimes))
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

    def _check_axes(self, observation_size: int) -> None:
        source = self.env
        own = (
            source if isinstance(source, CompiledEnv) else Binding(source, axis_names(self.regimes))
        )
        general, unfit = distortion_axes(observation_size, source.action_space)
        self.offered = {**general, **own.axes}
        use = check_axes(self.regimes, self.offered, {**unfit, **own.refused_axes}, self._path_of)
        self.unread_axes, self.labels_only = use.unread, use.labels_only
        self.axes = {name: axis for name, axis in use.driven.items() if name in own.axes}
        self.distortions = {name: x for name, x in use.driven.items() if name not in own.axes}

    def _check_episode_ends(self) -> None:
        if self.task.episodic:
            return
        needs = [f"the axis {name}" for name, axis in self.axes.items() if axis.ends_episode]
        if self.driver.waits_for_episode_end:
            needs.append("wait_for_episode_end")
        if needs:
            raise SettingError(
                ("rollout", "auto_reset"), f"{needs[0]} needs episodes that end and start again"
            )

    def _path_of(self, index: int) -> KeyPath:
        return (*SCHEDULE_PATHS[self.driver is not self.provider], "regimes", index)

    def distinct_regimes(self) -> Sequence[Regime]:
        """One regime for each origin, under the origin's label."""
        return list({x.root: Regime(x.root, x.axes) for x in self.regimes}.values())
