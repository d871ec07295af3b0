"""The hidden units of our own network: how active they are, and how one is replaced."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp

from sealegs.algorithms.methods.host import Host
from sealegs.algorithms.methods.method import Learnt
from sealegs.arrays import Array, Tree
from sealegs.errors import SettingError
from sealegs.policies.networks import MLPNetwork

_MOST_ROWS = 256


class Place(NamedTuple):
    """One dense layer."""

    tower: str
    depth: int

    def __str__(self) -> str:
        return f"{self.tower}/{self.depth}"

    def of(self, weights: Tree) -> Tree:
        return weights[self.tower]["layers"][self.depth]


class Units:
    """The hidden dense layers. Convolutions are left out."""

    def __init__(self, host: Host, network: MLPNetwork) -> None:
        self._host, self._towers = host, network.towers
        mlp = network.mlp
        sizes = {
            "shared": mlp.shared_sizes,
            "actor": mlp.hidden_sizes,
            "critic": mlp.hidden_sizes if mlp.critic_sizes is None else mlp.critic_sizes,
        }
        self.widths = {
            Place(name, depth): width
            for name in network.towers
            for depth, width in enumerate(sizes[name])
        }

    @classmethod
    def needed_by(cls, name: str, host: Host) -> "Units":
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

    def readers(self, place: Place) -> Iterator[Place]:
        """The layers that read a hidden layer's output."""
        following = Place(place.tower, place.depth + 1)
        if place.tower != "shared" or following in self.widths:
            yield following
        else:
            yield from (Place(name, 0) for name in self._towers if name != "shared")

    def activations(self, learnt: Learnt, observation: Array) -> dict[Place, Array]:
        """Each layer's `[rows, units]` output, for a few hundred rows spread over those given."""
        x = self._host.inputs(learnt, observation[:: -(-len(observation) // _MOST_ROWS)])
        weights, found = self._host.unflatten(learnt.weights), list[Array]()
        for name, tower in self._towers.items():
            output = tower.apply(jnp, weights[name], x, found)
            x = output if name == "shared" else x
        return dict(zip(self.widths, found, strict=True))

    def replaced(self, learnt: Learnt, chosen: Mapping[Place, Array], key: Array) -> Learnt:
        """Redraw the units' incoming weights, zero their outgoing, and clear Adam for both."""
        weights = self._host.unflatten(learnt.weights)
        incoming, outgoing = (
            jax.tree.map(lambda x: jnp.zeros(x.shape, bool), weights) for _ in range(2)
        )
        for place, flags in chosen.items():
            layer = place.of(incoming)
            layer.update({name: x | flags for name, x in layer.items()})
            for reader in self.readers(place):
                reader.of(outgoing)["weight"] |= flags[:, None]
        incoming, outgoing = self._host.flatten(incoming), self._host.flatten(outgoing)
        redrawn = jnp.where(incoming, self._host.fresh_weights(key), learnt.weights)
        adam, touched = learnt.optimizer, incoming | outgoing
        adam = adam._replace(mu=jnp.where(touched, 0, adam.mu), nu=jnp.where(touched, 0, adam.nu))
        return learnt._replace(weights=jnp.where(outgoing, 0, redrawn), optimizer=adam)


def relative_activity(activation: Array) -> Array:
    """Each unit's mean absolute activation over its layer's (Sokar et al., 2023)."""
    activity = abs(activation).mean(0)
    return activity / jnp.maximum(activity.mean(), 1e-30)
