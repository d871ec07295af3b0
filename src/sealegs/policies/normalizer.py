"""Running means and variances that never stop adapting."""

from typing import TypedDict

import numpy as np

from sealegs.arrays import Array, Namespace

CLIP = np.array(10, np.float32)
"""Standardised values are held within this many deviations."""

_LOWEST = np.array(-CLIP)  # arrays, because NumPy would make one of a scalar at every call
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


def shift_and_scale(xp: Namespace, moments: Moments, where: Array | None) -> tuple[Array, Array]:
    """What `standardise` needs. Elements outside `where` (one-hots, pixels) pass unchanged.

    Both are rows, so that a single observation needs no broadcasting.
    """
    shift, scale = moments["mean"], 1 / deviation(xp, moments)
    if where is not None:
        shift, scale = shift * where, xp.where(where, scale, 1)
    return shift[None], scale[None]


def standardise(xp: Namespace, values: Array, shift: Array, scale: Array) -> Array:
    values = values - shift
    values *= scale
    return xp.minimum(xp.maximum(values, _LOWEST), CLIP)
