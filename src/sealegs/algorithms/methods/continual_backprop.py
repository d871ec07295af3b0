"""Continual backpropagation (Dohare et al., 2024)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import Block, Diagnostics
from sealegs.algorithms.methods.host import Host
from sealegs.algorithms.methods.method import Learnt, Method, Update
from sealegs.algorithms.methods.settings import ContinualBackpropSettings
from sealegs.algorithms.methods.units import Units
from sealegs.arrays import Array

_ROWS = 32
"""A running mean over many windows needs only a few rows of each."""


class Ledger(NamedTuple):
    """The first four have an element for each hidden unit, layer after layer."""

    age: Array
    """In gradient steps."""
    utility: Array
    activation: Array
    mass: Array
    """The two above are running sums, and this is the sum of their weights."""
    owed: Array
    """For each layer: the replacements that are due, fractions included."""
    replaced: Array


class ContinualBackprop(Method):
    """A unit's utility is a running mean of |activation| times the sum of |outgoing weights|."""

    def __init__(self, settings: ContinualBackpropSettings) -> None:
        self.settings = settings

    def attach(self, host: Host) -> None:
        super().attach(host)
        self._units = Units.needed_by("continual_backprop", host)
        self._widths = list(self._units.widths.values())

    def init(self, learnt: Learnt) -> Ledger:
        per_unit = np.zeros((4, sum(self._widths)), np.float32)
        return Ledger._make([*per_unit, np.zeros(len(self._widths), np.float32), np.int32(0)])

    def draw(self, block: Block) -> Array:
        return self.host.draw_keys(block, "continual_backprop")

    def after_update(self, learnt: Learnt, state: Ledger, update: Update) -> tuple[Learnt, Ledger]:
        settings, steps = self.settings, update.gradient_steps
        observation = update.steps.observation
        found = self._units.activations(learnt, observation[:: -(-len(observation) // _ROWS)])
        weights = self.host.unflatten(learnt.weights)
        outgoing = [
            sum(abs(reader.of(weights)["weight"]).sum(1) for reader in self._units.readers(place))
            for place in found
        ]
        activation = jnp.concatenate(list(found.values()), -1)
        utility = abs(activation).mean(0) * jnp.concatenate(outgoing)

        kept = settings.utility_decay**steps
        age = jnp.minimum(state.age + steps, settings.maturity_gradient_steps)
        mature = age >= settings.maturity_gradient_steps
        eligible = jnp.stack([x.sum() for x in jax.lax.split(mature, self._widths)])
        state = state._replace(
            age=age,
            utility=kept * state.utility + (1 - kept) * utility,
            activation=kept * state.activation + (1 - kept) * activation.mean(0),
            mass=kept * state.mass + (1 - kept),
            owed=jnp.minimum(state.owed + settings.replacement_rate * steps * eligible, eligible),
        )
        learnt, state, *_ = jax.lax.cond(
            (state.owed >= 1).any(),
            self._replace,
            lambda *x: x,
            learnt,
            state,
            mature,
            update.drawn,
        )
        return learnt, state

    def measure(self, learnt: Learnt, state: Ledger, update: Update) -> Diagnostics:
        return {"continual_backprop_replaced": state.replaced}

    def _replace(
        self, learnt: Learnt, state: Ledger, mature: Array, key: Array
    ) -> tuple[Learnt, Ledger, Array, Array]:
        mass, due = jnp.maximum(state.mass, 1e-30), jnp.floor(state.owed)
        utilities = jax.lax.split(jnp.where(mature, state.utility / mass, jnp.inf), self._widths)
        means = jax.lax.split(state.activation / mass, self._widths)
        weights, chosen = self.host.unflatten(learnt.weights), {}
        for index, place in enumerate(self._units.widths):
            chosen[place] = utilities[index].argsort().argsort() < due[index]
            # What a unit adds on average moves into the biases that it fed.
            for reader in self._units.readers(place):
                layer = reader.of(weights)
                layer["bias"] += (chosen[place] * means[index]) @ layer["weight"]
        learnt = learnt._replace(weights=self.host.flatten(weights))
        flags = jnp.concatenate(list(chosen.values()))
        per_unit = (jnp.where(flags, 0, x) for x in state[:4])
        count = state.replaced + flags.sum(dtype=np.int32)
        state = Ledger._make([*per_unit, state.owed - due, count])
        return self._units.replaced(learnt, chosen, key), state, mature, key
