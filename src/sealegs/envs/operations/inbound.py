"""Inbound: deliveries with sizes, deadlines and service levels queue in a yard for three docks."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array
from sealegs.envs.operations import incidents, slots
from sealegs.envs.operations.chance import CERTAIN, pick
from sealegs.envs.operations.conditions import GUARDS, SERVICES, SIZES, Conditions
from sealegs.envs.operations.fields import Field, Fields
from sealegs.envs.operations.world import SHARED_FIELDS, OperationsWorld, Shift, Standing, State

DOCKS = 3
YARD_SPACES = 10
HANDLINGS = (*GUARDS, "expedited")
"""How a dock can receive a delivery: slowly under one guard, or fast under none."""
_EXPEDITED = HANDLINGS.index("expedited")

_GATES = 2
_ARRIVAL_CHANCE = CERTAIN * 26 // 100
"""At each gate."""

_PALLETS = np.array([6, 10, 16])
"""By size."""

# By service level.
_ALLOWED_STEPS = np.array([18, 9, 5])
_LATE_COST = np.array([5, 40, 100])
_LEVELS = np.arange(len(_ALLOWED_STEPS))

# In hundredths of a pallet a step.
_FULL_SPEED = 320
"""Under the guard that suits the delivery's snag."""
_SNAGGED_SPEED = 140
_EXPEDITED_SPEED = 280

_RELIANCE_PERCENT = np.array([60, 100, 40, 60, 0])
"""How much of each service's load slows the docks."""
_SPEED_WHILE_REPAIRING_PERCENT = 60
_GUARD_PER_DOCK = 30
_DEFERRAL_STEPS = 12

_PRICE = 15
_WAITING_COST = 1
_DETENTION_COST = 1
_EXPEDITE_COST_PER_PALLET = 3
_DEFERRAL_COST = 20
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
        """`[sizes, rows]` flags for the deliveries of each size."""
        return self.pallets == _PALLETS[:, None]

    @property
    def heads(self) -> Array:
        """`lanes`, with only the most urgent delivery of each."""
        return slots.least(self.steps_left * len(_LEVELS) - self.level, self.lanes)


class Docks(NamedTuple):
    """A table. A row with no work left is free, and keeps the handling that it was last given."""

    work: Array
    """In hundredths of a pallet."""
    pallets: Array
    handling: Array
    speed: Array


class Site(NamedTuple):
    yard: Yard
    docks: Docks
    arrived: Array
    """In the last step."""


class Inbound(OperationsWorld[Site]):
    """Scheduling. An action docks or defers the most urgent delivery of one size, or repairs."""

    action_names = (
        "wait",
        *(f"dock_{size}_{handling}" for size in SIZES for handling in HANDLINGS),
        *(f"defer_{size}" for size in SIZES),
        "repair",
    )
    fields = Fields(
        waiting=Field(len(SIZES), YARD_SPACES),
        head_steps_left=Field(len(SIZES), 2 * int(_ALLOWED_STEPS.max())),
        head_level=Field(len(SIZES), int(_LEVELS.max())),
        late=Field(1, YARD_SPACES),
        free_docks=Field(1, DOCKS),
        pallets_at_docks=Field(1, DOCKS * int(_PALLETS.max())),
        arrived=Field(1, _GATES),
        **SHARED_FIELDS,
    )
    floor_rolls = 1 + 3 * _GATES

    def empty_floor(self) -> Site:
        spaces, docks = jnp.zeros(YARD_SPACES, jnp.int32), jnp.zeros(DOCKS, jnp.int32)
        yard = Yard(spaces, spaces, spaces, deferred=spaces > 0)
        return Site(yard, Docks(docks, docks, docks + _EXPEDITED, docks), jnp.zeros((), jnp.int32))

    def action_mask(self, state: State) -> Array:
        yard, docks, _ = state.floor
        can_dock = yard.lanes.any(-1) & (docks.work == 0).any()
        can_defer = (yard.heads & ~yard.deferred & ~yard.late).any(-1)
        can_repair = state.tickets.open.any(keepdims=True)
        can_handle = jnp.repeat(can_dock, len(HANDLINGS))
        return jnp.concatenate([np.ones(1, bool), can_handle, can_defer, can_repair])

    def work(
        self, floor: Site, action: Array, load: Array, conditions: Conditions, rolls: Array
    ) -> tuple[Site, Shift]:
        yard, docks, _ = floor
        chosen = jnp.arange(1, len(self.action_names)) == action
        docking = chosen[: -len(SIZES) - 1].reshape(len(SIZES), len(HANDLINGS))
        deferring, repairing = chosen[-len(SIZES) - 1 : -1], chosen[-1]

        docked = (yard.heads & docking.any(-1, keepdims=True)).any(0)
        deferred = (yard.heads & deferring[:, None]).any(0)
        pallets = slots.read(_PALLETS, docking.any(-1))
        handling = slots.read(np.arange(len(HANDLINGS)), docking.any(0))
        snag = incidents.guard_against(pick(rolls[0], conditions.failure_types))
        speed = jnp.where(handling == snag, _FULL_SPEED, _SNAGGED_SPEED)
        speed = jnp.where(handling == _EXPEDITED, _EXPEDITED_SPEED, speed)
        job = Docks(100 * pallets, pallets, handling, speed)
        docks, _ = slots.put(docks, docks.work == 0, job, docking.any())

        unloaded = jnp.minimum(_dock_speeds(docks, repairing, load, conditions), docks.work)
        finished = (docks.work > 0) & (unloaded == docks.work)
        docks = docks._replace(work=docks.work - unloaded)

        steps_left = yard.steps_left + deferred * _DEFERRAL_STEPS
        yard = Yard(
            pallets=jnp.where(docked, 0, yard.pallets),
            level=yard.level,
            steps_left=jnp.maximum(steps_left - 1, 0),
            deferred=yard.deferred | deferred,
        )
        newly_late = yard.waiting & (steps_left == 1)
        late_cost = slots.read(_LATE_COST, yard.level[:, None] == _LEVELS)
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
                + slots.read(late_cost, newly_late)
                + _EXPEDITE_COST_PER_PALLET * pallets * (handling == _EXPEDITED)
                + _DEFERRAL_COST * deferring.any()
                + _LOST_COST * lost
            ),
            repairing=slots.least(-load, jnp.full(len(SERVICES), repairing)),
        )

    def standing(self, floor: Site) -> Standing:
        yard, docks, _ = floor
        waiting = yard.waiting.sum()
        return Standing(
            backlog=waiting + (docks.work > 0).sum(),
            late=yard.late.sum(),
            crowded=waiting > YARD_SPACES * 3 // 4,
            guards=_GUARD_PER_DOCK * (docks.handling == np.arange(len(GUARDS))[:, None]).sum(-1),
        )

    def view(self, floor: Site) -> dict[str, Array]:
        yard, docks, arrived = floor
        return {
            "waiting": yard.lanes.sum(-1),
            "head_steps_left": slots.read(yard.steps_left, yard.heads),
            "head_level": slots.read(yard.level, yard.heads),
            "late": yard.late.sum(),
            "free_docks": (docks.work == 0).sum(),
            "pallets_at_docks": (docks.work.sum() + 99) // 100,
            "arrived": arrived,
        }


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
            deferred=False,
        )
        yard, turned_away = slots.put(yard, ~yard.waiting, delivery, comes)
        arrived, lost = arrived + comes, lost + turned_away
    return yard, arrived, lost
