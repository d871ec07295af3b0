"""The axes that work on any environment, because they act between it and the agent.

`now` holds each driven axis's value, shaped like the leading dimensions of what it distorts, or
with 1 in their place.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sealegs.arrays import Array, Namespace
from sealegs.envs.axes import Axis, Number

Now = Mapping[str, Array]

DISTORTIONS = (
    "action_scale",
    "action_permutation",
    "observation_noise",
    "observation_permutation",
    "reward_scale",
)


@dataclass(frozen=True)
class Permutation(Axis):
    """An order for `size` things: a list of their positions, or an integer that seeds a shuffle."""

    size: int

    def problem(self, value: Any) -> str | None:
        is_seed = type(value) is int and value >= 0
        is_list = isinstance(value, list | tuple) and all(type(x) is int for x in value)
        if value is None or is_seed or (is_list and sorted(value) == list(range(self.size))):
            return None
        return f"expected each of 0 to {self.size - 1} once, or a seed to shuffle by, got {value!r}"

    def encode(self, value: Any) -> NDArray[Any]:
        if isinstance(value, int):
            return np.random.default_rng(value).permutation(self.size)
        return np.arange(self.size) if value is None else np.array(value)

    def finish(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.astype(np.int32)


def distortion_axes(
    observation_size: int, action_space: spaces.Space[Any]
) -> tuple[dict[str, Axis], dict[str, str]]:
    """The distortions that fit these spaces, and the reason why each of the others does not."""
    axes: dict[str, Axis] = {
        "observation_noise": Number(0.0, low=0, description="Deviation of added Gaussian noise."),
        "observation_permutation": Permutation(
            None, observation_size, description="Element i shows what element value[i] held."
        ),
        "reward_scale": Number(1.0, description="Multiplies the reward."),
    }
    if isinstance(action_space, spaces.Box):
        axes["action_scale"] = Number(1.0, description="Multiplies actions, within their bounds.")
        axes["action_permutation"] = Permutation(
            None, action_space.low.size, description="Control i gets the agent's value[i]."
        )
    elif isinstance(action_space, spaces.Discrete):
        axes["action_permutation"] = Permutation(
            None, int(action_space.n), description="Choosing action i does action value[i]."
        )
    reason = f"it does not apply to {type(action_space).__name__} actions"
    return axes, {name: reason for name in DISTORTIONS if name not in axes}


def reordered(xp: Namespace, values: Array, order: Array) -> Array:
    """`values[..., order]`, where each row may have an order of its own."""
    return xp.take_along_axis(values, order, -1)


def distort_observation(xp: Namespace, observation: Array, now: Now, noise: Array | None) -> Array:
    if "observation_noise" in now:
        observation = observation + now["observation_noise"][..., None] * noise
    if "observation_permutation" in now:
        observation = reordered(xp, observation, now["observation_permutation"])
    return observation


def distort_mask(xp: Namespace, mask: Array | None, now: Now) -> Array | None:
    """The mask over the agent's choices, given the mask over what they do."""
    if mask is None or "action_permutation" not in now:
        return mask
    return reordered(xp, mask, now["action_permutation"])
