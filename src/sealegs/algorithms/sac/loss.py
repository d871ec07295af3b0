"""SAC's target and its two losses."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.sac.settings import SACSettings
from sealegs.arrays import Array, Tree
from sealegs.policies.sac_policy import CRITICS, SACPolicy


class Batch(NamedTuple):
    inputs: Array
    action: Array
    """Between -1 and 1."""
    returns: Array
    weight: Array
    follows: Array | None = None


class Objective:
    def __init__(self, policy: SACPolicy, settings: SACSettings) -> None:
        self._policy, self._settings = policy, settings

    def alpha(self, weights: Tree) -> Array:
        return self._settings.initial_alpha * jnp.exp(weights["log_alpha"])

    def sample(self, weights: Tree, features: Array, noise: Array) -> tuple[Array, Array]:
        """a = tanh(u) for u = mean + deviation * noise, and log pi(a).

        The change of variables takes off log(1 - tanh(u)^2) = 2 (log 2 - u - softplus(-2 u)).
        """
        outputs = self._policy.network.actor(jnp, weights, features)
        mean, log_std = self._policy.actions.mean_and_log_std(jnp, outputs)
        sample = mean + jnp.exp(log_std) * noise
        gaussian = -0.5 * noise**2 - log_std - 0.5 * math.log(2 * math.pi)
        log_slope = 2 * (math.log(2) - sample - jax.nn.softplus(-2 * sample))
        return jnp.tanh(sample), (gaussian - log_slope).sum(-1)

    def next_value(
        self, weights: Tree, target: Tree, inputs: Array, noise: Array, follows: Array | None = None
    ) -> tuple[Array, Array]:
        """min(Q'_1, Q'_2)(s, a) - alpha log pi(a | s) for a drawn from pi, and that log pi."""
        own, targets = (self._policy.features(jnp, x, inputs, follows) for x in (weights, target))
        action, log_prob = self.sample(weights, own, noise)
        value = self._value(target, targets, action)
        return value - self.alpha(weights) * log_prob, log_prob

    def critic_loss(self, weights: Tree, batch: Batch) -> tuple[Array, Metrics]:
        """The sum over both critics of half the mean squared error. It trains the memory too.

        The `features` among its metrics are for the actor's step.
        """
        features = self._policy.features(jnp, weights, batch.inputs, batch.follows)
        values = self._policy.action_values(jnp, weights, features, batch.action)
        first, second = jnp.stack(values) - batch.returns
        loss = 0.5 * (batch.weight * (first**2 + second**2)).mean()
        errors = (abs(first) + abs(second)) / 2
        metrics = {"critic_loss": loss, "q_value": values[0], "td_error": errors}
        return loss, metrics | {"features": features}

    def actor_loss(
        self, weights: Tree, features: Array, noise: Array, target_entropy: Array | float
    ) -> tuple[Array, Metrics]:
        """mean(alpha log pi - min Q), plus log alpha times the entropy's excess over its target."""
        fixed = jax.lax.stop_gradient({name: weights[name] for name in (*CRITICS, "log_alpha")})
        action, log_prob = self.sample(weights, features, noise)
        value = self._value(fixed, features, action)
        loss = (self.alpha(fixed) * log_prob - value).mean()
        if self._settings.target_entropy is not None:
            excess = -log_prob.mean() - target_entropy * action.shape[-1]
            loss += weights["log_alpha"] * jax.lax.stop_gradient(excess)
        return loss, {}

    def _value(self, weights: Tree, features: Array, action: Array) -> Array:
        return jnp.minimum(*self._policy.action_values(jnp, weights, features, action))
