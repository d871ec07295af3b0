"""The experience behind one update."""

from typing import NamedTuple

from sealegs.arrays import Array


class Rollout(NamedTuple):
    """Consecutive steps, as the agent saw them. Every array begins `[time, envs]`."""

    observation: Array
    """Encoded as one vector, and not yet normalised."""
    action: Array
    """As sampled: counted from 0, and neither scaled nor clipped."""
    reward: Array
    next_observation: Array
    """What the step led to. At the end of an episode, its final observation."""
    terminated: Array
    truncated: Array
    """Never true together with `terminated`."""
    mask: Array | None = None
    next_mask: Array | None = None
    """The allowed actions, if the environment publishes them."""
    carry: Array | None = None
    next_carry: Array | None = None
    """The policy's memory before and after each step, if it has any."""
    regime: Array | None = None
    """A number for each step's regime. It takes the `BOUNDARIES` privilege to get it."""
    log_prob: Array | None = None
    """The behaviour policy's log-probability of each action, if that policy is stochastic."""
    valid: Array | None = None
    """Which steps to learn from. None means all of them."""

    @property
    def ended(self) -> Array:
        return self.terminated | self.truncated

    def rows(self) -> "Rollout":
        """The same steps, with every array beginning `[time * envs]`."""
        rows = self.reward.size
        return Rollout._make(x if x is None else x.reshape(rows, *x.shape[2:]) for x in self)
