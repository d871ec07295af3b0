"""Incidents: they slow a service until they are worked off, and spread when they are left."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array
from sealegs.envs.operations import slots
from sealegs.envs.operations.chance import CERTAIN, percentile, pick
from sealegs.envs.operations.conditions import FAILURE_TYPES, GUARDS, SERVICES, Conditions

MAX_TICKETS = 12
OVERDUE_STEPS = 12
ROLLS = 6

_SEVERITY = np.array([kind.severity for kind in FAILURE_TYPES.values()])
_GUARD = np.array([GUARDS.index(kind.guard) for kind in FAILURE_TYPES.values()])

# By priority: low, medium, high, critical.
_WEIGHT = np.array([25, 50, 75, 100])
_IMPACT = np.array([50, 75, 100, 150])
_EFFORT = np.array([40, 60, 80, 140])
"""The work that closes a ticket. A full workforce does 100 in a step."""

_CASCADE_PRIORITY = np.array([False, False, True, False])
_CASCADE_SEVERITY = FAILURE_TYPES["dependency_failure"].severity
_CASCADE_CHANCE_PER_LOAD = CERTAIN * 6 // 10_000
"""An overdue load of 100 spreads once in about 17 steps."""
_MAX_CASCADE_CHANCE = CERTAIN * 3 // 10


class Tickets(NamedTuple):
    """The open incidents, as a table. A row with no effort left is free."""

    effort: Array
    service: Array
    weight: Array
    """Its priority, in percent of critical."""
    load: Array
    """Severity times the impact of its priority: how much it slows its service."""
    age: Array
    """Counts up to `OVERDUE_STEPS`."""

    @classmethod
    def none(cls) -> "Tickets":
        return cls(*jnp.zeros((len(cls._fields), MAX_TICKETS), jnp.int32))

    @property
    def open(self) -> Array:
        return self.effort > 0

    @property
    def overdue(self) -> Array:
        return self.open & (self.age == OVERDUE_STEPS)

    @property
    def by_service(self) -> Array:
        """`[services, rows]` flags for the open tickets of each service."""
        return self.open & (self.service == np.arange(len(SERVICES))[:, None])

    @property
    def service_load(self) -> Array:
        return slots.read(self.load, self.by_service)


class Report(NamedTuple):
    """What happened to incidents in one step. Severity and priority are in percent."""

    arrived: Array
    blocked: Array
    cascaded: Array
    resolved: Array
    lost: Array
    severity: Array
    priority_resolved: Array


def health(load: Array) -> Array:
    """The speed, in percent, of something that bears this load."""
    return 100 * 250 // (250 + load)


def guard_against(failure_type: Array) -> Array:
    """The position in `GUARDS` of the guard that stops the flagged failure type."""
    return slots.read(_GUARD, failure_type)


def advance(
    tickets: Tickets, repairing: Array, guards: Array, conditions: Conditions, rolls: Array
) -> tuple[Tickets, Report]:
    """One step. `repairing` flags the services worked on, and `guards` are in percent."""
    arrival_roll, type_roll, priority_roll, service_roll, guard_roll, cascade_roll = rolls

    worked_on = (tickets.by_service & repairing[:, None]).any(0)
    effort = jnp.maximum(tickets.effort - worked_on * conditions.workforce, 0)
    resolved = tickets.open & (effort == 0)
    priority_resolved = slots.read(tickets.weight, resolved)
    tickets = tickets._replace(effort=effort, age=jnp.minimum(tickets.age + 1, OVERDUE_STEPS))

    neglect = slots.read(tickets.load, tickets.overdue)
    cascaded = cascade_roll < jnp.minimum(neglect * _CASCADE_CHANCE_PER_LOAD, _MAX_CASCADE_CHANCE)
    source = slots.read(tickets.service, slots.least(-tickets.load, tickets.overdue))
    follower = _ticket((source + 1) % len(SERVICES), _CASCADE_SEVERITY, _CASCADE_PRIORITY)

    arrived = arrival_roll < conditions.incident_chance
    failure_type = pick(type_roll, conditions.failure_types)
    guard = slots.read(guards, np.arange(len(GUARDS)) == guard_against(failure_type))
    blocked = arrived & (percentile(guard_roll) < guard)
    raised = arrived & ~blocked
    severity = slots.read(_SEVERITY, failure_type)
    service = slots.read(np.arange(len(SERVICES)), pick(service_roll, conditions.services))
    newcomer = _ticket(service, severity, pick(priority_roll, conditions.priorities))

    tickets, newcomer_lost = slots.put(tickets, ~tickets.open, newcomer, raised)
    tickets, follower_lost = slots.put(tickets, ~tickets.open, follower, cascaded)
    return tickets, Report(
        arrived=arrived,
        blocked=blocked,
        cascaded=cascaded,
        resolved=resolved.sum(),
        lost=newcomer_lost.astype(jnp.int32) + follower_lost,
        severity=raised * severity + cascaded * _CASCADE_SEVERITY,
        priority_resolved=priority_resolved,
    )


def _ticket(service: Array, severity: Array | int, priority: Array) -> Tickets:
    return Tickets(
        effort=slots.read(_EFFORT, priority),
        service=service,
        weight=slots.read(_WEIGHT, priority),
        load=severity * slots.read(_IMPACT, priority) // 100,
        age=jnp.int32(0),
    )
