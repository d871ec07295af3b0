"""Running means and variances that never stop adapting."""

from typing import TypedDict

import numpy as np

from sealegs.arrays import Array, Namespace

CLIP = np.float32(10)
"""Standardised values are held within this many deviations."""

_LOWEST = -CLIP
_VARIANCE_FLOOR = 1e-8


class Moments(TypedDict):
    count: Array
    mean: Array
    variance: Array


def initial_moments(shape: tuple[int, ...] = ()) -> Moments:
    return Moments(
        count=np.zeros((), np.float32),
        mean=np.zeros(shape, np.float32),
        variance=np.ones(shape, np.float32),
    )


def track(xp: Namespace, moments: Moments, batch: Array, horizon: int) -> Moments:
    """Add the rows of `batch`. Past `horizon` rows the oldest fade, so drift is followed.

    With w the batch's share of the count and d the gap between the means (Chan et al., 1979):
    mean += w d, and variance = (1 - w) variance + w (batch variance + (1 - w) d^2).
    """
    count = xp.minimum(moments["count"] + len(batch), max(horizon, len(batch)))
    share, gap = len(batch) / count, batch.mean(0) - moments["mean"]
    return Moments(
        count=count,
        mean=moments["mean"] + share * gap,
        variance=(1 - share) * moments["variance"] + share * (batch.var(0) + (1 - share) * gap**2),
    )


def deviation(xp: Namespace, moments: Moments) -> Array:
    return xp.sqrt(moments["variance"] + _VARIANCE_FLOOR)


def shift_and_scale(xp: Namespace, moments: Moments, where: Array) -> tuple[Array, Array]:
    """What `standardise` needs. Elements outside `where` (one-hots, pixels) pass unchanged."""
    return moments["mean"] * where, xp.where(where, 1 / deviation(xp, moments), 1)


def standardise(xp: Namespace, values: Array, shift: Array, scale: Array) -> Array:
    return xp.minimum(xp.maximum((values - shift) * scale, _LOWEST), CLIP)
