"""Epsilon, which follows the learner's age. It is worked out on the host, in 64 bits."""

import numpy as np

from sealegs.algorithms.dqn.settings import DQNSettings
from sealegs.arrays import Array


def epsilon(settings: DQNSettings, age: Array) -> Array:
    """The chance of a random action: end + (start - end) f(age / decay).

    f(x) is max(1 - x, 0) on the linear schedule, and exp(-x) on the exponential one.
    """
    x = age / settings.epsilon_decay_steps
    left = np.maximum(1 - x, 0) if settings.epsilon_schedule == "linear" else np.exp(-x)
    chance = settings.epsilon_end + (settings.epsilon_start - settings.epsilon_end) * left
    return np.where(age < settings.random_steps, 1.0, chance)
