"""Soft actor-critic's networks: an actor that chooses its own deviation, and two critics."""

import numpy as np

from sealegs.arrays import Array, Namespace, Tree, stop_gradient
from sealegs.policies.actions import Squashed
from sealegs.policies.network_policy import NetworkPolicy, Prepared
from sealegs.policies.networks import Network
from sealegs.policies.tower import Tower

CRITICS = ("critic_1", "critic_2")


class UserCritic:
    """A network with one output, in the place of a `Tower`."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def init(self, rng: np.random.Generator) -> Tree:
        return {name: x for name, x in self._network.init(rng).items() if name != "critic"}

    def apply(self, xp: Namespace, weights: Tree, x: Array) -> Array:
        return self._network.actor(xp, weights, x)


class SACPolicy(NetworkPolicy):
    """Its weights are the actor's, `critic_1`, `critic_2` and `log_alpha`."""

    actions: Squashed
    critic: Tower | UserCritic
    """It reads the features followed by a squashed action. A policy that only acts has none."""

    def init(self, rng: np.random.Generator, log_std: float = 0.0) -> Tree:
        params = super().init(rng)
        actor = {k: x for k, x in params["weights"].items() if k not in ("critic", "log_std")}
        critics = {name: self.critic.init(rng) for name in CRITICS}
        return {**params, "weights": {**actor, **critics, "log_alpha": np.zeros((), np.float32)}}

    def evaluate(
        self,
        xp: Namespace,
        weights: Tree,
        inputs: Array,
        mask: Array | None,
        follows: Array | None = None,
    ) -> tuple[Array, Array]:
        """The action distribution, and the critics' mean value of the greedy action."""
        features = self.features(xp, weights, inputs, follows)
        outputs = self.network.actor(xp, weights, features)
        first, second = self.action_values(xp, weights, features, self._greedy(xp, outputs))
        return self.actions.distribution(xp, outputs, None, None), (first + second) / 2

    def action_values(
        self, xp: Namespace, weights: Tree, features: Array, action: Array
    ) -> list[Array]:
        """Each critic's `[rows]` of values, for actions between -1 and 1."""
        both = xp.concatenate([features, action], -1)
        return [self.critic.apply(xp, weights[name], both)[:, 0] for name in CRITICS]

    def towers(self) -> dict[str, Tower]:
        actor = {name: x for name, x in super().towers().items() if name == "actor"}
        if actor and isinstance(self.critic, Tower):
            return actor | dict.fromkeys(CRITICS, self.critic)
        return actor

    def hidden_activations(self, xp: Namespace, weights: Tree, inputs: Array) -> list[Array]:
        found: list[Array] = []
        features, towers = self.features(xp, weights, inputs), self.towers()
        outputs = towers.pop("actor").apply(xp, weights["actor"], features, found)
        both = xp.concatenate([features, self._greedy(xp, outputs)], -1)
        for name, tower in towers.items():
            tower.apply(xp, weights[name], both, found)
        return found

    def _sample(
        self, xp: Namespace, params: Prepared, outputs: Array, mask: Array | None, noise: Array
    ) -> Array:
        mean, log_std = self.actions.mean_and_log_std(xp, outputs)
        return mean + xp.exp(log_std) * noise

    def _greedy(self, xp: Namespace, outputs: Array) -> Array:
        """A loss on this action's value must train the critics, and not the actor."""
        return xp.tanh(stop_gradient(xp, outputs[:, : self.actions.outputs]))
