"""What changes with the learner's age alone. It is worked out on the host, in 64 bits."""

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


def gradient_steps_per_window(settings: DQNSettings, window_steps: int) -> int:
    return settings.gradient_steps or -(-window_steps // 4)


def idle_windows(settings: DQNSettings, window_steps: int) -> int:
    """How many windows end before `warmup_steps`, and so are followed by no gradient step."""
    return max(settings.warmup_steps - 1, 0) // window_steps


def gradient_steps_by(settings: DQNSettings, window_steps: int, age: Array) -> Array:
    """The gradient steps taken once `age` steps have been collected."""
    learning = np.maximum(age // window_steps - idle_windows(settings, window_steps), 0)
    return learning * gradient_steps_per_window(settings, window_steps)


def importance_exponent(settings: DQNSettings, gradient_steps: Array) -> Array:
    """Beta, which rises linearly to 1."""
    start, length = settings.importance_exponent, settings.importance_anneal_gradient_steps
    return start + (1 - start) * np.minimum(gradient_steps / (length or np.inf), 1)
