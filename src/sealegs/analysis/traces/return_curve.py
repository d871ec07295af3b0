"""The episode return over time: each point is the mean of the episodes that end in its bin."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sealegs.analysis.traces.series import Floats, Series

CURVE_POINTS = 200


def bin_edges(boundaries: Sequence[float] | Floats) -> Floats:
    """Cut each span between `boundaries` into equal bins of whole steps, `CURVE_POINTS` in all."""
    total = boundaries[-1] - boundaries[0]
    edges = [
        np.linspace(start, stop, max(1, int((stop - start) * CURVE_POINTS // total)) + 1)
        for start, stop in pairwise(boundaries)
    ]
    return np.unique(np.concatenate(edges).round())


def return_curve(returns: Series, edges: Floats, boundaries: Sequence[float] | Floats) -> Floats:
    """The curve's height in each bin.

    A bin in which no episode ends lies on the line between its neighbours in the same span between
    `boundaries`. It is NaN if no episode ends in the span, or if it is outside every span.
    """
    heights, middles = returns.binned(edges), (edges[1:] + edges[:-1]) / 2
    for first, last in pairwise(np.searchsorted(middles, boundaries)):
        own, steps = heights[first:last], middles[first:last]
        if (known := np.isfinite(own)).any():
            own[:] = np.interp(steps, steps[known], own[known])
    return heights
