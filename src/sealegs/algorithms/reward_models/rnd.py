"""Random network distillation (Burda et al., 2019).

A predictor is trained to match a fixed random network on the observations that the agent reaches.
Its error e = mean((predictor(s') - target(s'))^2) is large on new ones, and the learner is paid
extrinsic_weight * r + weight * scaled(e).
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
import optax

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.reward_models.model import RewardModel, Transitions
from sealegs.algorithms.reward_models.settings import RNDSettings
from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array, Tree
from sealegs.policies import normalizer
from sealegs.policies.tower import LayerStyle, Tower

_HORIZON_STEPS = 1_000_000
_ERROR_HORIZON_STEPS = 4096
"""The errors fall by orders of magnitude, and the bonus would fade with them."""
_PASSES = 4
"""A predictor that learns more slowly goes on paying for what has long been seen."""


class RND(RewardModel):
    def __init__(self, task: Task, settings: RNDSettings) -> None:
        super().__init__(task)
        self._settings, layout = settings, task.observations
        sizes = layout.size, settings.hidden_sizes, settings.features
        self._tower = Tower(*sizes, LayerStyle("relu"), layout=layout)
        self._optimizer = optax.adam(settings.learning_rate)

    def init(self, rng: np.random.Generator) -> Tree:
        predictor = self._tower.init(rng)
        return {
            "predictor": predictor,
            "target": self._tower.init(rng),
            "optimizer": self._optimizer.init(predictor),
            "observations": normalizer.initial_moments((self.task.observations.size,)),
            "errors": normalizer.initial_moments(),
        }

    def draw(self, block: Block, rng: np.random.Generator) -> Array:
        """The rows of each minibatch: `[windows, gradient steps, rows]`."""
        steps, rows = self.task.window_steps, self._settings.minibatch_size
        count = self._settings.gradient_steps or math.ceil(_PASSES * steps / rows)
        return rng.integers(steps, size=(block.windows, count, rows), dtype=np.int32)

    def learn(self, state: Tree, steps: Transitions, draws: Array) -> tuple[Tree, Metrics]:
        seen = normalizer.track(jnp, state["observations"], steps.next_observation, _HORIZON_STEPS)
        inputs, target = self._inputs_and_target({**state, "observations": seen}, steps)

        def step(carried: Tree, rows: Array) -> tuple[Tree, None]:
            predictor, optimizer = carried
            gradient = jax.grad(lambda x: self._errors(x, inputs[rows], target[rows]).mean())
            updates, optimizer = self._optimizer.update(gradient(predictor), optimizer)
            return (optax.apply_updates(predictor, updates), optimizer), None

        start = state["predictor"], state["optimizer"]
        (predictor, optimizer), _ = jax.lax.scan(step, start, draws)
        errors = self._errors(predictor, inputs, target)
        learnt = {
            "predictor": predictor,
            "optimizer": optimizer,
            "observations": seen,
            "errors": normalizer.track(jnp, state["errors"], errors, _ERROR_HORIZON_STEPS),
        }
        return state | learnt, {"error": errors.mean()}

    def reward(self, state: Tree, steps: Transitions) -> Array:
        errors = self._errors(state["predictor"], *self._inputs_and_target(state, steps))
        if self._settings.scaling == "min_max":
            bonus = (errors - errors.min()) / (errors.max() - errors.min() + 1e-8)
        else:
            bonus = errors / normalizer.deviation(jnp, state["errors"])
        if self._settings.centred:
            bonus -= bonus.mean()
        return self._settings.extrinsic_weight * steps.reward + self._settings.weight * bonus

    def _inputs_and_target(self, state: Tree, steps: Transitions) -> tuple[Array, Array]:
        inputs = steps.next_observation
        if (clip := self._settings.observation_clip) is not None:
            shift, scale = normalizer.shift_and_scale(jnp, state["observations"], None)
            inputs = ((inputs - shift) * scale).clip(-clip, clip)
        return inputs, self._tower.apply(jnp, state["target"], inputs)

    def _errors(self, predictor: Tree, inputs: Array, target: Array) -> Array:
        return ((self._tower.apply(jnp, predictor, inputs) - target) ** 2).mean(-1)
