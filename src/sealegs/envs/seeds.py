"""How one seed becomes the random streams of an environment's copies."""

import numpy as np
from numpy.typing import NDArray


def copy_seeds(seed: int, copies: int) -> list[int]:
    """A seed for each copy. The first is `seed`; the rest are spawned, so no two runs overlap."""
    spawned = np.random.SeedSequence(seed).spawn(copies - 1)
    return [seed, *(int(child.generate_state(1, np.uint64)[0] >> 1) for child in spawned)]


class KeyStreams:
    """The JAX keys of a compiled environment, as functions of each copy's seed and step number.

    Keys count up from a hashed 64-bit origin, so any stretch of them can be had at once, and no
    life is long enough to exhaust them.
    """

    def __init__(self, seeds: list[int]) -> None:
        origins = [np.random.SeedSequence(seed).generate_state(3, np.uint64) for seed in seeds]
        self._origins = np.stack(origins, axis=-1)

    def keys(self, first_tick: int, ticks: int) -> NDArray[np.uint32]:
        """Key data `[ticks, 3, copies, 2]`: for the step, a reset before it, and sensor noise."""
        offsets = np.arange(first_tick, first_tick + ticks, dtype=np.uint64)
        words = (self._origins + offsets[:, None, None]).astype("<u8", copy=False)
        return words.view("<u4").reshape(*words.shape, 2)


STEP_KEY, RESET_KEY, SENSOR_KEY = range(3)
