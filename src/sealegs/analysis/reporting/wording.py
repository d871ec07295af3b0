"""How numbers, labels and the choices behind a study are put into words."""

import math
from collections.abc import Iterable
from itertools import chain
from statistics import median

from sealegs.analysis.comparing.comparison import Comparison

UNDEFINED = "n/a"
LABELS_ONLY = "labels only"


def decimals_for(column: Iterable[float | None]) -> int:
    """The decimals that give a column's typical value three significant digits."""
    typical = median([abs(value) for value in column if value] or [1])
    return max(0, 2 - math.floor(math.log10(typical)))


def number(value: float, decimals: int) -> str:
    if value and (decimals > 6 or abs(value) >= 1e9):
        return f"{value:.2e}"
    return f"{value:z.{decimals if decimals <= 6 else 0}f}"


def count(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def interval(low: float, high: float, decimals: int) -> str:
    return f"[{', '.join(apart(low, high, decimals))}]"


def apart(low: float, high: float, decimals: int) -> tuple[str, str]:
    """Two numbers, with more digits if rounding would make them equal."""
    candidates = chain(
        ((number(low, each), number(high, each)) for each in (decimals, *range(decimals + 1, 7))),
        ((f"{low:.{digits}e}", f"{high:.{digits}e}") for digits in range(3, 17)),
    )
    return next((pair for pair in candidates if pair[0] != pair[1]), (str(low), str(high)))


def signal_name(study: Comparison, *, frozen: bool = False) -> str:
    """What the runs, or else their frozen policies, were scored on, in lower case."""
    signal = (frozen and study.frozen_signal) or study.signal
    name = {"reward": "reward per step", "return": "episode return"}.get(signal, signal)
    return f"negated {name}" if study.scoring.lower_is_better else name


def lifetime_name(study: Comparison) -> str:
    """What `lifetime_reward` is under this study's signal."""
    if study.signal == "return":
        return "the area under the curve of episode returns, divided by the run's steps"
    if study.digests[0].by_episode:
        return "the area under the signal's curve, divided by the run's steps"
    return "the signal's mean over the run"


def lifetime_sentence(study: Comparison) -> str:
    if study.signal == "return":
        return "Areas are under the curve of episode returns, and divided by the run's steps."
    return f"{study.metric('lifetime_reward').title} is {lifetime_name(study)}."


def reference_name(study: Comparison) -> str:
    """The level that adaptation, recovery and regret were measured against."""
    scoring, families = study.scoring, {digest.run.family for digest in study.digests}
    if scoring.reference is not None:
        return f"the settled level of {scoring.reference}"
    if any(digest.run.world > 1 for digest in study.digests):
        return "the best settled level that a family of the same world reached in each segment"
    if len(families) > 1:
        return "the best settled level that any family reached in each segment"
    if scoring.upper_bound is not None:
        return f"the upper bound, {scoring.upper_bound:g}"
    return "the family's own settled level"


def method(study: Comparison, *, frozen: bool = False) -> str:
    """The sentences that every table carries."""
    later = f" Scored from step {study.scoring.from_step:,}." if study.scoring.from_step else ""
    signal = signal_name(study, frozen=frozen)
    return f"Protocol: {study.scoring.protocol}. Signal: {signal}.{later}"


def statistic_name(study: Comparison) -> str:
    return "Mean" if study.scoring.statistic == "mean" else "Interquartile mean"


def marked(title: str, study: Comparison) -> str:
    """A title that says so if some run's regimes were only labels."""
    affected = study.families["labels_only"]
    if not affected.any():
        return title
    return f"{title} ({LABELS_ONLY}{'' if affected.all() else ' for some families'})"
