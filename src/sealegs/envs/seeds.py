"""How one seed becomes the random streams of several envs."""

import jax
import numpy as np
from numpy.typing import NDArray

from sealegs.arrays import Array


def env_seeds(seed: int, num_envs: int) -> list[int]:
    """A seed for each env. The first is `seed`; the rest are spawned, so no two runs overlap."""
    spawned = np.random.SeedSequence(seed).spawn(num_envs - 1)
    return [seed, *(int(child.generate_state(1, np.uint64)[0] >> 1) for child in spawned)]


class KeyStreams:
    """The JAX keys of a compiled environment, as functions of each env's seed and step number.

    Keys count up from a hashed 64-bit origin, so any stretch of them can be had at once, and no
    life is long enough to exhaust them.
    """

    def __init__(self, seeds: list[int]) -> None:
        origins = [np.random.SeedSequence(seed).generate_state(2, np.uint64) for seed in seeds]
        self._origins = np.stack(origins, axis=-1)

    def keys(self, first_timestep: int, timesteps: int) -> NDArray[np.uint32]:
        """Key data `[time, 2, envs, 2]`: for the step, and for a reset before it."""
        offsets = np.arange(first_timestep, first_timestep + timesteps, dtype=np.uint64)
        words = (self._origins + offsets[:, None, None]).astype("<u8", copy=False)
        return words.view("<u4").reshape(*words.shape, 2)


STEP_KEY, RESET_KEY = range(2)


def as_key(data: Array) -> jax.Array:
    """A JAX key from `KeyStreams` data, whatever generator the host program has chosen."""
    key: jax.Array = jax.random.wrap_key_data(jax.numpy.asarray(data), impl="threefry2x32")
    return key
