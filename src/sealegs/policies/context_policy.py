"""The policy that infers which of its contexts it is in, and acts with that context's weights."""

from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.dynamics_model import ERROR_CLIP, Frame, Transitions
from sealegs.policies.network_policy import NetworkPolicy
from sealegs.policies.policy import Feedback, Policy
from sealegs.policies.recipes import Recipe


def _constant(value: float) -> Array:
    """NumPy combines arrays sooner than it does an array and a scalar."""
    return np.array(value, np.float32)


_QUICK_STEPS, _SLOW_STEPS = 5, 256
_TAIL = 3
"""The loss is that of Student's t with this many degrees of freedom, halved."""
_HIGHEST, _LOWEST = (_constant(sign * ERROR_CLIP / _TAIL**0.5) for sign in (1, -1))
_SMALL_ERROR, _ERROR_WEIGHT = _constant(0.05 / _TAIL), 0.15
"""Past this square, a mean error counts only by its logarithm, so that no one outcome decides."""
_MARGIN = _constant(0.1)
"""How much better than the present context another must be."""
_FAVOUR = 2.0
"""How much better than a newborn context."""
_RATIO, _ALLOWANCE = _constant(3), _constant(1)
"""A context is ruled out while its quick loss exceeds the best times the one, plus the other."""
_RULED_OUT, _UNUSED = _constant(1e7), 1e6


class Filter(NamedTuple):
    """The contexts' models side by side, ready for one step."""

    frame: Frame
    weight: Array
    bias: Array
    """`rows @ weight + bias` is every context's errors, in shared units that take in `_TAIL`."""
    barred: Array
    handicap: Array


class Prepared(NamedTuple):
    params: Tree
    filter: Filter
    experts: dict[int, Tree]
    """On NumPy: each expert as `NetworkPolicy.prepare` leaves it, once it has been needed."""


class ContextPolicy(Policy):
    """Each context has a model of what steps lead to, and an expert: an actor and a critic.

    The carry begins with the context, one-hot. The rest is running means, for each context, of its
    model's loss over a few steps, its loss over a few hundred, and each of its errors. A large
    loss settles a noiseless environment at once. In a noisy one the loss depends on the states
    that the policy visits, and errors that fail to average out tell the contexts apart.

    Its parameters are `experts` and `models`, whose arrays begin `[contexts]`; `frame`; `newborn`,
    which is positive for a context that has just been founded; and `normalizer`.
    """

    runs_every_expert: bool = False
    """Choose among all the experts' actions, for a tracer that has neither loops nor indexing."""

    def __init__(self, expert: NetworkPolicy, contexts: int) -> None:
        super().__init__(expert.observations, expert.actions)
        self.expert, self.contexts, self.runs_on_numpy = expert, contexts, expert.runs_on_numpy
        self.transitions = Transitions(self.observations.size, self.actions.outputs)
        outputs = self.transitions.outputs
        self.carry_size = contexts * (3 + outputs)
        rates = np.repeat([1 / _QUICK_STEPS, 1 / _SLOW_STEPS], [contexts, contexts * (1 + outputs)])
        self._rates = rates.astype(np.float32)[None]
        by_context = np.repeat(np.eye(contexts, dtype=np.float32), outputs, 0)
        # The more outcomes there are, the more of their loss is down to the states visited.
        self._to_losses = np.hstack([by_context, min(0.4, 3 / outputs) * by_context])
        self._numbers = np.arange(contexts, dtype=np.int32)[None]
        self._to_misfits = _ERROR_WEIGHT * by_context

    def recipe(self) -> dict[str, Any]:
        return {**self.expert.recipe(), "contexts": self.contexts}

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        return cls(NetworkPolicy.from_recipe(recipe), recipe["contexts"])

    def context(self, carry: Array | None) -> Array:
        """The number of each row's context."""
        assert carry is not None
        return carry[:, : self.contexts].argmax(1)

    def prepare(self, xp: Namespace, params: Tree) -> Prepared:
        models = params["models"]
        in_use = models["count"] > 0
        scale = in_use[:, None] * models["scale"]
        shared = (scale**2).sum(0) / xp.maximum(in_use.sum(dtype=xp.float32), 1)
        rescale = scale / xp.sqrt(_TAIL * shared + 1e-30)
        weight = (models["weight"] * rescale[:, None]).transpose(1, 0, 2)
        barred = xp.where(in_use, xp.float32(0), _UNUSED)[None]
        found = Filter(
            params["frame"],
            weight.reshape(len(weight), -1),
            (models["bias"] * rescale).reshape(1, -1),
            barred,
            barred - xp.float32(_FAVOUR) * (params["newborn"] > 0),
        )
        return Prepared(params, found, {})

    def act(
        self,
        xp: Namespace,
        params: Prepared,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
    ) -> tuple[Array, Array | None]:
        def action_in(context: Any) -> Array:
            expert = self._expert(xp, params, context)
            return self.expert.act(xp, expert, None, observation, mask, noise)[0]

        contexts = self.context(carry)
        if len(contexts) == 1 and not self.runs_every_expert:
            return action_in(contexts[0]), carry
        if xp is not np and not self.runs_every_expert:
            return _each_in_its_context(action_in, contexts), carry
        first, *others = range(self.contexts) if xp is not np else set(contexts.tolist())
        action = action_in(first)
        for context in others:
            action = xp.where(contexts == context, action_in(context).T, action.T).T
        return action, carry

    def observe(self, xp: Namespace, params: Prepared, carry: Array, feedback: Feedback) -> Array:
        frame, weight, bias, barred, handicap = params.filter
        observation, action, reward, next_observation, _ = feedback
        action = self.actions.features(xp, action)
        rows = self.transitions.rows(xp, frame, observation, action, reward, next_observation)
        errors = rows.dot(weight) + bias
        losses = xp.log1p(errors * errors).dot(self._to_losses)
        errors = xp.minimum(xp.maximum(errors, _LOWEST), _HIGHEST)

        count = self.contexts
        means = carry[:, count:]
        means = means + self._rates * (xp.concatenate([losses, errors], 1) - means)
        quick, slow, errors = means[:, :count], means[:, count : 2 * count], means[:, 2 * count :]
        limit = _RATIO * (quick + barred).min(1, keepdims=True) + _ALLOWANCE
        misfit = xp.log1p(errors * errors / _SMALL_ERROR).dot(self._to_misfits)
        misfit += slow + handicap - _MARGIN * carry[:, :count]
        best = xp.where(quick > limit, _RULED_OUT, misfit).argmin(1, keepdims=True)
        return xp.concatenate([best == self._numbers, means], 1, dtype=means.dtype)

    def _expert(self, xp: Namespace, prepared: Prepared, context: Any) -> Tree:
        if xp is np and context in prepared.experts:
            return prepared.experts[context]
        weights = _each_array(itemgetter(context), prepared.params["experts"])
        expert = self.expert.prepare(xp, {**prepared.params, "weights": weights})
        if xp is np:
            prepared.experts[context] = expert
        return expert


def _each_in_its_context(action_in: Callable[[Array], Array], contexts: Array) -> Array:
    """In compiled code: one pass of the network for each distinct context, which is usually one."""
    import jax
    import jax.numpy as jnp

    def serve_one(loop: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        action, waiting = loop
        context = contexts[waiting.argmax()]
        served = contexts == context
        return jnp.where(served, action_in(context).T, action.T).T, waiting & ~served

    like = jax.eval_shape(action_in, contexts[0])
    start = jnp.zeros(like.shape, like.dtype), jnp.ones(len(contexts), bool)
    return jax.lax.while_loop(lambda loop: loop[1].any(), serve_one, start)[0]


def _each_array(function: Callable[[Array], Array], tree: Tree) -> Tree:
    if isinstance(tree, Mapping):
        return {key: _each_array(function, branch) for key, branch in tree.items()}
    if isinstance(tree, list | tuple):
        return [_each_array(function, branch) for branch in tree]
    return function(tree)
