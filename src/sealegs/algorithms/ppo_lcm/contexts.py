"""Learning the contexts: refitting the one in force, and founding another when none fits."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import Task, Window
from sealegs.algorithms.batches import Batches, Held, blank_step, transitions_in
from sealegs.algorithms.lapack import load_lapack
from sealegs.arrays import Array, Tree
from sealegs.policies.context_policy import ContextPolicy
from sealegs.regimes.detector_settings import DetectorSettings
from sealegs.regimes.page_hinkley import BATCH_STEPS, PageHinkley, Usual

_PARAMS = ("frame", "models", "newborn")

_LONG_IDLE_BATCHES = 32


class Register(NamedTuple):
    """What learning the contexts needs, and acting does not."""

    usual: Usual
    idle: Array
    """For each context: the batches since it was last in force."""
    evidence: Array
    """One tally for all, so that flitting between ill-fitting contexts still ends in an alarm."""
    trusted: Array
    held: Held


class _Pass(NamedTuple):
    """What one batch of a window hands to the next."""

    params: Tree
    register: Register
    owner: Array
    """For each context: the one that its steps now belong to. They differ after a founding."""
    founded: Array


class Contexts:
    def __init__(self, policy: ContextPolicy, task: Task, settings: DetectorSettings) -> None:
        load_lapack()
        self._policy, self._count = policy, policy.contexts
        self._test = PageHinkley(settings, policy.transitions)
        # Each copy finds its context alone, and must have had time to before an alarm can come.
        self._batches = Batches(task.window_steps, BATCH_STEPS * task.num_envs)

    def init(self) -> tuple[Tree, Register]:
        """The policy's parameters that concern contexts, and the register."""
        policy, (model, usual, evidence) = self._policy, self._test.blank()
        zeros = np.zeros(self._count, np.float32)
        params = policy.transitions.blank_frame(), repeated(model, self._count), zeros
        step = blank_step(policy.observations.size, policy.actions.outputs), np.int32(0)
        held = self._batches.init(step)
        register = Register(repeated(usual, self._count), zeros, evidence, np.array(True), held)
        return dict(zip(_PARAMS, params, strict=True)), register

    def learn(
        self, params: Tree, register: Register, steps: Window
    ) -> tuple[Tree, Register, Array, Array]:
        """Also gives the contexts that were founded, and the rows that fit their own context."""
        rows = transitions_in(steps, self._policy.actions), self._policy.context(steps.next_carry)
        own = {name: params[name] for name in _PARAMS}
        start = _Pass(own, register, jnp.arange(self._count), jnp.zeros(self._count, bool))
        end, held, trusted = self._batches.scan(
            self._read, start, register.held, rows, otherwise=register.trusted
        )
        return {**params, **end.params}, end.register._replace(held=held), end.founded, trusted

    def _read(self, state: _Pass, batch: Tree) -> tuple[_Pass, Array]:
        (steps, contexts), params, register = batch, state.params, state.register
        contexts = state.owner[contexts]
        context = commonest(contexts, self._count)
        frame = self._policy.transitions.framed(jnp, params["frame"], steps[0])
        rows = self._policy.transitions.rows(jnp, frame, *steps)
        model, usual = taken((params["models"], register.usual), context)
        # A context that comes back gets a fresh hearing. One that flits in and out does not.
        is_idle = register.idle > _LONG_IDLE_BATCHES
        evidence = jnp.where(is_idle[context], 0, register.evidence)
        verdict = self._test.judge(jnp, model, usual, evidence, rows, contexts == context)

        # One that was soon abandoned came of a false alarm, and its expert has learnt nothing.
        models = put(params["models"], context, verdict.model)
        is_stray = is_idle & (register.usual["batches"] < 2 * self._test.warmup_batches)
        params = {
            "frame": frame,
            "models": {
                **models,
                "count": jnp.where(is_stray.at[context].set(False), 0, models["count"]),
            },
            "newborn": jnp.maximum(params["newborn"] - 1, 0),
        }
        register = register._replace(
            usual=put(register.usual, context, verdict.usual),
            idle=(register.idle + 1).at[context].set(0),
            evidence=verdict.evidence,
            trusted=verdict.trusted,
        )
        state = state._replace(params=params, register=register)
        state = jax.lax.cond(verdict.alarm, self._found, lambda x, *_: x, state, context, rows)
        return state, verdict.trusted

    def _found(self, state: _Pass, parent: Array, rows: Array) -> _Pass:
        params, register = state.params, state.register
        new = jnp.where(params["models"]["count"] > 0, register.idle, jnp.inf).argmax()
        model, usual, evidence = self._test.blank()
        model = self._test.learn(jnp, model, rows, jnp.ones(len(rows), bool))
        newborn = (jnp.arange(self._count) == new) * jnp.float32(self._test.warmup_batches)
        return _Pass(
            {**params, "models": put(params["models"], new, model), "newborn": newborn},
            register._replace(
                usual=put(register.usual, new, usual),
                idle=register.idle.at[new].set(0),
                evidence=evidence,
            ),
            jnp.where(state.owner == parent, new, state.owner),
            state.founded.at[new].set(True),
        )


def commonest(contexts: Array, count: int) -> Array:
    return (contexts[:, None] == jnp.arange(count)).sum(0).argmax()


def repeated(tree: Tree, count: int) -> Tree:
    """A bank: arrays that begin `[count]`."""
    return jax.tree.map(lambda x: np.repeat(np.asarray(x)[None], count, 0), tree)


def taken(bank: Tree, index: Array) -> Tree:
    return jax.tree.map(lambda x: jax.lax.dynamic_index_in_dim(x, index, keepdims=False), bank)


def put(bank: Tree, index: Array, tree: Tree) -> Tree:
    return jax.tree.map(
        lambda x, y: jax.lax.dynamic_update_index_in_dim(x, y, index, 0), bank, tree
    )
