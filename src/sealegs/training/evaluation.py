"""Scoring a frozen policy on a pinned regime, in a world of its own."""

import dataclasses
from typing import NamedTuple

import numpy as np

from sealegs.algorithms.backend import LABELS, Backend, Block, Learner, Task
from sealegs.arrays import Array, Tree
from sealegs.config.experiment import EvaluationConfig
from sealegs.envs.seeds import copy_seeds
from sealegs.errors import RunError, SettingError
from sealegs.policies.policy import Policy
from sealegs.regimes.constant import Pinned
from sealegs.regimes.regime import Regime
from sealegs.training.engine import Engine, Programs
from sealegs.training.stage import Stage

DEFAULT_EPISODES = 10
DEFAULT_STEPS = 2000
_WINDOW_TICKS = 50
_BLOCK_WINDOWS = 20


class Frozen(Backend):
    """Acts with given parameters, and learns nothing: not even its normaliser moves."""

    def __init__(self, task: Task, policy: Policy, params: Tree, *, samples: bool, seed: int = 0):
        super().__init__(dataclasses.replace(task, actions=policy.actions))
        self.policy, self.seed = policy, seed
        self.grants = frozenset([LABELS] if policy.observations.regimes else [])
        self._params = params
        self._samples = samples or policy.always_samples

    def init(self) -> Learner:
        return Learner(policy=self._params)

    def noise(self, block: Block) -> Array:
        noise = super().noise(block)
        return noise if self._samples else np.zeros_like(noise)


class Score(NamedTuple):
    score: float
    """The mean return of an episode, or the mean reward of a step."""
    episodes: int
    steps: int
    info: dict[str, float | None]
    """For each traced `info` key, its mean over the scored steps that report it."""


class Evaluator:
    """Every score starts from the same seeds, in a fresh world, and leaves training untouched."""

    def __init__(
        self,
        stage: Stage,
        policy: Policy,
        settings: EvaluationConfig,
        programs: Programs | None = None,
    ) -> None:
        self._stage, self._policy, self._settings = stage, policy, settings
        self._programs = {} if programs is None else programs
        if settings.episodes is not None and not stage.task.episodic:
            raise SettingError(
                ("evaluation", "episodes"),
                "this run has no episodes that end and start again. Give steps instead",
            )
        self._by_episodes = settings.steps is None and stage.task.episodic
        self._pinned = Pinned(stage.regimes[0])
        self._engine: Engine | None = None

    def score(self, params: Tree, regime: Regime) -> Score:
        """How the policy with `params` does in `regime`."""
        self._pinned.regime = regime
        engine = self._fresh_engine(params)
        try:
            return self._score_episodes(engine) if self._by_episodes else self._score_steps(engine)
        except RunError as error:
            raise RunError(f"while evaluating in {regime.regime_id!r}, at its {error}") from error
        finally:
            engine.close()

    def _score_episodes(self, engine: Engine) -> Score:
        """Each copy plays one episode from each seed, so short episodes count no more than long."""
        settings = self._settings
        episodes = settings.episodes or DEFAULT_EPISODES
        returns: list[float] = []
        infos = []
        for seed in copy_seeds(settings.seed, -(-episodes // settings.num_envs)):
            played = self._play(engine, seed, settings.max_episode_steps)
            rewards, ended, info = (x[:, : episodes - len(returns)] for x in played)
            is_first = np.cumsum(ended, 0) - ended == 0
            returns += list((rewards * is_first).sum(0))
            infos.append(info[is_first])
        info = np.concatenate(infos)
        return Score(float(np.mean(returns)), episodes, len(info), self._info_means(info))

    def _score_steps(self, engine: Engine) -> Score:
        settings = self._settings
        ticks = settings.warmup_steps + (settings.steps or DEFAULT_STEPS)
        rewards, ended, info = (
            x[settings.warmup_steps :] for x in self._play(engine, settings.seed, ticks)
        )
        return Score(float(rewards.mean()), int(ended.sum()), rewards.size, self._info_means(info))

    def _info_means(self, info: Array) -> dict[str, float | None]:
        keys = dict.fromkeys(self._stage.config.trace.info_keys)
        reported = (values[np.isfinite(values)] for values in np.moveaxis(info, -1, 0))
        return {
            key: float(values.mean(dtype=np.float64)) if len(values) else None
            for key, values in zip(keys, reported, strict=False)
        }

    def _fresh_engine(self, params: Tree) -> Engine:
        if self._engine is None:
            copies = self._settings.num_envs
            window = _WINDOW_TICKS * copies
            task = dataclasses.replace(self._stage.task, window_steps=window, num_envs=copies)
            frozen = Frozen(task, self._policy, params, samples=self._settings.actions == "sampled")
            self._engine = self._stage.engine(
                frozen,
                programs=self._programs,
                pinned=self._pinned,
                # A lone copy stops at the end of its episode. Several must go on for each other.
                auto_reset=task.episodic and (copies > 1 or not self._by_episodes),
                block_steps=_BLOCK_WINDOWS * window,
            )
        self._engine.renew_world()
        self._engine.learner = Learner(policy=params)
        return self._engine

    def _play(self, engine: Engine, seed: int, ticks: int) -> tuple[Array, Array, Array]:
        """`[ticks, copies]` rewards, episode ends and traced `info` values, from a seeded start."""
        engine.step, engine.ending, engine.backend.seed = 0, None, seed
        engine.begin(seed)
        task, rewards, ended, info = engine.task, [], [], []
        last, is_done = ticks * task.num_envs, np.zeros(task.num_envs, bool)
        while engine.step < last and not (self._by_episodes and is_done.all()):
            is_racing = self._by_episodes and task.num_envs > 1
            stretch = engine.advance(
                min(last, engine.step + task.window_steps) if is_racing else last
            )
            if stretch.failure is not None:
                raise stretch.failure
            rewards.append(stretch.steps.reward)
            ended.append(stretch.steps.terminated | stretch.steps.truncated)
            info.append(stretch.steps.info)
            is_done |= ended[-1].any(0)
        return (
            np.concatenate(rewards, dtype=np.float64),
            np.concatenate(ended),
            np.concatenate(info),
        )
