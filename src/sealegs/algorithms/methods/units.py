"""The hidden units of our own network: how active they are, and how one is replaced."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp

from sealegs.algorithms.methods.context import MethodContext
from sealegs.algorithms.parameters import Params
from sealegs.arrays import Array, Tree
from sealegs.errors import SettingError
from sealegs.policies.networks import MLPNetwork

_MOST_ROWS = 256


class LayerId(NamedTuple):
    """One dense layer."""

    group: str
    depth: int

    def __str__(self) -> str:
        return f"{self.group}/{self.depth}"

    def of(self, weights: Tree) -> Tree:
        return weights[self.group]["layers"][self.depth]


class Units:
    """The hidden dense layers of the groups that a method acts on. Convolutions are left out."""

    def __init__(self, host: MethodContext, network: MLPNetwork) -> None:
        self._host, self._towers = host, host.policy.towers()
        self.outputs_per_unit = network.mlp.style.outputs_per_unit
        self._all = {
            LayerId(name, depth): width
            for name, tower in self._towers.items()
            for depth, width in enumerate(tower.hidden_sizes)
        }
        groups = host.own_groups or self._towers
        self.widths = {layer: width for layer, width in self._all.items() if layer.group in groups}

    @classmethod
    def needed_by(cls, name: str, host: MethodContext) -> "Units":
        network = host.policy.network
        if not isinstance(network, MLPNetwork):
            raise SettingError(
                (),
                f"{name} replaces hidden units, and cannot see those of algorithm.policy's module. "
                "Use the built-in network, or l2_init, weight_decay or shrink_perturb",
            )
        units = cls(host, network)
        if not units.widths:
            raise SettingError((), f"{name} replaces hidden units, and this network has none")
        return units

    def readers(self, layer: LayerId) -> Iterator[LayerId]:
        """The layers that read a hidden layer's output."""
        following = LayerId(layer.group, layer.depth + 1)
        if layer.group != "shared" or following in self._all:
            yield following
        else:
            yield from (LayerId(name, 0) for name in self._towers if name != "shared")

    def activations(self, params: Params, observation: Array) -> dict[LayerId, Array]:
        """Each layer's `[rows, outputs]`, for a few hundred rows spread over those given."""
        x = self._host.inputs(params, observation[:: -(-len(observation) // _MOST_ROWS)])
        found = self._host.policy.hidden_activations(jnp, self._host.unflatten(params.weights), x)
        pairs = zip(self._all, found, strict=True)
        return {layer: output for layer, output in pairs if layer in self.widths}

    def per_unit(self, values: Array) -> Array:
        """The sum of `[outputs]` values over each unit's outputs, of which CReLU has two."""
        return values.reshape(self.outputs_per_unit, -1).sum(0)

    def per_output(self, flags: Array) -> Array:
        return jnp.tile(flags, self.outputs_per_unit)

    def relative_activity(self, activation: Array) -> Array:
        """Each unit's mean absolute activation over its layer's (Sokar et al., 2023)."""
        activity = self.per_unit(jnp.abs(activation).mean(0))
        return activity / jnp.maximum(activity.mean(), 1e-30)

    def replaced(self, params: Params, chosen: Mapping[LayerId, Array], key: Array) -> Params:
        """Redraw the units' incoming weights, zero their outgoing, and restart both's optimiser."""
        host = self._host
        incoming, outgoing = (
            jax.tree.map(lambda x: jnp.zeros(x.shape, bool), host.groups.example) for _ in range(2)
        )
        for layer, flags in chosen.items():
            arrays = layer.of(incoming)
            arrays.update({name: x | flags for name, x in arrays.items()})
            for reader in self.readers(layer):
                reader.of(outgoing)["weight"] |= self.per_output(flags)[:, None]
        incoming, outgoing = (host.flatten(flags) > 0 for flags in (incoming, outgoing))
        redrawn = jnp.where(incoming, host.fresh_weights(key), params.weights)
        weights = jnp.where(outgoing, 0, redrawn)
        optimizer = host.optimizer.restart(params.optimizer, weights, incoming | outgoing)
        return params._replace(weights=weights, optimizer=optimizer)
