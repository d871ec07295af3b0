"""PPO's clipped objective."""

from typing import NamedTuple

import jax.numpy as jnp

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.ppo.settings import PPOSettings
from sealegs.arrays import Array, Tree
from sealegs.policies.network_policy import NetworkPolicy

_DISCRETE_ENTROPY_WEIGHT = 0.01
"""It keeps a softmax able to change its mind. A Gaussian's deviation would only grow under it."""


class Batch(NamedTuple):
    """Steps to learn from. Every array begins `[rows]`."""

    inputs: Array
    mask: Array | None
    action: Array
    log_prob: Array
    value: Array
    """The two above are as they were when the action was taken."""
    advantage: Array
    target: Array
    """`value` and `target` are on the scale of the critic's output."""
    follows: Array | None = None
    """For a memory: `[time, sequences]` flags of the rows that go on from the row before."""


def ppo_loss(
    weights: Tree, batch: Batch, policy: NetworkPolicy, settings: PPOSettings
) -> tuple[Array, Metrics]:
    """The loss, and its metrics for each row.

    loss = mean(-min(r A, clip(r) A) + value_weight (V - target)^2 - entropy_weight H), where r is
    the ratio of the action's probability now to its probability when it was taken.
    """
    distribution, value = policy.evaluate(jnp, weights, batch.inputs, batch.mask, batch.follows)
    log_ratio = policy.actions.log_prob(jnp, distribution, batch.action) - batch.log_prob
    ratio, limit = jnp.exp(log_ratio), settings.clip_ratio
    clipped = ratio.clip(1 - limit, 1 + limit)
    policy_loss = -jnp.minimum(ratio * batch.advantage, clipped * batch.advantage)

    value_loss = (value - batch.target) ** 2
    if settings.clip_value is not None:
        near = batch.value + (value - batch.value).clip(-settings.clip_value, settings.clip_value)
        value_loss = jnp.maximum(value_loss, (near - batch.target) ** 2)

    entropy = policy.actions.entropy(jnp, distribution)
    loss = policy_loss + settings.value_weight * value_loss
    if (weight := settings.entropy_weight) is None:
        weight = _DISCRETE_ENTROPY_WEIGHT * policy.actions.discrete
    if weight:
        loss -= weight * entropy
    return loss.mean(), {
        "policy_loss": policy_loss,
        "value_loss": value_loss,
        "entropy": entropy,
        "kl": ratio - 1 - log_ratio,
        "clip_share": (abs(ratio - 1) > limit).astype(jnp.float32),
    }
