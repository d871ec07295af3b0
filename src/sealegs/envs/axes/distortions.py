"""The axes that work on any environment, because they act between it and the agent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sealegs.envs.axes.kinds import Axis, Number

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
