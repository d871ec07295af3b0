"""Inbound: deliveries with sizes, deadlines and service levels queue in a yard for three docks."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array
from sealegs.envs.operations import incidents, slots
from sealegs.envs.operations.chance import CERTAIN, pick
from sealegs.envs.operations.conditions import GUARDS, SERVICE_LEVELS, SERVICES, Conditions
from sealegs.envs.operations.fields import Field, Fields
from sealegs.envs.operations.world import SHARED_FIELDS, OperationsWorld, Shift, Standing, State

DOCKS = 3
YARD_SPACES = 10
HANDLINGS = (*GUARDS, "expedited")
"""How a dock can receive a delivery: set up for one guard, or rushed through at a price."""
_EXPEDITED = HANDLINGS.index("expedited")

_GATES = 2
_ARRIVAL_CHANCE = CERTAIN * 26 // 100
"""At each gate."""

_PALLETS = np.array([6, 10, 16])
"""By size."""

# By service level.
_ALLOWED_STEPS = np.array([16, 8, 4])
_LATE_COST = np.array([30, 60, 120])
_LEVELS = np.arange(len(SERVICE_LEVELS))

# In hundredths of a pallet a step.
_FULL_SPEED = 420
"""Under the guard that suits the delivery's snag."""
_SNAGGED_SPEED = 160
_EXPEDITED_SPEED = 700

_RELIANCE_PERCENT = np.array([60, 100, 40, 60, 0])
"""How much of each service's load slows the docks."""
_SPEED_WHILE_REPAIRING_PERCENT = 60
_GUARD_PER_DOCK = 30
_DEFERRAL_STEPS = 12
_DEFERRAL_NOTICE_STEPS = 2
"""A delivery can be deferred only when it has at most this long left."""

_PRICE = 15
_WAITING_COST = 1
_DETENTION_COST = 1
_CHANGEOVER_COST = 30
_EXPEDITE_COST = 50
_DEFERRAL_COST = 25
_LOST_COST = 40


class Yard(NamedTuple):
    """The waiting deliveries, as a table. A row without pallets is free."""

    pallets: Array
    level: Array
    steps_left: Array
    """Until it should be at a dock. At 0 it is late."""
    deferred: Array

    @property
    def waiting(self) -> Array:
        return self.pallets > 0

    @property
    def late(self) -> Array:
        return self.waiting & (self.steps_left == 0)

    @property
    def lanes(self) -> Array:
        """`[service levels, rows]` flags for the deliveries of each level."""
        return self.waiting & (self.level == _LEVELS[:, None])

    @property
    def heads(self) -> Array:
        """`lanes`, with only the most urgent delivery of each."""
        return slots.least(self.steps_left, self.lanes)


class Docks(NamedTuple):
    """A table. A row with no work left is free, and stays set up for its last lane and guard."""

    work: Array
    """In hundredths of a pallet."""
    pallets: Array
    guard: Array
    """A position in `GUARDS`, or past its end for none."""
    speed: Array
    level: Array

    @property
    def free(self) -> Array:
        return self.work == 0

    @property
    def ready(self) -> Array:
        """`[service levels, rows]` flags for the docks that can take a lane with no changeover."""
        return self.free & (self.level == _LEVELS[:, None])


class Site(NamedTuple):
    yard: Yard
    docks: Docks
    arrived: Array
    """In the last step."""


class Inbound(OperationsWorld[Site]):
    """Scheduling. An action docks or defers the most urgent delivery of a lane, or repairs."""

    action_names = (
        "wait",
        *(f"dock_{level}_{handling}" for level in SERVICE_LEVELS for handling in HANDLINGS),
        *(f"defer_{level}" for level in SERVICE_LEVELS),
        "repair",
    )
    fields = Fields(
        waiting=Field(len(_LEVELS), YARD_SPACES),
        head_steps_left=Field(len(_LEVELS), 2 * int(_ALLOWED_STEPS.max())),
        head_pallets=Field(len(_LEVELS), int(_PALLETS.max())),
        late=Field(1, YARD_SPACES),
        free_docks=Field(1, DOCKS),
        ready_docks=Field(len(_LEVELS), DOCKS),
        pallets_at_docks=Field(1, DOCKS * int(_PALLETS.max())),
        arrived=Field(1, _GATES),
        **SHARED_FIELDS,
    )
    floor_rolls = 1 + 3 * _GATES

    def empty_floor(self) -> Site:
        spaces, doors = jnp.zeros(YARD_SPACES, jnp.int32), jnp.zeros(DOCKS, jnp.int32)
        yard = Yard(spaces, spaces, spaces, deferred=spaces > 0)
        docks = Docks(doors, doors, guard=doors + len(GUARDS), speed=doors, level=doors)
        return Site(yard, docks, jnp.zeros((), jnp.int32))

    def action_mask(self, state: State) -> Array:
        yard, docks, _ = state.floor
        can_dock = yard.lanes.any(-1) & docks.free.any()
        is_pressing = ~yard.late & (yard.steps_left <= _DEFERRAL_NOTICE_STEPS)
        can_defer = (yard.heads & is_pressing & ~yard.deferred).any(-1)
        can_repair = state.tickets.open.any(keepdims=True)
        can_handle = jnp.repeat(can_dock, len(HANDLINGS))
        return jnp.concatenate([np.ones(1, bool), can_handle, can_defer, can_repair])

    def work(
        self, floor: Site, action: Array, load: Array, conditions: Conditions, rolls: Array
    ) -> tuple[Site, Shift]:
        yard, docks, _ = floor
        chosen = jnp.arange(1, len(self.action_names)) == action
        docking = chosen[: -len(_LEVELS) - 1].reshape(len(_LEVELS), len(HANDLINGS))
        deferring, repairing = chosen[-len(_LEVELS) - 1 : -1], chosen[-1]

        docked = jnp.any(yard.heads & docking.any(-1, keepdims=True), 0)
        deferred = (yard.heads & deferring[:, None]).any(0)
        snag = incidents.guard_against(pick(rolls[0], conditions.failure_types))
        docks, changing_over = _dock(docks, docking, slots.read(yard.pallets, docked), snag)

        speeds = jnp.where(changing_over, 0, _dock_speeds(docks, repairing, load, conditions))
        unloaded = jnp.minimum(speeds, docks.work)
        finished = ~docks.free & (unloaded == docks.work)
        docks = docks._replace(work=docks.work - unloaded)

        steps_left = yard.steps_left + deferred * _DEFERRAL_STEPS
        yard = Yard(
            pallets=jnp.where(docked, 0, yard.pallets),
            level=yard.level,
            steps_left=jnp.maximum(steps_left - 1, 0),
            deferred=yard.deferred | deferred,
        )
        newly_late = yard.waiting & (steps_left == 1)
        late_cost = (_LATE_COST * (yard.lanes & newly_late).sum(-1)).sum()
        yard, arrived, lost = _admit(yard, conditions, rolls[1:])

        return Site(yard, docks, arrived), Shift(
            arrived=arrived,
            completed=finished.sum(),
            lost=lost,
            newly_late=newly_late.sum(),
            units=unloaded.sum(),
            capacity=DOCKS * (_FULL_SPEED * conditions.pace // 100),
            revenue=_PRICE * slots.read(docks.pallets, finished),
            cost=(
                _WAITING_COST * yard.waiting.sum()
                + _DETENTION_COST * yard.late.sum()
                + late_cost
                + _CHANGEOVER_COST * changing_over.any()
                + _EXPEDITE_COST * docking[:, _EXPEDITED].any()
                + _DEFERRAL_COST * deferring.any()
                + _LOST_COST * lost
            ),
            repairing=slots.least(-load, jnp.full(len(SERVICES), repairing)),
        )

    def standing(self, floor: Site) -> Standing:
        yard, docks, _ = floor
        waiting = yard.waiting.sum()
        return Standing(
            backlog=waiting + (~docks.free).sum(),
            late=yard.late.sum(),
            crowded=waiting > YARD_SPACES * 3 // 4,
            guards=_GUARD_PER_DOCK * (docks.guard == np.arange(len(GUARDS))[:, None]).sum(-1),
        )

    def view(self, floor: Site) -> dict[str, Array]:
        yard, docks, arrived = floor
        return {
            "waiting": yard.lanes.sum(-1),
            "head_steps_left": slots.read(yard.steps_left, yard.heads),
            "head_pallets": slots.read(yard.pallets, yard.heads),
            "late": yard.late.sum(),
            "free_docks": docks.free.sum(),
            "ready_docks": docks.ready.sum(-1),
            "pallets_at_docks": (docks.work.sum() + 99) // 100,
            "arrived": arrived,
        }


def _dock(docks: Docks, docking: Array, pallets: Array, snag: Array) -> tuple[Docks, Array]:
    """Start the job that `docking` flags, if any. Also flag its dock if that has to change over."""
    lane, handling = (
        jnp.any(docking, -1),
        slots.read(np.arange(len(HANDLINGS)), jnp.any(docking, 0)),
    )
    ready = jnp.any(docks.ready & lane[:, None], 0)
    dock = slots.least(~ready, docks.free) & docking.any()
    speed = jnp.where(handling == snag, _FULL_SPEED, _SNAGGED_SPEED)
    job = Docks(
        work=100 * pallets,
        pallets=pallets,
        guard=jnp.where(handling == _EXPEDITED, docks.guard, handling),
        speed=jnp.where(handling == _EXPEDITED, _EXPEDITED_SPEED, speed),
        level=slots.read(_LEVELS, lane),
    )
    return slots.write(docks, dock, job), dock & ~ready


def _dock_speeds(docks: Docks, repairing: Array, load: Array, conditions: Conditions) -> Array:
    speed = docks.speed * conditions.pace // 100
    speed = speed * incidents.health((load * _RELIANCE_PERCENT).sum() // 100) // 100
    return jnp.where(repairing, speed * _SPEED_WHILE_REPAIRING_PERCENT // 100, speed)


def _admit(yard: Yard, conditions: Conditions, rolls: Array) -> tuple[Yard, Array, Array]:
    """Let in this step's deliveries. Also count those that came, and those turned away."""
    arrived = lost = jnp.zeros((), jnp.int32)
    for arrival_roll, size_roll, level_roll in rolls.reshape(_GATES, 3):
        comes = arrival_roll < _ARRIVAL_CHANCE * conditions.demand // 100
        level = pick(level_roll, conditions.service_levels)
        delivery = Yard(
            pallets=slots.read(_PALLETS, pick(size_roll, conditions.sizes)),
            level=slots.read(_LEVELS, level),
            steps_left=conditions.allowed_steps(slots.read(_ALLOWED_STEPS, level)),
            deferred=jnp.array(False),
        )
        yard, turned_away = slots.put(yard, ~yard.waiting, delivery, comes)
        arrived, lost = arrived + comes, lost + turned_away
    return yard, arrived, lost
