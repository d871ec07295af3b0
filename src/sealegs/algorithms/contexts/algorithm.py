"""Contexts as a wrapper: an algorithm's update, applied to the expert of the present context."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from sealegs.algorithms.base import Algorithm, Metrics, TrainState
from sealegs.algorithms.contexts.models import ContextModels, commonest
from sealegs.algorithms.contexts.settings import ContextSettings
from sealegs.algorithms.gradient import GradientAlgorithm
from sealegs.algorithms.task import Block
from sealegs.arrays import Array, Tree
from sealegs.buffers.rollout import Rollout
from sealegs.errors import SettingError
from sealegs.policies.context_policy import ContextPolicy
from sealegs.trees.operations import get_row, select, set_row, stacked

_LEAST_SHARE = 1 / 8
"""An expert does not learn from a window in which less than this share of the steps are its own."""


class Expert(NamedTuple):
    """What each context has to itself. The experts share only the observations' normaliser."""

    weights: Tree
    opt_state: Tree
    statistics: Tree
    methods: Tree
    buffer: Tree
    memory: Tree

    @classmethod
    def of(cls, state: TrainState) -> "Expert":
        own = state.opt_state, state.statistics, state.methods, state.buffer, state.memory
        return cls(state.params["weights"], *own)


class Contexts(Algorithm):
    """Wraps any `GradientAlgorithm`. Each array of its state gains a leading `[contexts]`."""

    policy: ContextPolicy

    def __init__(self, algorithm: GradientAlgorithm, settings: ContextSettings) -> None:
        super().__init__(algorithm.task)
        if algorithm.methods.keep_weights:
            raise SettingError(("methods",), "experts cannot be restarted with their weights kept")
        self.algorithm, self._inherited_share = algorithm, settings.inherited_share
        self.seed, self.privileges = algorithm.seed, algorithm.privileges
        self.anneals, self.takes_policy = algorithm.anneals, algorithm.takes_policy
        self.policy = ContextPolicy(algorithm.policy, settings.contexts)
        self._models = ContextModels(self.policy, self.task, settings.novelty)

    def init(self) -> TrainState:
        state, (models, tracker) = self.algorithm.init(), self._models.init()
        untrained = Expert.of(state)
        shared = {name: x for name, x in state.params.items() if name != "weights"}
        # The blank buffers lie with the others, which no update copies.
        statistics = {"contexts": tracker, "untrained": untrained._replace(buffer=(), memory=())}
        state = state._replace(
            params=shared | models,
            statistics=statistics,
            buffer={"blank": state.buffer},
            memory={"blank": state.memory},
        )
        return _with_experts(state, stacked(untrained, self.policy.contexts))

    def start_from(self, state: TrainState, params: Tree) -> TrainState:
        """Each expert starts from its own weights in `params`."""
        started, untrained = [], self.algorithm.init()
        shared = {name: params[name] for name in untrained.params if name != "weights"}
        for context in range(self.policy.contexts):
            own = {**shared, "weights": jax.tree.map(lambda x, n=context: x[n], params["experts"])}
            started.append(Expert.of(self.algorithm.start_from(untrained, own)))
        experts = jax.tree.map(lambda *rows: jnp.stack(rows), *started)
        return _with_experts(state._replace(params=params), experts)

    def noise(self, block: Block) -> Array:
        return self.algorithm.noise(block)

    def draw(self, block: Block) -> Tree:
        return self.algorithm.draw(block)

    def update(
        self, state: TrainState, rollout: Rollout, draws: Tree
    ) -> tuple[TrainState, Metrics]:
        steps, shape = rollout.rows(), rollout.reward.shape
        acted_in = self.policy.context(steps.carry)
        context = commonest(acted_in, self.policy.contexts)
        known = self._models.params_in(state.params), state.statistics["contexts"]
        models, tracker, founded, trusted = self._models.learn(*known, steps)

        # Steps of another context, or of an environment that may have changed, teach nothing.
        own = trusted & (acted_in == context)
        leaves = (self.policy.context(steps.next_carry) != acted_in).reshape(shape)
        rollout = rollout._replace(
            truncated=(rollout.truncated | leaves) & ~rollout.terminated,
            valid=(own & (own.mean() >= _LEAST_SHARE)).reshape(shape),
        )
        experts = _experts(state)
        expert = get_row(experts, context)
        shared = {name: x for name, x in state.params.items() if name not in (*models, "experts")}
        before = TrainState(
            {**shared, "weights": expert.weights},
            expert.opt_state,
            expert.statistics,
            expert.methods,
            state.control,
            expert.buffer,
            expert.memory,
        )
        after, metrics = self.algorithm.update(before, rollout, draws)

        frozen = after.control.frozen
        models, tracker = select(frozen, known, (models, tracker))
        experts = set_row(experts, context, Expert.of(after))
        experts = self._with_new_experts(state, experts, founded & ~frozen, expert)
        state = state._replace(
            params={name: after.params[name] for name in shared} | models,
            statistics={**state.statistics, "contexts": tracker},
            control=after.control,
        )
        counts = {"context": context, "contexts": (models["models"]["count"] > 0).sum()}
        return _with_experts(state, experts), {
            **metrics,
            **counts,
            "novelty": tracker.evidence.max(),
        }

    def _with_new_experts(
        self, state: TrainState, experts: Expert, founded: Array, parent: Expert
    ) -> Expert:
        """A new expert starts between the untrained weights and its parent's."""
        untrained, share = state.statistics["untrained"], self._inherited_share

        def add_one(loop: tuple[Expert, jax.Array]) -> tuple[Expert, jax.Array]:
            experts, waiting = loop
            weights = jax.tree.map(
                lambda a, b: a + share * (b - a), untrained.weights, parent.weights
            )
            vector = self.algorithm.groups.flatten(weights)
            child = untrained._replace(
                weights=weights,
                statistics=self.algorithm.inherited_statistics(parent.statistics, vector),
                buffer=state.buffer["blank"],
                memory=state.memory["blank"],
            )
            context = waiting.argmax()
            return set_row(experts, context, child), waiting.at[context].set(False)

        # A loop changes the arrays in place, where a branch would copy them at every update.
        return jax.lax.while_loop(
            lambda loop: loop[1].any(), add_one, (experts, jnp.asarray(founded))
        )[0]


def _experts(state: TrainState) -> Expert:
    return Expert(
        state.params["experts"],
        state.opt_state,
        state.statistics["experts"],
        state.methods,
        state.buffer["experts"],
        state.memory["experts"],
    )


def _with_experts(state: TrainState, experts: Expert) -> TrainState:
    return TrainState(
        {**state.params, "experts": experts.weights},
        experts.opt_state,
        {**state.statistics, "experts": experts.statistics},
        experts.methods,
        state.control,
        {**state.buffer, "experts": experts.buffer},
        {**state.memory, "experts": experts.memory},
    )
