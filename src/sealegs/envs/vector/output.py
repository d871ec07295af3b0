"""What a vector environment returns from a step."""

from typing import Any, NamedTuple

import numpy as np


class EnvOutput(NamedTuple):
    """Every array begins `[envs]`, or `[time, envs]` for several steps.

    A Python loop fills NumPy arrays in place, and compiled code returns JAX's.
    """

    observation: Any
    """Encoded as one vector. At the end of an episode, its final observation."""
    mask: Any
    """The actions that are allowed next, or None."""
    reward: Any
    terminated: Any
    truncated: Any
    signals: Any
    previous_signals: Any
    """`[..., signals]` from `info`, after the step and before it. NaN where a reset gave none."""
    label: Any
    """The number of the regime that the environment reports, -1 for none yet, or None."""

    @classmethod
    def of(cls, observation: Any, reward: Any, ended: Any) -> "EnvOutput":
        """A step of which no more is known."""
        return cls(observation, None, reward, ended, ended, None, None, None)

    @classmethod
    def zeros(
        cls, shape: tuple[int, ...], observation_size: int, mask_size: int, signals: int
    ) -> "EnvOutput":
        return cls(
            np.zeros((*shape, observation_size), np.float32),
            np.ones((*shape, mask_size), bool),
            np.zeros(shape),
            np.zeros(shape, bool),
            np.zeros(shape, bool),
            np.zeros((*shape, signals)),
            np.zeros((*shape, signals)),
            np.full(shape, -1, np.int32),
        )
