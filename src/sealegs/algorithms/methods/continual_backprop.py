"""Continual backpropagation (Dohare et al., 2024)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.methods.context import MethodContext
from sealegs.algorithms.methods.method import Method, Update
from sealegs.algorithms.methods.settings import ContinualBackpropSettings
from sealegs.algorithms.methods.units import Units
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.task import Block
from sealegs.arrays import Array

_ROWS = 32
"""A running mean over many windows needs only a few rows of each."""


class UnitState(NamedTuple):
    """The first four have an element for each hidden unit, or output of one, layer after layer."""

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

    replaces_units = True

    def __init__(self, settings: ContinualBackpropSettings) -> None:
        self.settings = settings

    def attach(self, host: MethodContext) -> None:
        super().attach(host)
        self._units = Units.needed_by("continual_backprop", host)
        self._widths = list(self._units.widths.values())
        self._outputs = [width * self._units.outputs_per_unit for width in self._widths]

    def init(self, params: Params) -> UnitState:
        units, outputs = (np.zeros(sum(x), np.float32) for x in (self._widths, self._outputs))
        owed = np.zeros(len(self._widths), np.float32)
        return UnitState._make([units, units, outputs, units, owed, np.int32(0)])

    def draw(self, block: Block) -> Array:
        return self.host.draw_keys(block, "continual_backprop")

    def after_update(
        self, params: Params, state: UnitState, update: Update
    ) -> tuple[Params, UnitState]:
        settings, steps = self.settings, update.gradient_steps
        observation = update.steps.observation
        found = self._units.activations(params, observation[:: -(-len(observation) // _ROWS)])
        weights = self.host.unflatten(params.weights)
        utilities = []
        for layer, x in found.items():
            outgoing = sum(
                abs(each.of(weights)["weight"]).sum(1) for each in self._units.readers(layer)
            )
            utilities.append(self._units.per_unit(jnp.abs(x).mean(0) * outgoing))
        activation, utility = jnp.concatenate(list(found.values()), -1), jnp.concatenate(utilities)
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
        params, state, *_ = jax.lax.cond(
            (state.owed >= 1).any(),
            self._replace,
            lambda *x: x,
            params,
            state,
            mature,
            update.drawn,
        )
        return params, state

    def measure(self, params: Params, state: UnitState, update: Update) -> Metrics:
        return {"continual_backprop_replaced": state.replaced}

    def _replace(
        self, params: Params, state: UnitState, mature: Array, key: Array
    ) -> tuple[Params, UnitState, Array, Array]:
        mass, due = jnp.maximum(state.mass, 1e-30), jnp.floor(state.owed)
        utilities = jax.lax.split(jnp.where(mature, state.utility / mass, jnp.inf), self._widths)
        sums = jax.lax.split(state.activation, self._outputs)
        masses = jax.lax.split(mass, self._widths)
        weights, chosen, outputs = self.host.unflatten(params.weights), {}, []
        for index, layer in enumerate(self._units.widths):
            chosen[layer] = utilities[index].argsort().argsort() < due[index]
            outputs.append(self._units.per_output(chosen[layer]))
            mean = sums[index] / self._units.per_output(masses[index])
            # What a unit adds on average moves into the biases that it fed.
            for reader in self._units.readers(layer):
                arrays = reader.of(weights)
                arrays["bias"] += (outputs[-1] * mean) @ arrays["weight"]
        params = params._replace(weights=self.host.flatten(weights))
        units = jnp.concatenate(list(chosen.values()))
        flags = units, units, jnp.concatenate(outputs), units
        cleared = (jnp.where(where, 0, x) for where, x in zip(flags, state, strict=False))
        count = state.replaced + units.sum(dtype=np.int32)
        state = UnitState._make([*cleared, state.owed - due, count])
        return self._units.replaced(params, chosen, key), state, mature, key
