"""Perturb a linear policy, score it, and keep it if it is better.

The best weights are scored again every few trials. Without that, a score from an easier regime
would beat every candidate for ever.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.base import Algorithm, Metrics, TrainState
from sealegs.algorithms.hill_climbing.settings import HillClimbingSettings
from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array
from sealegs.buffers.rollout import Rollout
from sealegs.config.parsing.source import FROM_ROOT
from sealegs.errors import SettingError
from sealegs.policies.linear import LinearPolicy

_WIDENING = 1.25


class Trial(NamedTuple):
    """The score so far of the weights being played. Arrays are `[envs]`."""

    total: Array
    finished: Array
    """Windows or episodes scored."""
    scoring: Array
    """False until the episode in which the trial began has ended."""


class Search(NamedTuple):
    best_score: Array
    noise_scale: Array
    position: Array
    """0 while the best weights are on trial, then 1, 2, ... for the candidates that follow."""
    trial: Trial


class HillClimbing(Algorithm):
    def __init__(self, task: Task, settings: HillClimbingSettings) -> None:
        super().__init__(task)
        if not task.actions.discrete:
            raise SettingError(
                (FROM_ROOT, "algorithm", "name"),
                "discrete_hill_climbing needs discrete actions, and this environment's are a Box",
            )
        if settings.score_over == "episodes" and not task.episodic:
            raise SettingError(("score_over",), "needs episodes that end, and rollout.auto_reset")
        self.settings = settings
        self.seed = settings.seed
        self.policy = LinearPolicy(task.observations, task.actions)
        self._shape = (task.observations.size + 1, task.actions.outputs)
        self._over_episodes = task.episodic and settings.score_over != "window"

    def init(self) -> TrainState:
        zeros, num_envs = np.zeros(self._shape, np.float32), self.task.num_envs
        trial = Trial(
            np.zeros(num_envs, np.float32), np.zeros(num_envs, np.int32), np.ones(num_envs, bool)
        )
        scale = np.array(self.settings.noise_scale, np.float32)
        search = Search(np.zeros((), np.float32), scale, np.zeros((), np.int32), trial)
        return TrainState(params={"best": zeros, "step": zeros}, opt_state=search)

    def draw(self, block: Block) -> Array:
        rng = block.generator(self.seed, "perturbations")
        steps = rng.standard_normal((block.windows, *self._shape), np.float32)
        # Observations are often small beside a constant 1, which would then decide every action.
        steps[:, -1] *= rng.random((block.windows, 1), np.float32) ** 4
        return steps

    def update(
        self, state: TrainState, rollout: Rollout, draws: Array
    ) -> tuple[TrainState, Metrics]:
        settings, params, search = self.settings, state.params, state.opt_state
        trial = self._score(search.trial, rollout)
        is_over = (trial.finished >= settings.trial_length).all()
        score = trial.total.mean() / settings.trial_length

        is_rescore = search.position == 0
        improves = ~is_rescore & (score > search.best_score)
        best = jnp.where(improves, params["best"] + params["step"], params["best"])
        best /= jnp.maximum(jnp.sqrt((best**2).mean()), 1e-8)  # the choice of action ignores scale
        wider = jnp.minimum(search.noise_scale * _WIDENING, settings.max_noise_scale)
        scale = jnp.where(improves, settings.noise_scale, wider)
        position = (search.position + 1) % (settings.rescore_every + 1)
        fresh = Trial(
            jnp.zeros_like(trial.total), jnp.zeros_like(trial.finished), rollout.ended[-1]
        )
        moved_on = state._replace(
            params={"best": best, "step": jnp.where(position == 0, 0, scale * draws)},
            opt_state=Search(
                jnp.where(is_rescore | improves, score, search.best_score), scale, position, fresh
            ),
        )
        carried_on = state._replace(opt_state=search._replace(trial=trial))
        state = jax.tree.map(lambda a, b: jnp.where(is_over, a, b), moved_on, carried_on)
        measures = {
            "score": score,
            "best_score": state.opt_state.best_score,
            "noise_scale": scale,
        }
        return state, {name: jnp.where(is_over, x, jnp.nan) for name, x in measures.items()}

    def _score(self, trial: Trial, rollout: Rollout) -> Trial:
        if not self._over_episodes:
            return Trial(trial.total + rollout.reward.mean(0), trial.finished + 1, trial.scoring)

        def add(trial: Trial, step: tuple[Array, Array]) -> tuple[Trial, None]:
            reward, ended = step
            counts = trial.scoring & (trial.finished < self.settings.trial_length)
            total, finished = trial.total + counts * reward, trial.finished + (counts & ended)
            return Trial(total, finished, trial.scoring | ended), None

        return jax.lax.scan(add, trial, (rollout.reward, rollout.ended))[0]
