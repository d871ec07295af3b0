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
_WINDOW_STEPS = 250


class Frozen(Backend):
    """Acts with given parameters, and learns nothing: not even its normaliser moves."""

    def __init__(self, task: Task, policy: Policy, params: Tree, *, samples: bool, seed: int = 0):
        super().__init__(task)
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
        engine, settings = self._fresh_engine(params), self._settings
        try:
            if self._by_episodes:
                seeds = copy_seeds(settings.seed, settings.episodes or DEFAULT_EPISODES)
                plays = [self._play(engine, seed, settings.max_episode_steps)[0] for seed in seeds]
                returns = [rewards.sum() for rewards in plays]
                return Score(float(np.mean(returns)), len(plays), sum(map(len, plays)))
            length = settings.warmup_steps + (settings.steps or DEFAULT_STEPS)
            rewards, ended = self._play(engine, settings.seed, length)
            if len(rewards) < length and engine.ending is not None:
                raise engine.ending
            scored = slice(settings.warmup_steps, None)
            return Score(
                float(rewards[scored].mean()), int(ended[scored].sum()), len(rewards[scored])
            )
        except RunError as error:
            raise RunError(f"while evaluating in {regime.regime_id!r}, at its {error}") from error
        finally:
            engine.close()

    def _fresh_engine(self, params: Tree) -> Engine:
        if self._engine is None:
            task = dataclasses.replace(self._stage.task, window_steps=_WINDOW_STEPS, num_envs=1)
            frozen = Frozen(task, self._policy, params, samples=self._settings.actions == "sampled")
            self._engine = self._stage.engine(
                frozen,
                programs=self._programs,
                pinned=self._pinned,
                auto_reset=task.episodic and not self._by_episodes,
                block_steps=8 * _WINDOW_STEPS,
            )
        self._engine.renew_world()
        self._engine.learner = Learner(policy=params)
        return self._engine

    def _play(self, engine: Engine, seed: int, steps: int) -> tuple[Array, Array]:
        """The reward of each step from a seeded start, and whether it ended an episode."""
        engine.step, engine.ending, engine.backend.seed = 0, None, seed
        engine.begin(seed)
        rewards, ended = [], []
        while engine.step < steps and engine.ending is None:
            stretch = engine.advance(steps)
            if stretch.failure is not None:
                raise stretch.failure
            rewards.append(stretch.steps.reward.ravel())
            ended.append((stretch.steps.terminated | stretch.steps.truncated).ravel())
        return np.concatenate(rewards, dtype=np.float64), np.concatenate(ended)
