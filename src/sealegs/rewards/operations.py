"""The seven components that score an operation: its failures, costs, output and promises.

Each signal's key is a setting, so a simulator that already publishes the quantity under another
name needs no change.
"""

from sealegs.arrays import Array, Namespace
from sealegs.config.settings import Label, Positive, Settings
from sealegs.rewards.component import Component, RewardStep


def _ratio(xp: Namespace, part: Array, whole: Array, *, if_nothing: float) -> Array:
    """`part / whole`. A NaN in either stays a NaN, so that a broken signal is noticed."""
    nothing = whole <= 0
    return xp.where(nothing, if_nothing + 0 * part, part / xp.where(nothing, 1, whole))


class FailureSettings(Settings):
    """Minus the summed severity of the incidents raised in this step."""

    key: Label = "incident_severity"
    """The `info` key of that sum."""


class Failure(Component):
    weight, clip = 0.5, (None, 0.0)

    def __init__(self, settings: FailureSettings) -> None:
        self.key = settings.key
        self.signals = {self.key: "the summed severity of the incidents raised in this step"}

    def value(self, xp: Namespace, step: RewardStep) -> Array:
        return 0.0 - step.info[self.key]


class LedgerSettings(Settings):
    """1 - actual cost / planned cost, or 0 when nothing is planned."""

    actual_key: Label = "actual_cost"
    """The `info` key of what this step cost."""
    planned_key: Label = "planned_cost"
    """The `info` key of what it was meant to cost."""


class Ledger(Component):
    weight, clip = 0.25, (-1.0, 1.0)

    def __init__(self, settings: LedgerSettings) -> None:
        self.actual, self.planned = settings.actual_key, settings.planned_key
        self.signals = {
            self.actual: "what this step cost",
            self.planned: "what this step was planned to cost",
        }

    def value(self, xp: Namespace, step: RewardStep) -> Array:
        return 1 - _ratio(xp, step.info[self.actual], step.info[self.planned], if_nothing=1.0)


class ThroughputSettings(Settings):
    """Units finished over capacity, or 0 when there is no capacity."""

    units_key: Label = "units_processed"
    """The `info` key of the units finished in this step."""
    capacity_key: Label = "capacity"
    """The `info` key of the units that could have been."""


class Throughput(Component):
    weight, clip = 0.25, (0.0, 1.0)

    def __init__(self, settings: ThroughputSettings) -> None:
        self.units, self.capacity = settings.units_key, settings.capacity_key
        self.signals = {
            self.units: "the units of work finished in this step",
            self.capacity: "the units that could have been finished in this step",
        }

    def value(self, xp: Namespace, step: RewardStep) -> Array:
        return _ratio(xp, step.info[self.units], step.info[self.capacity], if_nothing=0.0)


class VerificationProgressSettings(Settings):
    """The rise in the share of verifier checks that pass. A fall counts as 0."""

    key: Label = "checks_passed"
    """The `info` key of that share, from 0 to 1."""


class VerificationProgress(Component):
    clip = (0.0, 1.0)

    def __init__(self, settings: VerificationProgressSettings) -> None:
        self.key = settings.key
        self.signals = {self.key: "the share of verifier checks that pass, from 0 to 1"}

    def value(self, xp: Namespace, step: RewardStep) -> Array:
        return xp.maximum(step.info[self.key] - step.previous[self.key], 0.0)


class CapitalSettings(Settings):
    """The change in net balance, scaled."""

    # The change is the signal, not the balance: a lifetime's balance outgrows a float's digits.
    key: Label = "net_balance_change"
    """The `info` key of this step's change in cash plus receivables less payables."""
    scale: Positive = 100.0
    """The change that is worth 1."""


class Capital(Component):
    weight, clip = 0.1, (-1.0, 1.0)

    def __init__(self, settings: CapitalSettings) -> None:
        self.key, self.scale = settings.key, settings.scale
        self.signals = {self.key: "this step's change in cash plus receivables less payables"}

    def value(self, xp: Namespace, step: RewardStep) -> Array:
        return step.info[self.key] / self.scale


class ResolutionSettings(Settings):
    """The incidents resolved in this step, each weighted by its priority."""

    key: Label = "priority_resolved"
    """The `info` key of that weighted count."""


class Resolution(Component):
    weight, clip = 0.1, (0.0, 1.0)

    def __init__(self, settings: ResolutionSettings) -> None:
        self.key = settings.key
        self.signals = {self.key: "the priority-weighted count of incidents resolved in this step"}

    def value(self, xp: Namespace, step: RewardStep) -> Array:
        return step.info[self.key]


class DeadlineSettings(Settings):
    """Minus the work that became late in this step."""

    key: Label = "newly_late"
    """The `info` key of that work."""


class Deadline(Component):
    weight, clip = 0.1, (None, 0.0)

    def __init__(self, settings: DeadlineSettings) -> None:
        self.key = settings.key
        self.signals = {self.key: "the work that became late in this step"}

    def value(self, xp: Namespace, step: RewardStep) -> Array:
        return 0.0 - step.info[self.key]
