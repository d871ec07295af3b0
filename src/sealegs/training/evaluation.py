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
        returns, lengths = [], []
        for seed in copy_seeds(settings.seed, -(-episodes // settings.num_envs)):
            rewards, ended = self._play(engine, seed, settings.max_episode_steps)
            is_first = np.cumsum(ended, 0) - ended == 0
            returns += list((rewards * is_first).sum(0))
            lengths += list(is_first.sum(0))
        return Score(float(np.mean(returns[:episodes])), episodes, int(sum(lengths[:episodes])))

    def _score_steps(self, engine: Engine) -> Score:
        settings = self._settings
        ticks = settings.warmup_steps + (settings.steps or DEFAULT_STEPS)
        rewards, ended = (
            x[settings.warmup_steps :] for x in self._play(engine, settings.seed, ticks)
        )
        return Score(float(rewards.mean()), int(ended.sum()), rewards.size)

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

    def _play(self, engine: Engine, seed: int, ticks: int) -> tuple[Array, Array]:
        """`[ticks, copies]` rewards from a seeded start, and whether each step ended an episode."""
        engine.step, engine.ending, engine.backend.seed = 0, None, seed
        engine.begin(seed)
        task, rewards, ended = engine.task, [], []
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
            is_done |= ended[-1].any(0)
        return np.concatenate(rewards, dtype=np.float64), np.concatenate(ended)
