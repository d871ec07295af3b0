"""The level that runs are measured against in each segment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from sealegs.analysis.options import Scoring
from sealegs.analysis.scoring.digest import Digest, SegmentDigest
from sealegs.analysis.scoring.sustained import BAND_SHARE, rounding
from sealegs.analysis.scoring.worlds import grouped

_BAND_ERRORS = 3


@dataclass(frozen=True)
class Reference:
    """The level of one segment, and how near to it counts as recovered."""

    level: float
    band: float
    family: str | None
    """The family that reached the level. None if it is the given upper bound."""
    outside: bool
    """False if the only family there was to look at is the one being scored."""


def references(world: Sequence[Digest], scoring: Scoring) -> dict[tuple[str, int], Reference]:
    """The reference of each segment, by label and encounter, from the runs of one world."""
    parts = [
        (digest.run.family, part)
        for digest in world
        for part in digest.segments
        if part.settled is not None
    ]
    segments = {
        key: {
            family: [part for _, part in own]
            for family, own in grouped(visits, lambda visit: visit[0]).items()
        }
        for key, visits in grouped(parts, lambda visit: segment_key(visit[1])).items()
    }
    largest_rise: dict[str, float] = {}
    for families in segments.values():
        for own in families.values():
            origin, rise = own[0].segment.origin, fmean(p.climb.rise if p.climb else 0 for p in own)
            largest_rise[origin] = max(largest_rise.get(origin, 0), rise)

    alone = len({digest.run.family for digest in world}) == 1
    given = world[0].upper_bound if alone and scoring.upper_bound is not None else None
    found = {}
    for key, families in segments.items():
        levels = {name: fmean(part.settled or 0 for part in own) for name, own in families.items()}
        family = scoring.reference or max(levels, key=levels.__getitem__)
        if family not in levels:
            continue
        own = families[family]
        # A run's settled level and the reference are both estimates, and may differ by chance.
        error = fmean(part.climb.error if part.climb else 0 for part in own)
        noise = _BAND_ERRORS * error * math.sqrt(1 + 1 / len(own)) + rounding(levels[family])
        band = max(BAND_SHARE * largest_rise[own[0].segment.origin], noise)
        band = band if scoring.epsilon is None else scoring.epsilon
        if given is not None and scoring.reference is None:
            found[key] = Reference(given, band, None, outside=True)
        else:
            found[key] = Reference(levels[family], band, family, outside=not alone)
    return found


def segment_key(part: SegmentDigest) -> tuple[str, int]:
    """What a segment is known by among the runs of a world, in which its steps may differ."""
    return part.segment.label, part.segment.encounter
