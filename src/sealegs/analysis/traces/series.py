"""A quantity over a run's steps, kept in pieces: single steps, windows or episodes alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sealegs.records.episodes import Episodes

Floats = NDArray[np.float64]
Positions = NDArray[np.integer[Any]] | Floats


@dataclass(frozen=True)
class Moments:
    """How many values there are, their mean, and the sum of their squared distances from it."""

    count: float
    mean: float | None
    spread: float

    @classmethod
    def of_parts(cls, counts: Floats, means: Floats, spreads: Floats) -> Self:
        count = float(counts.sum())
        if not count:
            return cls(0, None, 0)
        mean = float((counts * means).sum()) / count
        return cls(count, mean, float(spreads.sum() + (counts * (means - mean) ** 2).sum()))

    @classmethod
    def pooled(cls, parts: Iterable["Moments"]) -> Self:
        table = np.array([(part.count, part.mean or 0, part.spread) for part in parts], float)
        return cls.of_parts(*table.reshape(-1, 3).T)

    @property
    def variance(self) -> float | None:
        return self.spread / (self.count - 1) if self.count > 1 else None


@dataclass(frozen=True)
class Series:
    """Piece `i` covers the steps from `edges[i]` up to `edges[i + 1]`.

    Some of a piece's steps may have no value. What is asked of part of a piece is prorated.
    """

    edges: Floats
    counts: Floats
    means: Floats
    spreads: Floats

    @classmethod
    def of_steps(cls, values: Floats, edges: Floats | None = None) -> Self:
        """A piece per value. NaN is no value."""
        known = np.isfinite(values)
        whole = known.all()
        return cls(
            np.arange(len(values) + 1.0) if edges is None else edges,
            np.broadcast_to(1.0, len(values)) if whole else known.astype(float),
            values if whole else np.where(known, values, 0),
            np.broadcast_to(0.0, len(values)),
        )

    @classmethod
    def of_sums(
        cls, edges: Positions, counts: Floats, sums: Floats, spreads: Floats | None = None
    ) -> Self:
        means = np.divide(sums, counts, out=np.zeros(len(sums)), where=counts > 0)
        spreads = np.zeros(len(sums)) if spreads is None else spreads
        return cls(edges.astype(float), counts.astype(float), means, spreads)

    @classmethod
    def of_episodes(cls, episodes: Episodes, steps: int) -> Self:
        """The last step of each episode has its return, and no other step has a value."""
        edges = np.unique(np.concatenate([[0, steps], episodes.ends, episodes.ends + 1]))
        counts, returns = np.zeros((2, len(edges) - 1))
        last_steps = np.searchsorted(edges, episodes.ends)
        counts[last_steps], returns[last_steps] = 1, episodes.returns
        return cls.of_sums(edges, counts, returns)

    def negated(self) -> Self:
        return type(self)(self.edges, self.counts, -self.means, self.spreads)

    def between(self, start: float, stop: float) -> Self:
        """The part from `start` up to `stop`."""
        first = max(0, int(np.searchsorted(self.edges, start, "right")) - 1)
        last = max(first, min(int(np.searchsorted(self.edges, stop)), len(self.means)))
        edges = self.edges[first : last + 1]
        counts, spreads = self.counts[first:last], self.spreads[first:last]
        if edges[0] < start or stop < edges[-1]:
            whole, edges = np.diff(edges), np.clip(edges, start, stop)
            share = np.diff(edges) / whole
            counts, spreads = counts * share, spreads * share
        return type(self)(edges, counts, self.means[first:last], spreads)

    def moments(self) -> Moments:
        return Moments.of_parts(self.counts, self.means, self.spreads)

    def sums(self, edges: Positions) -> tuple[Floats, Floats]:
        """The count and the sum of the values between neighbouring `edges`, along the last axis."""
        counts, sums = (np.diff(np.interp(edges, self.edges, total)) for total in self._totals)
        return counts, sums

    def binned(self, edges: Positions) -> Floats:
        """The mean between neighbouring `edges`, NaN where there is no value."""
        counts, sums = self.sums(edges)
        means = np.full(sums.shape, np.nan)
        np.divide(sums, counts, out=means, where=counts > 1e-6)
        return means

    def valued_steps(self) -> tuple[NDArray[np.intp], Floats]:
        """The steps that have a value, and those values."""
        widths = np.diff(self.edges).astype(np.intp)
        known = np.flatnonzero(np.repeat(self.counts > 0, widths))
        return known + int(self.edges[0]), np.repeat(self.means, widths)[known]

    @cached_property
    def _totals(self) -> tuple[Floats, Floats]:
        totals = np.zeros((2, len(self.edges)))
        np.cumsum(self.counts, out=totals[0, 1:])
        np.cumsum(self.counts * self.means, out=totals[1, 1:])
        return totals[0], totals[1]
