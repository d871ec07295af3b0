"""The ten axes that the operations environments read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import jax.numpy as jnp

from sealegs.arrays import Array
from sealegs.config.parsing.source import SettingErrors
from sealegs.envs.axes.kinds import Axis, Number, Weights
from sealegs.envs.compiled import Params
from sealegs.envs.operations.chance import as_chance
from sealegs.errors import SettingError, suggest


class FailureType(NamedTuple):
    severity: int
    """In percent."""
    guard: str
    """The only one of `GUARDS` that stops it."""
    weight: float
    """Its share of incidents when no regime says otherwise."""


GUARDS = ("validation", "reconciliation", "failover")
FAILURE_TYPES = {
    "permission_denied": FailureType(100, "failover", 0.0),
    "dependency_failure": FailureType(100, "failover", 0.1),
    "data_corruption": FailureType(80, "validation", 0.0),
    "missing_data": FailureType(70, "reconciliation", 0.25),
    "invalid_state": FailureType(60, "validation", 0.1),
    "rate_limit": FailureType(40, "failover", 0.1),
    "format_change": FailureType(35, "validation", 0.15),
    "partial_data": FailureType(30, "reconciliation", 0.1),
    "stale_data": FailureType(20, "reconciliation", 0.2),
    "duplicate_data": FailureType(15, "validation", 0.0),
    "timing_issue": FailureType(10, "failover", 0.0),
}
SERVICES = ("erp", "wms", "tms", "edi", "finance")
SIZES = ("short", "medium", "long")
SERVICE_LEVELS = ("standard", "express", "critical")

MAX_MULTIPLIER = 4
LOOSEST_DEADLINES = 0.5

AXES: Mapping[str, Axis] = {
    "ticket_arrival_rate": Number(
        0.2, low=0, high=1, description="The chance of a new incident at each step."
    ),
    "chaos_type_distribution": Weights(
        {name: kind.weight for name, kind in FAILURE_TYPES.items()},
        description="The failure types of new incidents.",
    ),
    "priority_distribution": Weights(
        {"low": 0.4, "medium": 0.4, "high": 0.15, "critical": 0.05},
        description="The priorities of new incidents.",
    ),
    "affected_service_distribution": Weights(
        dict.fromkeys(SERVICES, 0.2), description="The services that new incidents hit."
    ),
    "capacity_multiplier": Number(
        1.0, low=0, high=MAX_MULTIPLIER, description="Scales how fast work is processed."
    ),
    "demand_surge_multiplier": Number(
        1.0, low=0, high=MAX_MULTIPLIER, description="Scales how much work arrives."
    ),
    "deadline_tightness_multiplier": Number(
        1.0,
        low=LOOSEST_DEADLINES,
        high=MAX_MULTIPLIER,
        description="Divides the time that new work is allowed: above 1 is tighter.",
    ),
    "workforce_capacity": Number(
        1.0, low=0, high=2, description="The share of the nominal workforce that is present."
    ),
    "job_duration_distribution": Weights(
        dict(zip(SIZES, (0.15, 0.7, 0.15), strict=True)), description="The sizes of new work."
    ),
    "service_level_distribution": Weights(
        dict(zip(SERVICE_LEVELS, (0.5, 0.3, 0.2), strict=True)),
        description="The service levels of new work.",
    ),
}


class Conditions(NamedTuple):
    """The axes at one step, in the order of `AXES`: chances, and multipliers in percent."""

    incident_chance: Array
    failure_types: Array
    priorities: Array
    services: Array
    capacity: Array
    demand: Array
    tightness: Array
    workforce: Array
    sizes: Array
    service_levels: Array

    @classmethod
    def from_params(cls, params: Params) -> "Conditions":
        return cls(*(_as_whole_numbers(name, params[name]) for name in AXES))

    @property
    def pace(self) -> Array:
        """How fast work goes while every service is healthy, in percent."""
        return self.capacity * self.workforce // 100

    def allowed_steps(self, nominal: Array) -> Array:
        """The time until a deadline that would be `nominal` steps away at tightness 1."""
        return jnp.maximum(nominal * 100 // self.tightness, 1)


def _as_whole_numbers(name: str, value: Array) -> Array:
    if name.endswith(("_rate", "_distribution")):
        return as_chance(value)
    return jnp.round(value * 100).astype(jnp.int32)


def axes_starting_at(values: Mapping[str, Any]) -> dict[str, Axis]:
    """`AXES`, with `values` in place of the starting values that it names."""
    axes, problems = dict(AXES), []
    for name, value in values.items():
        if name not in AXES:
            hint = suggest(name, ["schedule", *AXES])
            problems.append(SettingError((name,), f"unknown argument. {hint}"))
        elif problem := AXES[name].problem(value):
            problems.append(SettingError((name,), problem))
        else:
            if isinstance(AXES[name], Weights):
                value = dict.fromkeys(AXES[name].default, 0) | dict(value)
            axes[name] = replace(AXES[name], default=value)
    if problems:
        raise SettingErrors(problems)
    return axes
