"""Generalised advantage estimation (Schulman et al., 2016)."""

import jax
import jax.numpy as jnp

from sealegs.arrays import Array
from sealegs.buffers.rollout import Rollout


def generalized_advantages(
    rollout: Rollout,
    value: Array,
    next_value: Array,
    *,
    gamma: float,
    gae_lambda: float,
    terminal_value: Array | float = 0.0,
) -> jax.Array:
    """A[t] = delta[t] + gamma lambda A[t+1], for arrays shaped `[time, envs]`.

    delta[t] = reward[t] + gamma V(next) - V(now). After a termination V(next) is `terminal_value`.
    After a truncation it is the value of the final observation. Either cuts the trace. The end of
    the window is only the end of what is known: its last step bootstraps like any other.
    """
    delta = (
        rollout.reward + gamma * jnp.where(rollout.terminated, terminal_value, next_value) - value
    )
    decay = jnp.where(rollout.ended, 0, gamma * gae_lambda).astype(delta.dtype)

    def earlier(later: jax.Array, step: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        advantage = step[0] + step[1] * later
        return advantage, advantage

    return jax.lax.scan(earlier, jnp.zeros_like(delta[0]), (delta, decay), reverse=True)[1]
