"""Rules for the `scripted` backend, named in documents as `rules:name`."""

import numpy as np
from gymnasium import spaces

shown = []
"""What `recording` has been given."""


def anything(observation, action_space, mask, rng):
    """A random allowed action, in any environment."""
    if isinstance(action_space, spaces.Discrete):
        return action_space.start + rng.choice(np.flatnonzero(mask))
    if isinstance(action_space, spaces.Box):
        return rng.standard_normal(action_space.shape)
    ends = np.cumsum(action_space.nvec)[:-1]
    return action_space.start + [rng.choice(np.flatnonzero(x)) for x in np.split(mask, ends)]


def always(observation, action):
    return action


def follow_the_sign(observation):
    return observation[0] > 0


def read_the_mask(observation):
    return observation["action_mask"].argmax()


def recording(observation, action=0):
    shown.append(np.copy(observation) if isinstance(observation, np.ndarray) else observation)
    return action


def takes_nothing():
    return 0
