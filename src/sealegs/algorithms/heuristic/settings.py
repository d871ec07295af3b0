"""The settings of the `heuristic` backend."""

from typing import Annotated, Literal

from pydantic import Field

from sealegs.config.settings import Natural, NonNegative, Settings, Share

Rule = Literal["longest_queue", "earliest_deadline", "shortest_job", "severity_first", "idle"]


class HeuristicSettings(Settings):
    """A fixed rule for `sealegs/Outbound-v0` or `sealegs/Inbound-v0`."""

    rule: Rule = "longest_queue"
    """Which work comes first."""
    repair_above: Annotated[NonNegative, Field(le=3)] = 0.5
    """Repair before anything else when a service's load is above this, or a ticket is about to be
    overdue. Lesser incidents wait for spare time."""
    guard: Literal["rotate", "none", "validation", "reconciliation", "failover"] = "rotate"
    """Which guard to keep up: the weakest each time, none, or always the same one."""
    pick_for: Literal["short", "medium", "long"] = "medium"
    """Outbound only: the size of order that the crew is kitted out to pick."""
    guard_below: Share = 0.6
    """Outbound only: reinforce a guard when the guards add up to less than this."""
    expedite_above: Natural = 2
    """Inbound only: expedite while more deliveries than this are waiting."""
    avoid_changeovers: bool = False
    """Inbound only: put the lanes that have a dock ready for them before the rule's own order."""
