"""Scoring a frozen policy on a pinned regime, in environments of its own."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sealegs.algorithms.base import TrainState
from sealegs.algorithms.frozen import Frozen
from sealegs.arrays import Array, Tree
from sealegs.config.schemas.experiment import EvaluationConfig
from sealegs.envs.running_statistics import Statistics
from sealegs.envs.seeds import env_seeds
from sealegs.errors import RunError, SettingError
from sealegs.policies.policy import Policy
from sealegs.regimes.constant import Pinned
from sealegs.regimes.regime import Regime
from sealegs.rollouts.driver import Driver
from sealegs.rollouts.learner import Learner
from sealegs.rollouts.programs import Programs
from sealegs.training.recording.episode_peaks import episode_peaks
from sealegs.training.setup.env_setup import EnvSetup

DEFAULT_EPISODES = 10
DEFAULT_STEPS = 2000
_WINDOW_LENGTH = 50
_BLOCK_WINDOWS = 20


class EvaluationFailed(RunError):
    """The run itself is sound, and can be saved as it stands."""


class Score(NamedTuple):
    score: float
    """The mean return of an episode, or the mean reward of a step."""
    episodes: int
    steps: int
    info: dict[str, float | None]
    """For each traced `info` key, its mean over the scored steps that report it."""


class Evaluator:
    """Every score starts from the same seeds, in new environments, and leaves training alone."""

    def __init__(
        self,
        setup: EnvSetup,
        policy: Policy,
        settings: EvaluationConfig,
        programs: Programs | None = None,
    ) -> None:
        self._setup, self._policy, self._settings, self._programs = (
            setup,
            policy,
            settings,
            programs,
        )
        if settings.episodes is not None and not setup.task.episodic:
            raise SettingError(
                ("evaluation", "episodes"),
                "this run has no episodes that end and start again. Give steps instead",
            )
        self._by_episodes = settings.steps is None and setup.task.episodic
        self._pinned = Pinned(setup.regimes[0])
        self._driver: Driver | None = None

    def score(self, params: Tree, regime: Regime, statistics: Statistics | None = None) -> Score:
        """How the policy does in `regime`, behind normalising wrappers with these `statistics`."""
        self._pinned.regime = regime
        driver = self._driver = self._driver or self._new_driver(params)
        driver.learner.state = TrainState(params)
        driver.env.renew()
        driver.env.set_statistics(statistics or {}, frozen=True)
        try:
            return self._score_episodes(driver) if self._by_episodes else self._score_steps(driver)
        except RunError as error:
            where = f"while evaluating in {regime.regime_id!r}, at its"
            raise EvaluationFailed(f"{where} {error}") from error
        finally:
            driver.env.close()

    def _score_episodes(self, driver: Driver) -> Score:
        """Each env plays one episode from each seed, so short episodes count no more than long."""
        settings = self._settings
        episodes = settings.episodes or DEFAULT_EPISODES
        returns: list[float] = []
        infos = []
        for seed in env_seeds(settings.seed, -(-episodes // settings.num_envs)):
            played = self._play(driver, seed, settings.max_episode_steps)
            rewards, ended, info = (x[:, : episodes - len(returns)] for x in played)
            is_first = np.cumsum(ended, 0) - ended == 0
            returns += list((rewards * is_first).sum(0))
            # An episode that `max_episode_steps` cuts short counts as it stands.
            ended[-1] = True
            infos.append(self._counted(info, ended)[is_first])
        info = np.concatenate(infos)
        return Score(float(np.mean(returns)), episodes, len(info), self._info_means(info))

    def _score_steps(self, driver: Driver) -> Score:
        settings = self._settings
        timesteps = settings.warmup_steps + (settings.steps or DEFAULT_STEPS)
        rewards, ended, info = self._play(driver, settings.seed, timesteps)
        info = np.asarray(self._counted(info, ended))
        rewards, ended, info = (x[settings.warmup_steps :] for x in (rewards, ended, info))
        return Score(float(rewards.mean()), int(ended.sum()), rewards.size, self._info_means(info))

    def _counted(self, info: Array, ended: Array) -> Array:
        """`info`, with a signal that counts once for each episode only where one ends."""
        if not self._settings.per_episode:
            return info
        index = self._setup.config.trace.info_keys.index(str(self._settings.signal))
        info, nothing = np.array(info), np.full(info.shape[1], np.nan)
        info[..., index], _ = episode_peaks(info[..., index], ended, nothing)
        return info

    def _info_means(self, info: NDArray[np.floating]) -> dict[str, float | None]:
        keys = dict.fromkeys(self._setup.config.trace.info_keys)
        reported = (values[np.isfinite(values)] for values in np.moveaxis(info, -1, 0))
        return {
            key: float(values.mean(dtype=np.float64)) if len(values) else None
            for key, values in zip(keys, reported, strict=False)
        }

    def _new_driver(self, params: Tree) -> Driver:
        num_envs = self._settings.num_envs
        window = _WINDOW_LENGTH * num_envs
        task = dataclasses.replace(self._setup.task, window_steps=window, num_envs=num_envs)
        frozen = Frozen(task, self._policy, params, samples=self._settings.actions == "sampled")
        # A lone env stops at the end of its episode. Several must go on for each other.
        auto_reset = task.episodic and (num_envs > 1 or not self._by_episodes)
        learner = Learner(frozen, self._programs, _BLOCK_WINDOWS * window)
        return self._setup.driver(learner, pinned=self._pinned, auto_reset=auto_reset)

    def _play(self, driver: Driver, seed: int, timesteps: int) -> list[NDArray[Any]]:
        """`[time, envs]` rewards, episode ends and traced `info` values, from a seeded start."""
        learner, task, played = driver.learner, driver.task, []
        learner.step, learner.algorithm.seed = 0, seed
        learner.carry = self._policy.initial_carry(task.num_envs)
        driver.begin(seed)
        last, is_done = timesteps * task.num_envs, np.zeros(task.num_envs, bool)
        call = task.window_steps if self._by_episodes and task.num_envs > 1 else last
        while learner.step < last and not (self._by_episodes and is_done.all()):
            batch = driver.advance(min(last, learner.step + call))
            if batch.failure is not None:
                raise batch.failure
            ended = batch.steps.terminated | batch.steps.truncated
            played.append((batch.steps.reward.astype(np.float64), ended, batch.steps.info))
            is_done |= ended.any(0)
        return [np.concatenate(column) for column in zip(*played, strict=True)]
