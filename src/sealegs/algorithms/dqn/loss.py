"""The temporal-difference error."""

from typing import NamedTuple

import jax.numpy as jnp

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.dqn.settings import DQNSettings
from sealegs.arrays import Array, Tree
from sealegs.policies.network_policy import NetworkPolicy
from sealegs.policies.q_network import action_values


class Batch(NamedTuple):
    """Steps to learn from. Every array begins `[rows]`."""

    inputs: Array
    action: Array
    target: Array
    """`[rows, choices]`: a MultiDiscrete space has a value for each of its choices."""
    weight: Array
    follows: Array | None = None


class Objective:
    def __init__(self, policy: NetworkPolicy, settings: DQNSettings) -> None:
        self._policy, self._actions, self._settings = policy, policy.actions, settings

    def values(self, weights: Tree, inputs: Array, follows: Array | None = None) -> Array:
        features = self._policy.features(jnp, weights, inputs, follows)
        network, dueling = self._policy.network, self._settings.dueling
        return action_values(jnp, network, self._actions, weights, features, dueling=dueling)

    def next_value(
        self,
        weights: Tree,
        target: Tree,
        inputs: Array,
        mask: Array | None,
        follows: Array | None = None,
    ) -> Array:
        """The target network's value of the best open action: `[rows, choices]`.

        In double DQN (van Hasselt et al., 2016) the trained network says which is best.
        """
        values = ranking = self.values(target, inputs, follows)
        if self._settings.double:
            features = self._policy.features(jnp, weights, inputs, follows)
            ranking = self._policy.network.actor(jnp, weights, features)
        return self._taken(values, self._actions.choose(jnp, ranking, mask))

    def loss(self, weights: Tree, batch: Batch) -> tuple[Array, Metrics]:
        """The loss, and its metrics for each row and choice.

        loss = mean(weight e^2), where e = Q(s, a) - target. Past a Huber threshold d, e^2 becomes
        d (2 |e| - d).
        """
        value = self._taken(self.values(weights, batch.inputs, batch.follows), batch.action)
        error = value - batch.target
        cost, size = error**2, jnp.abs(error)
        if (threshold := self._settings.huber_threshold) is not None:
            cost = jnp.where(size > threshold, threshold * (2 * size - threshold), cost)
        cost *= batch.weight[:, None]
        return cost.mean(), {"loss": cost, "q_value": value, "td_error": size}

    def _taken(self, values: Array, action: Array) -> Array:
        chosen = values * self._actions.features(jnp, action)
        return jnp.stack([chosen[:, group].sum(-1) for group in self._actions.groups], -1)
