"""The choices that decide how runs are scored and compared."""

import math
from dataclasses import dataclass
from typing import Literal

from sealegs.errors import SettingError, suggest

_CHOICES = {"protocol": ("sustained", "paper"), "statistic": ("mean", "iqm")}


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """How runs are scored. Each field is also an option of `aggregate`, here and in the shell."""

    protocol: Literal["sustained", "paper"] = "sustained"
    """Whose definitions of adaptation and recovery: ours, or the MORPHEUS paper's."""
    signal: str | None = None
    """`reward`, `return` or a traced `info` key. By default `return` where episodes end, under
    the sustained protocol, and otherwise `reward`."""
    lower_is_better: bool = False
    """Score the negated signal, as for a cost."""
    from_step: int = 0
    """Score only the steps from this one on."""
    upper_bound: float | None = None
    """The best value of the signal. For rewards, by default the reward specification's ceiling."""
    alpha: float | None = None
    """Adapted means: this share of the gap is closed (sustained, by default 1 - 1/e), or this share
    of the upper bound is reached (paper, by default 0.5)."""
    epsilon: float | None = None
    """Recovered means this near to the reference (sustained) or the upper bound (paper)."""
    tail_fraction: float = 0.2
    """The last part of a segment, whose mean is its settled level."""
    zero_shot_window: int = 10
    """The steps after a shift that the zero-shot reward covers."""
    gamma: float = 0.99
    """The discount of the discounted sum of rewards."""
    reference: str | None = None
    """The family whose settled level is the reference. By default the best in each segment."""
    baseline: str | None = None
    """The family that the others are compared with. By default the first."""
    restart: str | None = None
    """The family that restarts at every shift, which forward transfer is measured against.
    By default the first that has the `reset` method and knew the boundaries."""
    statistic: Literal["mean", "iqm"] = "mean"
    """What tables and interval plots show, and what the difference from the baseline is of."""
    include_unfinished: bool = False
    """Also score the runs that stopped early or failed, as far as they got."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise SettingError((name,), f"{value!r} is not known. {suggest(value, choices)}")
        rules = [
            ("from_step", self.from_step >= 0, "0 or more"),
            ("tail_fraction", 0 < self.tail_fraction <= 1, "above 0 and at most 1"),
            ("zero_shot_window", self.zero_shot_window >= 1, "1 or more"),
            ("gamma", 0 <= self.gamma <= 1, "from 0 to 1"),
            *(
                (name, math.isfinite(getattr(self, name) or 0), "a finite number")
                for name in ("upper_bound", "alpha", "epsilon")
            ),
        ]
        if self.protocol == "sustained":
            rules += [
                ("alpha", self.alpha is None or 0 < self.alpha <= 1, "above 0 and at most 1"),
                ("epsilon", self.epsilon is None or self.epsilon >= 0, "0 or more"),
            ]
        for name, holds, wanted in rules:
            if not holds:
                raise SettingError((name,), f"must be {wanted}, not {getattr(self, name)!r}.")
