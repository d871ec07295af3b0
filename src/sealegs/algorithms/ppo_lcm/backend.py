"""The `ppo_lcm` backend: PPO's update, applied to the expert of the context in force."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from sealegs.algorithms.backend import Diagnostics, Learner, Task, Window
from sealegs.algorithms.ppo.backend import PPO, Drawn
from sealegs.algorithms.ppo_lcm.contexts import Contexts, commonest, put, repeated, taken
from sealegs.algorithms.ppo_lcm.settings import PPOLCMSettings
from sealegs.arrays import Array, Tree
from sealegs.policies.context_policy import ContextPolicy

_RETURN_STATISTICS = ("returns", "average_reward")
_LEAST_SHARE = 1 / 8
"""A window with less of its steps to offer an expert is not learnt from."""


class Expert(NamedTuple):
    """What each context has to itself."""

    weights: Tree
    optimizer: Tree
    statistics: Tree


class PPOLCM(PPO):
    """During an update one expert is checked out, which makes the learner look like PPO's."""

    policy: ContextPolicy

    def __init__(self, task: Task, settings: PPOLCMSettings) -> None:
        super().__init__(task, settings)
        self.policy = ContextPolicy(self._trained, settings.contexts)
        self._contexts = Contexts(self.policy, task, settings.novelty)
        self._inherited_share = settings.inherited_share

    def init(self) -> Learner:
        learner, (params, register) = self._untrained(), self._contexts.init()
        expert = _checked_out(learner)
        learner = learner._replace(
            policy={**learner.policy, **params},
            loss={**learner.loss, "contexts": register, "untrained": expert.weights},
        )
        return _shelved(
            self.methods.init(_with_bank(learner, repeated(expert, self.policy.contexts)))
        )

    def start_from(self, learner: Learner, policy: Tree) -> Learner:
        learner = learner._replace(policy=policy)
        first = jax.tree.map(lambda x: x[0], _bank(learner))
        return _shelved(self.methods.start_from(_with_expert(learner, first)))

    def update(self, learner: Learner, window: Window, drawn: Drawn) -> tuple[Learner, Diagnostics]:
        steps = window.rows()
        acted_in = self.policy.context(steps.carry)
        context = commonest(acted_in, self.policy.contexts)
        expert = taken(_bank(learner), context)
        learner = _with_expert(learner, expert)
        methods = self._begin(
            learner, window, drawn, context=context, in_context=acted_in == context
        )

        params, register, founded, trusted = self._contexts.learn(
            learner.policy, learner.loss["contexts"], steps
        )
        learner = learner._replace(policy=params, loss={**learner.loss, "contexts": register})
        learner = _with_bank(learner, self._endowed(learner, founded, expert))

        # Steps of another context, or of a world that may have changed, must not teach this expert.
        own = trusted & (acted_in == context)
        leaves = (self.policy.context(steps.next_carry) != acted_in).reshape(window.reward.shape)
        window = window._replace(truncated=(window.truncated | leaves) & ~window.terminated)
        learner, diagnostics = self._improve(learner, window, drawn, methods, _standing_in(own))
        learns = own.mean() >= _LEAST_SHARE
        expert = jax.tree.map(lambda a, b: jnp.where(learns, a, b), _checked_out(learner), expert)
        counts = {"context": context, "contexts": (params["models"]["count"] > 0).sum()}
        diagnostics = {**diagnostics, **counts, "novelty": register.evidence.max()}

        learner, diagnostics = methods.finish(_with_expert(learner, expert), diagnostics)
        bank = put(_bank(learner), context, _checked_out(learner))
        return _shelved(_with_bank(learner, bank)), diagnostics

    def _endowed(self, learner: Learner, founded: Array, parent: Expert) -> Expert:
        """The bank, with an expert for each new context that keeps some skill, and explores."""
        share, returns = self._inherited_share, parent.statistics["returns"]

        def endow(loop: tuple[Expert, Array]) -> tuple[Expert, Array]:
            bank, waiting = loop
            untrained, context = learner.loss["untrained"], waiting.argmax()
            young = jnp.minimum(returns["count"], 16 * self.task.window_steps)
            child = Expert(
                jax.tree.map(lambda a, b: a + share * (b - a), untrained, parent.weights),
                jax.tree.map(jnp.zeros_like, parent.optimizer),
                {**parent.statistics, "returns": {**returns, "count": young}},
            )
            return put(bank, context, child), waiting.at[context].set(False)

        # A loop changes the bank in place, where a branch would copy it at every update.
        return jax.lax.while_loop(lambda loop: loop[1].any(), endow, (_bank(learner), founded))[0]


def _standing_in(own: Array) -> Array:
    """For each row: itself if it is `own`, and otherwise one that is."""
    rows = jnp.arange(len(own))
    (kept,) = jnp.nonzero(own, size=len(own))
    return jnp.where(own, rows, kept[rows % jnp.maximum(own.sum(), 1)])


def _bank(learner: Learner) -> Expert:
    return Expert(learner.policy["experts"], *learner.loss["experts"])


def _with_bank(learner: Learner, bank: Expert) -> Learner:
    policy, loss = (
        {**learner.policy, "experts": bank.weights},
        {**learner.loss, "experts": bank[1:]},
    )
    return learner._replace(policy=policy, loss=loss)


def _checked_out(learner: Learner) -> Expert:
    statistics = {name: learner.loss[name] for name in _RETURN_STATISTICS}
    return Expert(learner.policy["weights"], learner.optimizer, statistics)


def _with_expert(learner: Learner, expert: Expert) -> Learner:
    policy, loss = {**learner.policy, "weights": expert.weights}, learner.loss | expert.statistics
    return learner._replace(policy=policy, optimizer=expert.optimizer, loss=loss)


def _shelved(learner: Learner) -> Learner:
    """`learner` with no expert checked out."""
    policy = {key: x for key, x in learner.policy.items() if key != "weights"}
    loss = {key: x for key, x in learner.loss.items() if key not in _RETURN_STATISTICS}
    return learner._replace(policy=policy, optimizer=(), loss=loss)
