"""Which family leads, and by how much over the runner-up."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from sealegs.analysis.comparing.frames import by_task
from sealegs.analysis.comparing.statistics import Comparison, compare
from sealegs.analysis.options import Scoring
from sealegs.analysis.scoring.digest import Digest
from sealegs.analysis.scoring.metrics import METRICS
from sealegs.analysis.scoring.worlds import grouped, incomparable_families

RANKED_ON = "lifetime_reward"


@dataclass(frozen=True)
class Ranking:
    """The largest set of families that met the same tasks and worlds for the same steps."""

    scores: dict[str, float]
    """By family, the best first."""
    lead: Comparison | None
    """The first family against the second."""


def rank(
    digests: Sequence[Digest], scores: pl.DataFrame, metrics: pl.DataFrame, scoring: Scoring
) -> Ranking:
    rows = metrics.filter(metric=RANKED_ON).select("family", scoring.statistic).drop_nulls()
    levels: dict[str, float] = dict(rows.iter_rows())
    places = {
        family: {(each.run.task, each.run.world) for each in own}
        for family, own in grouped(digests, lambda digest: digest.run.family).items()
    }
    largest: list[str] = []
    for family in levels:
        if family not in largest:
            unlike = incomparable_families(digests, family) - {family}
            peers = [x for x in levels if places[x] == places[family] and x not in unlike]
            largest = max(largest, peers, key=len)
    order = sorted(largest, key=lambda family: -levels[family])
    lead = None
    if len(order) > 1:
        first, second = (by_task(scores.filter(family=x), METRICS[RANKED_ON]) for x in order[:2])
        lead = compare(first, second, interquartile=scoring.statistic == "iqm")
    return Ranking({family: levels[family] for family in order}, lead)
