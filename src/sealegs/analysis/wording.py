"""How numbers, labels and the choices behind a study are put into words."""

import math
from collections.abc import Callable, Iterable
from statistics import median
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sealegs.analysis.study import Study

UNDEFINED = "n/a"
LABELS_ONLY = "labels only"


def number_format(column: Iterable[float | None], *, whole: bool = False) -> Callable[[float], str]:
    """A format that gives a column's typical value three significant digits."""
    typical = median([abs(value) for value in column if value] or [1])
    decimals = 0 if whole else max(0, 2 - math.floor(math.log10(typical)))

    def format_number(value: float) -> str:
        if value and (decimals > 6 or abs(value) >= 1e9):
            return f"{value:.2e}"
        return f"{value:z.{decimals if decimals <= 6 else 0}f}"

    return format_number


def signal_name(study: "Study") -> str:
    """What was scored, in lower case."""
    names = {"reward": "reward per step", "return": "episode return"}
    name = names.get(study.signal, study.signal)
    return f"negated {name}" if study.scoring.lower_is_better else name


def reference_name(study: "Study") -> str:
    """The level that adaptation, recovery and regret were measured against."""
    scoring, families = study.scoring, {digest.run.family for digest in study.digests}
    if scoring.reference is not None:
        return f"the settled level of {scoring.reference}"
    if len(families) > 1:
        return "the best settled level that any family reached in each segment"
    if scoring.upper_bound is not None:
        return f"the upper bound, {scoring.upper_bound:g}"
    return "the family's own settled level"


def method(study: "Study") -> str:
    """The sentences that every table carries."""
    later = f" Scored from step {study.scoring.from_step:,}." if study.scoring.from_step else ""
    return f"Protocol: {study.scoring.protocol}. Signal: {signal_name(study)}.{later}"


def statistic_name(study: "Study") -> str:
    return "Mean" if study.scoring.statistic == "mean" else "Interquartile mean"


def marked(title: str, study: "Study") -> str:
    """A title that says so if some run's regimes were only labels."""
    affected = study.families["labels_only"]
    if not affected.any():
        return title
    return f"{title} ({LABELS_ONLY}{'' if affected.all() else ' for some families'})"
