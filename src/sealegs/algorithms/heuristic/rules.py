"""Each rule as a score for every action. The policy takes the best one that is allowed.

Scores lie in bands, one for each kind of action, and a rule orders the work inside its band.
"""

import numpy as np

from sealegs.algorithms.heuristic.settings import HeuristicSettings
from sealegs.arrays import Array, Namespace
from sealegs.envs.operations.conditions import GUARDS, SIZES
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


def outbound_scores(xp: Namespace, settings: HeuristicSettings, observation: Array) -> Array:
    fields = Outbound.fields
    queues, guards = fields.read(observation, "queues"), fields.read(observation, "guards")
    if settings.rule == "earliest_deadline":
        # The orders that are due soon are those nearest the door: help a stage that holds some.
        ahead = queues[..., ::-1].cumsum(-1)[..., ::-1] - queues
        order = queues + _FIRST * (ahead < fields.read(observation, "due_soon"))
    elif settings.rule == "shortest_job":
        order = _FIRST * np.arange(len(STAGES))
    else:
        order = queues
    helping = xp.where(queues > _STEADY_QUEUE, _WORK + order, _NEVER)
    picking = xp.where(np.array(SIZES) == settings.pick_for, helping[..., :1], _NEVER)

    is_low = guards.sum(-1, keepdims=True) < round(100 * settings.guard_below)
    guarding = _chosen_guard(xp, settings, guards) * xp.where(is_low, _GUARD, _SPARE_GUARD)
    repairing = _repairs(xp, settings, fields, observation)
    waiting = xp.full(is_low.shape, _WAIT)
    return xp.concatenate([waiting, picking, helping[..., 1:], repairing, guarding], -1)


def inbound_scores(xp: Namespace, settings: HeuristicSettings, observation: Array) -> Array:
    fields = Inbound.fields
    steps_left = fields.read(observation, "head_steps_left")
    if settings.rule == "earliest_deadline":
        order = -steps_left
    elif settings.rule == "shortest_job":
        order = xp.zeros_like(steps_left) - np.arange(len(SIZES))
    else:
        order = fields.read(observation, "waiting")
    guarded = _chosen_guard(xp, settings, fields.read(observation, "guards"))
    handling = xp.concatenate([guarded, ~guarded.any(-1, keepdims=True)], -1)
    docking = xp.where(handling[..., None, :], _WORK + order[..., None], _NEVER)
    docking = docking.reshape(*order.shape[:-1], len(SIZES) * len(HANDLINGS))

    deferring = xp.where(steps_left == 1, _WORK - _FIRST, _NEVER)
    repairing = _repairs(xp, settings, fields, observation).max(-1, keepdims=True)
    return xp.concatenate([xp.full(repairing.shape, _WAIT), docking, deferring, repairing], -1)


def _repairs(
    xp: Namespace, settings: HeuristicSettings, fields: Fields, observation: Array
) -> Array:
    load = fields.read(observation, "service_load")
    limit = 0 if settings.rule == "severity_first" else round(100 * settings.repair_above)
    is_old = fields.read(observation, "oldest_ticket_age") >= _NEARLY_OVERDUE_STEPS
    return load + xp.where((load > limit) | is_old, _URGENT_REPAIR, _SPARE_REPAIR)


def _chosen_guard(xp: Namespace, settings: HeuristicSettings, guards: Array) -> Array:
    """Flags for the guard to keep up, of which at most one is set."""
    if settings.guard == "rotate":
        return guards.argmin(-1)[..., None] == np.arange(len(GUARDS))
    return xp.broadcast_to(np.array(GUARDS) == settings.guard, guards.shape)
