"""A family's colour, which depends on its name alone, and so is the same in every report."""

import math
from itertools import count

import numpy as np
import xxhash

_FIRST_SEED = 46275
"""Chosen so that the families of each example lie far apart."""
_LIGHTNESS, _CHROMA = (0.52, 0.78), (0.1, 0.23)
"""In Oklab. These colours show on a white page and on a dark one."""
_TO_CONES = np.array([[1, 0.39634, 0.21580], [1, -0.10556, -0.06385], [1, -0.08948, -1.29149]])
_TO_RGB = np.array(
    [[4.07674, -3.30771, 0.23097], [-1.26844, 2.60976, -0.34132], [-0.0042, -0.70342, 1.70761]]
)


def family_color(name: str) -> str:
    """A colour drawn by the name's hash, evenly from those that a screen can show."""
    for seed in count(_FIRST_SEED):
        digest = xxhash.xxh3_64_digest(name.encode(errors="backslashreplace"), seed)
        lightness = _LIGHTNESS[0] + (_LIGHTNESS[1] - _LIGHTNESS[0]) * digest[0] / 255
        a, b = (_CHROMA[1] * (byte / 127.5 - 1) for byte in digest[1:3])
        rgb = _TO_RGB @ (_TO_CONES @ [lightness, a, b]) ** 3
        if _CHROMA[0] <= math.hypot(a, b) <= _CHROMA[1] and rgb.min() >= 0 and rgb.max() <= 1:
            break
    encoded = np.where(rgb > 0.0031308, 1.055 * rgb ** (1 / 2.4) - 0.055, 12.92 * rgb)
    return "#" + bytes(round(255 * channel) for channel in encoded).hex()
