"""What changes with the learner's age alone. It is worked out on the host, in 64 bits."""

import numpy as np

from sealegs.algorithms.off_policy.settings import OffPolicySettings
from sealegs.arrays import Array


def gradient_steps_per_window(settings: OffPolicySettings, window_steps: int) -> int:
    return settings.gradient_steps or -(-window_steps // settings.steps_per_gradient_step)


def idle_windows(settings: OffPolicySettings, window_steps: int) -> int:
    """How many windows end before `warmup_steps`, and so are followed by no gradient step."""
    return max(settings.warmup_steps - 1, 0) // window_steps


def gradient_steps_by(settings: OffPolicySettings, window_steps: int, age: Array) -> Array:
    """The gradient steps taken once `age` steps have been collected."""
    learning = np.maximum(age // window_steps - idle_windows(settings, window_steps), 0)
    return learning * gradient_steps_per_window(settings, window_steps)


def importance_exponent(settings: OffPolicySettings, gradient_steps: Array) -> Array:
    """Beta, which rises linearly to 1."""
    start, length = settings.importance_exponent, settings.importance_anneal_gradient_steps
    return start + (1 - start) * np.minimum(gradient_steps / (length or np.inf), 1)
