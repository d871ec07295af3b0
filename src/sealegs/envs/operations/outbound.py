"""Outbound: orders flow through pick, pack and ship, and one spare crew has to be everywhere."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array
from sealegs.envs.operations import incidents, slots
from sealegs.envs.operations.chance import percentile, pick, whole
from sealegs.envs.operations.conditions import (
    GUARDS,
    LOOSEST_DEADLINES,
    SERVICES,
    SIZES,
    Conditions,
)
from sealegs.envs.operations.fields import Field, Fields
from sealegs.envs.operations.world import (
    SHARED_FIELDS,
    WAIT,
    OperationsWorld,
    Shift,
    Standing,
    State,
)

STAGES = ("pick", "pack", "ship")

# By stage. Speeds are in hundredths of an order a step.
_ROOM = np.array([40, 20, 20])
_CORE_SPEED = np.array([300, 550, 550])
_CREW_SPEED = np.array([700, 300, 200])
_RELIES_ON = np.array(
    [[name in needed for name in SERVICES] for needed in [("erp", "wms"), ("wms",), ("tms", "edi")]]
)

_MEAN_ORDERS = 5
_PICK_SPEED_PERCENT = np.array([110, 100, 80])
"""By size."""
_WRONG_KIT_PERCENT = 10
"""What is left of the crew's picking speed when it is kitted out for another size."""
_ALLOWED_STEPS = np.array([14, 9, 6])
"""By service level."""
_HORIZON = int(_ALLOWED_STEPS.max() / LOOSEST_DEADLINES) + 1
_SOON_STEPS = 3

_MAX_GUARD = 95
_GUARD_KEPT_PERCENT = 96
_GUARD_MOVED_PERCENT = 50

_PRICE = 14
_CREW_COST = 4
_ORDERS_HELD_PER_COST = 4
_LATE_COST = 4
_LOST_COST = 10


class Line(NamedTuple):
    queues: Array
    """The orders waiting at each stage."""
    due_within: Array
    """Element `n` counts the orders with at most `n` steps left, so element 0 counts the late."""
    guards: Array
    arrived: Array
    """In the last step."""


class Outbound(OperationsWorld[Line]):
    """Resource allocation. An action sends the spare crew somewhere for one step."""

    action_names = (
        "wait",
        *(f"pick_{size}" for size in SIZES),
        *STAGES[1:],
        *(f"repair_{service}" for service in SERVICES),
        *(f"guard_{guard}" for guard in GUARDS),
    )
    fields = Fields(
        queues=Field(len(STAGES), int(_ROOM.max())),
        due_soon=Field(1, int(_ROOM.max())),
        late=Field(1, int(_ROOM.max())),
        arrived=Field(1, 4 * _MEAN_ORDERS),
        **SHARED_FIELDS,
    )
    floor_rolls = 4 + len(STAGES)

    def empty_floor(self) -> Line:
        shapes = (len(STAGES), _HORIZON, len(GUARDS), ())
        return Line(*(jnp.zeros(shape, jnp.int32) for shape in shapes))

    def action_mask(self, state: State) -> Array:
        needs_repair = state.tickets.by_service.any(-1)
        has_work = state.floor.queues > 0
        can_pick = jnp.repeat(has_work[:1], len(SIZES))
        always = np.ones(len(GUARDS), bool)
        return jnp.concatenate([always[:1], can_pick, has_work[1:], needs_repair, always])

    def work(
        self, floor: Line, action: Array, load: Array, conditions: Conditions, rolls: Array
    ) -> tuple[Line, Shift]:
        volume_roll, rounding_roll, size_roll, level_roll = rolls[:4]
        chosen = jnp.arange(1, len(self.action_names)) == action
        groups = np.cumsum([len(SIZES), len(STAGES) - 1, len(SERVICES)])
        kit, helping, repairing, guarding = jnp.split(chosen, groups)

        speed = _stage_speeds(kit, helping, pick(size_roll, conditions.sizes), load, conditions)
        can_pick, can_pack, can_ship = jnp.minimum(whole(rolls[4:], speed), floor.queues)

        # Downstream first: a stage can fill only the room that the next one has left.
        to_pick, to_pack, to_ship = floor.queues
        shipped = can_ship
        packed = jnp.minimum(can_pack, _ROOM[2] - to_ship + shipped)
        picked = jnp.minimum(can_pick, _ROOM[1] - to_pack + packed)
        volume = _MEAN_ORDERS * conditions.demand * (2 * percentile(volume_roll) + 1) // 100
        arrived = whole(rounding_roll, volume)
        accepted = jnp.minimum(arrived, _ROOM[0] - to_pick + picked)
        queues = floor.queues + jnp.stack([accepted - picked, picked - packed, packed - shipped])

        # Orders are alike, so whatever ships goes to the customers who are due first.
        due = jnp.maximum(floor.due_within - shipped, 0)
        newly_late = due[1] - due[0]
        level = pick(level_roll, conditions.service_levels)
        allowed = conditions.allowed_steps(slots.read(_ALLOWED_STEPS, level))
        due = jnp.concatenate([due[1:], due[-1:]]) + accepted * (jnp.arange(_HORIZON) >= allowed)

        lost = arrived - accepted
        guards = _reinforce(floor.guards, guarding, conditions.workforce)
        return Line(queues, due, guards, arrived), Shift(
            arrived=arrived,
            completed=shipped,
            lost=lost,
            newly_late=newly_late,
            units=100 * shipped,
            capacity=(_CORE_SPEED[2] + _CREW_SPEED[2]) * conditions.pace // 100,
            revenue=_PRICE * shipped,
            cost=(
                _CREW_COST * (action != WAIT)
                + queues.sum() // _ORDERS_HELD_PER_COST
                + _LATE_COST * newly_late
                + _LOST_COST * lost
            ),
            repairing=repairing,
        )

    def standing(self, floor: Line) -> Standing:
        crowded = floor.queues[0] > _ROOM[0] * 3 // 4
        return Standing(floor.queues.sum(), floor.due_within[0], crowded, floor.guards)

    def view(self, floor: Line) -> dict[str, Array]:
        return {
            "queues": floor.queues,
            "due_soon": floor.due_within[_SOON_STEPS],
            "late": floor.due_within[0],
            "arrived": floor.arrived,
        }


def _stage_speeds(
    kit: Array, helping: Array, size: Array, load: Array, conditions: Conditions
) -> Array:
    """`kit` flags the size that the crew is picking for, and `helping` its later stage, if any."""
    picking = slots.read(jnp.where(size, 100, _WRONG_KIT_PERCENT), kit)
    speed = _CORE_SPEED + jnp.append(picking, 100 * helping) * _CREW_SPEED // 100
    speed = speed * conditions.pace // 100
    speed = speed * incidents.health(slots.read(load, _RELIES_ON)) // 100
    ease = slots.read(_PICK_SPEED_PERCENT, size)
    return jnp.where(np.arange(len(STAGES)) == 0, speed * ease // 100, speed)


def _reinforce(guards: Array, guarding: Array, workforce: Array) -> Array:
    """Guards fade, and share one watch: the crew strengthens one by drawing on the others."""
    guards = guards * _GUARD_KEPT_PERCENT // 100
    moved = guarding.any() * _GUARD_MOVED_PERCENT * workforce // 100
    return (guards * (100 - moved) + guarding * _MAX_GUARD * moved) // 100
