"""A learner's methods, run together. This is all that a backend needs to know of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import Block, Diagnostics, Learner, Window
from sealegs.algorithms.methods.diagnostics import LayerDiagnostics
from sealegs.algorithms.methods.host import Host
from sealegs.algorithms.methods.method import Learnt, Method, Update
from sealegs.algorithms.methods.settings import Composable
from sealegs.algorithms.methods.triggers import Trigger, build_trigger
from sealegs.arrays import Array, Tree
from sealegs.config.factories import constructing
from sealegs.config.registry import METHODS
from sealegs.config.source import within
from sealegs.errors import SettingError

_STATES = "methods"
"""The key in `Learner.loss`, which must be a dict, under which the methods keep their states."""


class _Member(NamedTuple):
    name: str
    method: Method
    trigger: Trigger | None


class Methods:
    """Built by a backend whose policy has `weights`, which Adam trains as one flat vector."""

    def __init__(
        self, settings: Composable, host: Host, presets: Sequence[Mapping[str, Any]] = ()
    ) -> None:
        self.host = host
        self.members = [self._build(preset) for preset in presets]
        for index, entry in enumerate(settings.methods):
            with within("methods", index):
                self.members.append(self._build(entry))
        if settings.diagnostics_every_steps is not None:
            layers = LayerDiagnostics(settings.diagnostics_every_steps, settings.dormant_threshold)
            layers.attach(host)
            self.members.append(_Member("_layers", layers, None))
        self.grants = frozenset(
            grant for member in self.members if member.trigger for grant in member.trigger.grants
        )
        self.measures = tuple(f"{x.name}_loss" for x in self.members if x.method.has_loss)
        """The names of what `Round.add_loss` appends."""

    def init(self, learner: Learner) -> Learner:
        """`learner`, with the methods' states and memories."""
        learnt, states, memories = self.opened(np, learner), {}, {}
        for name, method, trigger in self.members:
            with constructing(name):
                states[name] = {"own": jax.tree.map(_as_array, method.init(learnt))}
                if jax.tree.leaves(memory := method.blank_memory()):
                    self.host.require_ppo(name)
                    memories[name] = memory
            if trigger:
                states[name] |= {"trigger": trigger.init(), "boundaries": np.zeros((), np.int32)}
        buffer = memories or learner.replay_buffer
        return learner._replace(loss={**learner.loss, _STATES: states}, replay_buffer=buffer)

    def start_from(self, learner: Learner) -> Learner:
        """Call it once `learner` has been given another run's policy."""
        learnt, states = self.opened(np, learner), dict(learner.loss[_STATES])
        for name, method, _ in self.members:
            own = jax.tree.map(_as_array, method.start_from(states[name]["own"], learnt))
            states[name] = {**states[name], "own": own}
        return learner._replace(loss={**learner.loss, _STATES: states})

    def draw(self, block: Block) -> Tree:
        return {
            name: (method.draw(block), trigger.draw(block) if trigger else ())
            for name, method, trigger in self.members
        }

    def begin(
        self, learner: Learner, window: Window, drawn: Tree, gradient_steps: Array, **known: Any
    ) -> "Round":
        """Call it first in an update. `known` holds further fields of `Update`."""
        shared = Update(self.opened(jnp, learner), window.rows(), gradient_steps, **known)
        memories = dict(learner.replay_buffer) if self.host.minibatches else {}
        updates = {}
        for name, method, _ in self.members:
            update = shared._replace(drawn=drawn[name][0], memory=memories.get(name, ()))
            updates[name] = update._replace(memory=method.remember(update))
        memories = {name: updates[name].memory for name in memories}
        return Round(self, learner.loss[_STATES], updates, memories, window, drawn)

    def opened(self, xp: Any, learner: Learner) -> Learnt:
        """`learner` in the form that methods take."""
        policy = dict(learner.policy)
        weights = xp.concatenate([xp.ravel(x) for x in jax.tree.leaves(policy.pop("weights"))])
        statistics = {key: value for key, value in learner.loss.items() if key != _STATES}
        return Learnt(weights, learner.optimizer, policy, statistics)

    def _build(self, entry: Mapping[str, Any]) -> _Member:
        params = dict(entry)
        name = params.pop("name")
        method = METHODS.build(name, params)
        if not isinstance(method, Method):
            raise SettingError((), f"{name} must subclass sealegs.algorithms.methods.Method")
        method.attach(self.host)
        trigger = build_trigger(name, method.trigger, self.host)
        if trigger is None and method.trigger is None and _reacts(method):
            raise SettingError((), f"{name} defines on_boundary, so it must set self.trigger")
        return _Member(name, method, trigger)


@dataclass(frozen=True)
class Round:
    """The methods' part in one update."""

    methods: Methods
    states: Tree
    updates: Mapping[str, Update]
    memories: Tree
    window: Window
    drawn: Tree

    def add_loss(
        self, loss: Array, measures: Array, weights: Array, index: Array
    ) -> tuple[Array, Array]:
        """The `index`th gradient step's loss and vector of measures, with the methods' terms."""
        terms = [
            method.loss(weights, self.states[name]["own"], self.updates[name], index)
            for name, method, _ in self.methods.members
            if method.has_loss
        ]
        return (
            (sum(terms, loss), jnp.append(measures, jnp.stack(terms)))
            if terms
            else (loss, measures)
        )

    def after_step(self, weights: Array, learning_rate: Array) -> Array:
        for name, method, _ in self.methods.members:
            weights = method.after_step(weights, self.states[name]["own"], learning_rate)
        return weights

    def finish(self, learner: Learner, diagnostics: Diagnostics) -> tuple[Learner, Diagnostics]:
        """Call it last, with what the update would otherwise return."""
        # Or else what a method reads would change how XLA fuses the update, and so how it rounds.
        policy = jax.lax.optimization_barrier(learner.policy)  # type: ignore[no-untyped-call]
        learner = learner._replace(policy=policy)
        opened = learnt = self.methods.opened(jnp, learner)
        states, measured = {}, dict(diagnostics)
        # Whatever its place in the list, `freeze` must undo what the others do.
        for member in sorted(self.methods.members, key=lambda member: member.name == "freeze"):
            learnt, states[member.name] = self._act(member, learnt)
        for name, method, trigger in self.methods.members:
            update = self.updates[name]
            own = dict(method.measure(learnt, states[name]["own"], update))
            if trigger:
                own[f"{name}_boundaries"] = states[name]["boundaries"]
            for key, value in own.items():
                if key in measured or key == "step" or jnp.size(value) != 1:
                    raise SettingError((), f"{name} measures {key!r}, which must be a new scalar")
                measured[key] = _if_any(update.gradient_steps, value)
        weights = learner.policy["weights"]
        if learnt.weights is not opened.weights:
            weights = self.methods.host.unflatten(learnt.weights)
        return Learner(
            {**learnt.policy, "weights": weights},
            learnt.optimizer,
            {**learnt.statistics, _STATES: states},
            self.memories or learner.replay_buffer,
        ), measured

    def _act(self, member: _Member, learnt: Learnt) -> tuple[Learnt, Tree]:
        name, method, trigger = member
        state, update = dict(self.states[name]), self.updates[name]
        if trigger:
            state["trigger"], fired = trigger.step(
                state["trigger"], self.window, self.drawn[name][1]
            )
            state["boundaries"] += fired
            react = partial(method.on_boundary, update=update)
            learnt, state["own"] = jax.lax.cond(fired, react, lambda *x: x, learnt, state["own"])
        learnt, state["own"] = method.after_update(learnt, state["own"], update)
        return learnt, state


def _if_any(gradient_steps: Array, value: Array) -> Array:
    """A window that DQN's warm-up lets pass has no row in `updates.jsonl`."""
    return value if isinstance(gradient_steps, int) else jnp.where(gradient_steps, value, jnp.nan)


def _reacts(method: Method) -> bool:
    return type(method).on_boundary is not Method.on_boundary


def _as_array(leaf: Any) -> Array:
    """A plugin's state may hold Python numbers, or NumPy's 64-bit ones."""
    array = np.asarray(leaf)
    return array.astype(jax.dtypes.canonicalize_dtype(array.dtype))
