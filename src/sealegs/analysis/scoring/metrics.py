"""The metrics that families are compared on."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from sealegs.analysis.scoring.digest import Digest
from sealegs.analysis.traces.runs import MemoryRun
from sealegs.config.plugins import load_installed_plugins
from sealegs.errors import InputError

Measure = Callable[[MemoryRun], float | None]
_Measure = TypeVar("_Measure", bound=Measure)


@dataclass(frozen=True)
class Metric:
    """A number that each run has."""

    name: str
    title: str
    better: int
    """+1 if higher is better, -1 if lower is, and 0 if nothing says."""
    from_sums: bool = False
    """Whether sums over windows give it exactly."""
    lowest: float = -math.inf
    """The least that it can be, at which an interval ends."""
    description: str = ""
    measure: Measure | None = None
    """Works out a metric of the user's own."""

    def resolution(self, digests: Iterable[Digest]) -> int:
        """The steps that the traces cannot tell apart for this metric. 1 means that it is exact."""
        return max((each.resolution for each in digests if not self._is_exact(each)), default=1)

    def _is_exact(self, digest: Digest) -> bool:
        if self.measure is not None:
            return True
        of_signal = self.name not in ("undiscounted_reward", "cumulative_reward") and self.better
        if of_signal and digest.signal == "return":
            return True  # Both levels of trace keep every episode.
        return self.from_sums and not digest.starts_inside_a_row


METRICS = {
    metric.name: metric
    for metric in (
        Metric("lifetime_reward", "Lifetime reward", +1, from_sums=True),
        Metric("mean_episode_return", "Mean episode return", +1),
        Metric("regret", "Regret", -1),
        Metric("per_configuration_reward", "Per-config. reward", +1, from_sums=True),
        Metric("adaptation_speed", "Adaptation", -1, lowest=0),
        Metric("recovery_time", "Recovery", -1, lowest=0),
        Metric("forgetting", "Forgetting", -1, from_sums=True),
        Metric("stability", "Stability", -1, from_sums=True, lowest=0),
        Metric("performance_gap", "Performance gap", -1),
        Metric("zero_shot_reward", "Zero-shot reward", +1),
        Metric("undiscounted_reward", "Sum of rewards", +1, from_sums=True),
        Metric("cumulative_reward", "Discounted sum", +1),
    )
}

SIX_METRICS = (
    "per_configuration_reward",
    "adaptation_speed",
    "forgetting",
    "recovery_time",
    "stability",
    "performance_gap",
)

WHOLE_LIFE = (
    "lifetime_reward",
    "mean_episode_return",
    "regret",
    "undiscounted_reward",
    "cumulative_reward",
)

_RETURN_TITLES = {
    "lifetime_reward": "Area under return curve",
    "regret": "Regret (area)",
    "per_configuration_reward": "Per-config. return",
    "zero_shot_reward": "Zero-shot return",
}
_INFO_TITLES = {
    "lifetime_reward": "Lifetime mean",
    "per_configuration_reward": "Per-config. mean",
    "zero_shot_reward": "Zero-shot mean",
}

FROZEN_METRICS = {
    metric.name: metric
    for metric in (
        Metric("final_performance", "Final performance", +1),
        Metric("forgetting", "Forgetting", -1),
        Metric("zero_shot_transfer", "Zero-shot transfer", +1),
        Metric("forward_transfer", "Forward transfer", +1),
    )
}


_OTHER_COLUMNS = (
    *("run", "family", "task", "seed", "world", "status", "steps", "shifts", "never_adapted"),
    *("never_recovered", "grants", "labels_only", "protocol", "signal", "reference", "from_step"),
    *("lifetime_reward_is", "upper_bound", "per_regime", "scope", "regime_id"),
)
"""What stands beside the metrics in a table of scores."""
_BETTER = {"higher": +1, "lower": -1, None: 0}
_own: dict[str, Metric] = {}


def register_metric(
    name: str, *, better: Literal["higher", "lower"] | None = "higher", title: str | None = None
) -> Callable[[_Measure], _Measure]:
    """Add a metric to the tables, and to the objectives of a search.

    It decorates a function from a `MemoryRun` to a number, or to None where there is none.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name):
        raise InputError(f"a metric's name is a letter, then letters, digits and _, not {name!r}")
    if name in METRICS or name in _OTHER_COLUMNS or name.startswith("frozen_"):
        raise InputError(f"{name!r} is taken by a built-in metric or column; register another name")
    if better not in _BETTER:
        raise InputError(f"better: give 'higher', 'lower' or None, not {better!r}")

    def decorate(measure: _Measure) -> _Measure:
        about = " ".join((measure.__doc__ or "").partition("\n\n")[0].split())
        _own[name] = Metric(
            name, title or name, _BETTER[better], description=about, measure=measure
        )
        return measure

    return decorate


def own_metrics() -> dict[str, Metric]:
    """Those that `register_metric` has added."""
    load_installed_plugins()
    return dict(_own)


def all_metrics() -> dict[str, Metric]:
    return METRICS | own_metrics()


def metric_named(name: str, signal: str) -> Metric:
    """A metric, titled for `signal`, or the mean of the traced key `info.KEY`."""
    if name in _own:
        return _own[name]
    if name not in METRICS:
        return Metric(name, name.removeprefix("info."), 0, from_sums=True)
    titles = {"reward": {}, "return": _RETURN_TITLES}.get(signal, _INFO_TITLES)
    return replace(METRICS[name], title=titles.get(name, METRICS[name].title))
