"""An `info` value that counts once for each episode, as success does."""

import numpy as np

from sealegs.arrays import Array


def episode_peaks(values: Array, ended: Array, so_far: Array) -> tuple[Array, Array]:
    """Each episode's largest value at its last step, and NaN at every other step.

    `values` and `ended` are `[time, envs]`. `so_far` is each env's largest value in its open
    episode, or NaN, and is returned as these steps leave it.
    """
    peaks, so_far = np.full_like(values, np.nan), so_far.copy()
    for env in range(values.shape[1]):
        (ends,) = np.nonzero(ended[:, env])
        column = np.concatenate([so_far[env : env + 1], values[:, env], [np.nan]])
        largest = np.fmax.reduceat(column, np.append(0, ends + 2))
        peaks[ends, env], so_far[env] = largest[:-1], largest[-1]
    return peaks, so_far
