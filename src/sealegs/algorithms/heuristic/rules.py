"""Each rule as a score for every action. The policy takes the best one that is allowed.

Scores lie in bands, one for each kind of action, and a rule orders the work inside its band.
"""

from collections.abc import Mapping
from typing import get_args

import numpy as np

from sealegs.algorithms.heuristic.settings import HeuristicSettings, Rule
from sealegs.arrays import Array, Namespace
from sealegs.envs.operations.conditions import GUARDS, SERVICE_LEVELS, SIZES
from sealegs.envs.operations.fields import Fields
from sealegs.envs.operations.inbound import HANDLINGS, Inbound
from sealegs.envs.operations.incidents import OVERDUE_STEPS
from sealegs.envs.operations.outbound import STAGES, Outbound

_NEVER, _WAIT, _SPARE_GUARD, _SPARE_REPAIR, _WORK, _GUARD, _URGENT_REPAIR = range(0, 70_000, 10_000)
_FIRST = 100
"""Outweighs any queue, and stays inside a band."""

_STEADY_QUEUE = 6
"""A stage of Outbound clears about this many orders in a step without help."""
_NEARLY_OVERDUE_STEPS = OVERDUE_STEPS - 2


RuleParams = Mapping[str, Array]


def rule_params(settings: HeuristicSettings) -> RuleParams:
    """The settings as arrays, so that one compiled program serves them all."""
    return {
        **{rule: np.array(rule == settings.rule) for rule in get_args(Rule)},
        "repair_above": np.array(100 * settings.repair_above, np.float32),
        "rotates": np.array(settings.guard == "rotate"),
        "guard": np.array(GUARDS) == settings.guard,
        "guard_below": np.array(100 * settings.guard_below, np.float32),
        "expedite_above": np.array(settings.expedite_above, np.float32),
        "avoid_changeovers": np.array(settings.avoid_changeovers),
        "pick_for": np.array(SIZES) == settings.pick_for,
    }


def outbound_scores(xp: Namespace, params: RuleParams, observation: Array) -> Array:
    fields = Outbound.fields
    queues, guards = fields.read(observation, "queues"), fields.read(observation, "guards")
    # The orders that are due soon are those nearest the door.
    further_on = queues @ np.tri(len(STAGES), k=-1, dtype=np.float32)
    holds_due = further_on < fields.read(observation, "due_soon")
    order = queues + _FIRST * (params["earliest_deadline"] & holds_due)
    order = xp.where(params["shortest_job"], np.arange(len(STAGES)), order)
    helping = xp.where(queues > _STEADY_QUEUE, _WORK + order, _NEVER)
    picking = xp.where(params["pick_for"], helping[..., :1], _NEVER)

    is_low = guards.sum(-1, keepdims=True) < params["guard_below"]
    guarding = _chosen_guard(xp, params, guards) * xp.where(is_low, _GUARD, _SPARE_GUARD)
    repair_above = xp.where(params["severity_first"], 0, params["repair_above"])
    repairing = _repairs(xp, repair_above, fields, observation)
    return _after_waiting(xp, params, [picking, helping[..., 1:], repairing, guarding])


def inbound_scores(xp: Namespace, params: RuleParams, observation: Array) -> Array:
    fields = Inbound.fields
    waiting = fields.read(observation, "waiting")
    steps_left = fields.read(observation, "head_steps_left")
    order = xp.where(params["earliest_deadline"], -steps_left, waiting)
    order = xp.where(params["shortest_job"], -fields.read(observation, "head_pallets"), order)
    order = xp.where(params["severity_first"], np.arange(len(SERVICE_LEVELS)), order)
    order += _FIRST * (params["avoid_changeovers"] & (fields.read(observation, "ready_docks") > 0))
    has_time = waiting.sum(-1, keepdims=True) <= params["expedite_above"]
    guarded = _chosen_guard(xp, params, fields.read(observation, "guards")) & has_time
    handling = xp.concatenate([guarded, ~guarded.any(-1, keepdims=True)], -1)
    docking = xp.where(handling[..., None, :], _WORK + order[..., None], _NEVER)
    docking = docking.reshape(*order.shape[:-1], len(SERVICE_LEVELS) * len(HANDLINGS))

    deferring = xp.where(steps_left == 1, _WORK - _FIRST, _NEVER)
    repairing = _repairs(xp, params["repair_above"], fields, observation).max(-1, keepdims=True)
    return _after_waiting(xp, params, [docking, deferring, repairing])


SCORES = {"outbound": outbound_scores, "inbound": inbound_scores}


def _after_waiting(xp: Namespace, params: RuleParams, groups: list[Array]) -> Array:
    """The score of waiting, which is the first action, and then those of `groups`."""
    scores = xp.where(params["idle"], _NEVER, xp.concatenate(groups, -1))
    return xp.concatenate([xp.full((*scores.shape[:-1], 1), _WAIT), scores], -1)


def _repairs(xp: Namespace, urgent_above: Array, fields: Fields, observation: Array) -> Array:
    load = fields.read(observation, "service_load")
    is_old = fields.read(observation, "oldest_ticket_age") >= _NEARLY_OVERDUE_STEPS
    return load + xp.where((load > urgent_above) | is_old, _URGENT_REPAIR, _SPARE_REPAIR)


def _chosen_guard(xp: Namespace, params: RuleParams, guards: Array) -> Array:
    """Flags for the guard to keep up, of which at most one is set."""
    weakest = guards.argmin(-1)[..., None] == np.arange(len(GUARDS))
    return xp.where(params["rotates"], weakest, params["guard"])
