"""Learning the contexts' dynamics models: refit the present one, or add one when none fits."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.batches import Batcher, HeldRows, blank_step, transitions_in
from sealegs.algorithms.lapack import load_lapack
from sealegs.algorithms.task import Task
from sealegs.arrays import Array, Tree
from sealegs.buffers.rollout import Rollout
from sealegs.policies.context_policy import ContextPolicy
from sealegs.regimes.detector_settings import DetectorSettings
from sealegs.regimes.page_hinkley import BATCH_STEPS, PageHinkley, SignalMoments
from sealegs.trees.operations import get_row, set_row, stacked

_PARAMS = ("frame", "models", "newborn")
_LONG_IDLE_BATCHES = 32


class Tracker(NamedTuple):
    """What learning the contexts needs, and acting does not."""

    usual: SignalMoments
    idle: jax.Array
    """For each context: the batches since it was last selected."""
    evidence: Array
    """Shared by all contexts, so that switching among ill-fitting ones still raises an alarm."""
    trusted: Array
    held: HeldRows


class _Carry(NamedTuple):
    """What one batch of a window hands to the next."""

    params: Tree
    tracker: Tracker
    owner: Array
    """For each context: the one that its steps now belong to. They differ after one is added."""
    founded: jax.Array


class ContextModels:
    def __init__(self, policy: ContextPolicy, task: Task, settings: DetectorSettings) -> None:
        load_lapack()
        self._policy, self._count = policy, policy.contexts
        self._test = PageHinkley(settings, policy.transitions)
        # Each env finds its context alone, and must have had time to before an alarm can come.
        self._batcher = Batcher(task.window_steps, BATCH_STEPS * task.num_envs)

    def init(self) -> tuple[Tree, Tracker]:
        """The policy's parameters that concern contexts, and the tracker."""
        policy, (model, usual, evidence) = self._policy, self._test.blank()
        zeros = np.zeros(self._count, np.float32)
        params = policy.transitions.blank_frame(), stacked(model, self._count), zeros
        step = blank_step(policy.observations.size, policy.actions.outputs), np.int32(0)
        tracker = (
            stacked(usual, self._count),
            zeros,
            evidence,
            np.array(True),
            self._batcher.init(step),
        )
        return dict(zip(_PARAMS, params, strict=True)), Tracker._make(tracker)

    def params_in(self, params: Tree) -> Tree:
        return {name: params[name] for name in _PARAMS}

    def learn(
        self, params: Tree, tracker: Tracker, steps: Rollout
    ) -> tuple[Tree, Tracker, Array, Array]:
        """The new models and tracker, flags for new contexts, and for rows that fit their own."""
        rows = transitions_in(steps, self._policy.actions), self._policy.context(steps.next_carry)
        start = _Carry(params, tracker, jnp.arange(self._count), jnp.zeros(self._count, bool))
        end, held, trusted = self._batcher.scan(
            self._read, start, tracker.held, rows, otherwise=tracker.trusted
        )
        return end.params, end.tracker._replace(held=held), end.founded, trusted

    def _read(self, state: _Carry, batch: Tree) -> tuple[_Carry, Array]:
        (steps, contexts), params, tracker = batch, state.params, state.tracker
        contexts = state.owner[contexts]
        context = commonest(contexts, self._count)
        frame = self._policy.transitions.framed(jnp, params["frame"], steps[0])
        rows = self._policy.transitions.rows(jnp, frame, *steps)
        model, usual = get_row((params["models"], tracker.usual), context)
        # Reset the change statistic when an idle context is selected again.
        is_idle = tracker.idle > _LONG_IDLE_BATCHES
        evidence = jnp.where(is_idle[context], 0, tracker.evidence)
        result = self._test.test(jnp, model, usual, evidence, rows, contexts == context)
        # A context that was soon abandoned came of a false alarm, so its slot is freed.
        models = set_row(params["models"], context, result.model)
        is_abandoned = is_idle & (tracker.usual["batches"] < 2 * self._test.warmup_batches)
        count = jnp.where(is_abandoned.at[context].set(False), 0, models["count"])
        params = {
            "frame": frame,
            "models": {**models, "count": count},
            "newborn": jnp.maximum(params["newborn"] - 1, 0),
        }
        tracker = tracker._replace(
            usual=set_row(tracker.usual, context, result.usual),
            idle=(tracker.idle + 1).at[context].set(0),
            evidence=result.evidence,
            trusted=result.trusted,
        )
        state = state._replace(params=params, tracker=tracker)
        state = jax.lax.cond(result.alarm, self._add_context, lambda x, *_: x, state, context, rows)
        return state, result.trusted

    def _add_context(self, state: _Carry, parent: Array, rows: Array) -> _Carry:
        params, tracker = state.params, state.tracker
        new = jnp.where(params["models"]["count"] > 0, tracker.idle, jnp.inf).argmax()
        model, usual, evidence = self._test.blank()
        model = self._test.learn(jnp, model, rows, jnp.ones(len(rows), bool))
        newborn = (jnp.arange(self._count) == new) * jnp.float32(self._test.warmup_batches)
        return _Carry(
            {**params, "models": set_row(params["models"], new, model), "newborn": newborn},
            tracker._replace(
                usual=set_row(tracker.usual, new, usual),
                idle=tracker.idle.at[new].set(0),
                evidence=evidence,
            ),
            jnp.where(state.owner == parent, new, state.owner),
            state.founded.at[new].set(True),
        )


def commonest(contexts: Array, count: int) -> Array:
    return (contexts[:, None] == jnp.arange(count)).sum(0).argmax()
