"""The metrics that families are compared on."""

from collections.abc import Iterable
from dataclasses import dataclass

from sealegs.analysis.digest import Digest


@dataclass(frozen=True)
class Metric:
    """A number that each run has."""

    name: str
    title: str
    better: int
    """+1 if higher is better, -1 if lower is, and 0 if nothing says."""
    from_sums: bool = False
    """Whether sums over windows give it exactly."""

    def resolution(self, digests: Iterable[Digest]) -> int:
        """The steps that the traces cannot tell apart for this metric. 1 means that it is exact."""
        return max((each.resolution for each in digests if not self._is_exact(each)), default=1)

    def _is_exact(self, digest: Digest) -> bool:
        of_signal = self.name not in ("undiscounted_reward", "cumulative_reward") and self.better
        if of_signal and digest.signal == "return":
            return True  # Both levels of trace keep every episode.
        return self.from_sums and not digest.starts_inside_a_row


METRICS = {
    metric.name: metric
    for metric in (
        Metric("lifetime_reward", "Lifetime reward", +1, from_sums=True),
        Metric("regret", "Regret", -1),
        Metric("per_configuration_reward", "Per-config. reward", +1, from_sums=True),
        Metric("adaptation_speed", "Adaptation", -1),
        Metric("recovery_time", "Recovery", -1),
        Metric("forgetting", "Forgetting", -1, from_sums=True),
        Metric("stability", "Stability", -1, from_sums=True),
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

FROZEN_METRICS = {
    metric.name: metric
    for metric in (
        Metric("final_performance", "Final performance", +1),
        Metric("forgetting", "Forgetting", -1),
        Metric("zero_shot_transfer", "Zero-shot transfer", +1),
        Metric("forward_transfer", "Forward transfer", +1),
    )
}


def metric_named(name: str) -> Metric:
    """A metric of `METRICS`, or the mean of a traced key, which is named `info.KEY`."""
    return METRICS.get(name) or Metric(name, name.removeprefix("info."), 0, from_sums=True)
