"""What stands between the agent and the environment, whatever drives the two."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from sealegs.arrays import Array, Namespace, one_hot
from sealegs.policies.actions import Continuous
from sealegs.policies.policy import Policy


class Conditions(NamedTuple):
    """What the regimes ask of some steps. Each array has the steps' leading dimensions, or 1."""

    label: Array
    root: Array
    """The number of the regime's label, and the one that it shares with its aliases."""
    distortions: Mapping[str, Array]
    params: Mapping[str, Array]
    """The driven axes of a compiled environment."""
    cut: Array | None = None
    """Whether the episode is truncated after this step, because the next needs a reset."""

    @classmethod
    def of_regime(cls, root: Array) -> "Conditions":
        return cls(root, root, {}, {})

    def at(self, index: int | slice) -> "Conditions":
        """One or more timesteps of conditions that begin `[time]`, for a Python loop."""
        distortions = {name: values[index] for name, values in self.distortions.items()}
        cut = None if self.cut is None else self.cut[index]
        return Conditions(self.label[index], self.root[index], distortions, {}, cut)


class EnvTransform:
    """Applies the axes that work on any environment, and shows an oracle its regime.

    Args:
        policy: The agent's policy.
        distortions: The names of the axes in use.
        moments: The mean and deviation of a `NormalizeObservation` wrapper to stand in for.
    """

    def __init__(
        self,
        policy: Policy,
        distortions: Collection[str] = (),
        moments: tuple[Array, Array] | None = None,
    ) -> None:
        self._actions, self._regimes = policy.actions, len(policy.observations.regimes)
        self.moments = moments
        self.is_noisy = "observation_noise" in distortions
        self.acts_each_step = (
            bool(self._regimes) or moments is not None or bool({*distortions} - {"reward_scale"})
        )
        """If not, a Python loop can leave the conditions aside until the end of the window."""

    def transform_observation(
        self, xp: Namespace, observation: Array, now: Conditions, noise: Array | None
    ) -> Array:
        """What the agent sees of an encoded observation. `noise` is standard normal."""
        if self.moments is not None:
            observation = (observation - self.moments[0]) / self.moments[1]
        if noise is not None:
            observation = observation + now.distortions["observation_noise"][..., None] * noise
        if (order := now.distortions.get("observation_permutation")) is not None:
            observation = xp.take_along_axis(observation, order, -1)
        if not self._regimes:
            return observation
        regime = one_hot(xp, xp.broadcast_to(now.root, observation.shape[:-1]), self._regimes)
        return xp.concatenate([observation, regime], -1)

    def transform_mask(self, xp: Namespace, mask: Array | None, now: Conditions) -> Array | None:
        """The mask over the agent's choices, given the mask over what they do."""
        order = now.distortions.get("action_permutation")
        return mask if mask is None or order is None else xp.take_along_axis(mask, order, -1)

    def transform_action(self, xp: Namespace, action: Array, now: Conditions) -> Array:
        """What the environment is told to do when the agent samples `action`."""
        actions = self._actions
        if (order := now.distortions.get("action_permutation")) is not None:
            if actions.discrete:
                action = xp.take_along_axis(order, action[..., None], -1)[..., 0]
            else:
                action = xp.take_along_axis(action, order, -1)
        command = actions.command(xp, action)
        scale = now.distortions.get("action_scale")
        if scale is None or not isinstance(actions, Continuous):
            return command
        return actions.clip(xp, command * scale.reshape(scale.shape + (1,) * actions.low.ndim))


def normalizes_observations(statistics: Mapping[str, Any]) -> bool:
    return any("NormalizeObservation" in name for name in statistics)


def wrapper_moments(statistics: Mapping[str, Mapping[str, Any]]) -> tuple[Array, Array] | None:
    """`moments` for a policy whose observations came straight from one `NormalizeObservation`."""
    found = [each for name, each in statistics.items() if "NormalizeObservation" in name]
    if len(found) != 1 or not found[0]["outermost"]:
        return None
    mean, deviation = (
        np.ravel(found[0]["mean"]),
        np.sqrt(np.ravel(found[0]["var"]) + found[0]["epsilon"]),
    )
    return mean.astype(np.float32), deviation.astype(np.float32)
