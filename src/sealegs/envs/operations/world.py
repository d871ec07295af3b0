"""What the two operations environments share: incidents, books, verifiers and signals."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import gymnasium
import jax
import jax.numpy as jnp

from sealegs.arrays import Array, Tree
from sealegs.config.parsing.source import within
from sealegs.config.schemas.schedule import ScheduleConfig
from sealegs.config.values.frozen import thaw
from sealegs.envs.compiled import CompiledEnv, Outcome, Params, Start
from sealegs.envs.operations import chance, incidents
from sealegs.envs.operations.conditions import GUARDS, SERVICES, Conditions, axes_starting_at
from sealegs.envs.operations.fields import Field, Fields
from sealegs.envs.operations.incidents import Tickets
from sealegs.envs.operations.ledger import Ledger

Floor = TypeVar("Floor")

WAIT = 0
"""The action that does nothing. It is always allowed, and stands in for one that is not."""

_FIXED_BUDGET = 60
_VOLUME_BUDGET = 40
_WAGES = 20
_OPEN_TICKET_COST = 3
_LOST_TICKET_COST = 20
_PROFIT_PER_REWARD = 100

_HEALTHY_PERCENT = 80
_MAX_RECEIVABLES = 800

SHARED_FIELDS = {
    "service_load": Field(len(SERVICES), 300),
    "oldest_ticket_age": Field(len(SERVICES), incidents.OVERDUE_STEPS),
    "open_incidents": Field(1, incidents.MAX_TICKETS),
    "guards": Field(len(GUARDS), 100),
    "incidents_blocked": Field(1, 1),
    "receivables": Field(1, 2 * _MAX_RECEIVABLES),
}


class State(NamedTuple):
    floor: Tree
    """The orders or deliveries, and whatever else is particular to one environment."""
    tickets: Tickets
    ledger: Ledger


class Shift(NamedTuple):
    """What happened on the floor in one step."""

    arrived: Array
    completed: Array
    lost: Array
    newly_late: Array
    units: Array
    capacity: Array
    """Both in hundredths."""
    revenue: Array
    cost: Array
    repairing: Array
    """A flag for each service."""


class Standing(NamedTuple):
    """How the floor stands between steps."""

    backlog: Array
    late: Array
    crowded: Array
    """Whether new work is close to being turned away."""
    guards: Array
    """For each of `GUARDS`, the chance in percent that it stops an incident."""


class OperationsWorld(CompiledEnv, Generic[Floor]):
    """A floor on which work queues, inside a business that it earns for and depends on."""

    episodic = False

    action_names: ClassVar[tuple[str, ...]]
    fields: ClassVar[Fields]
    floor_rolls: ClassVar[int]

    def __init__(
        self,
        schedule: ScheduleConfig | Mapping[str, Any] | str | Path | None = None,
        **starting_values: Any,
    ) -> None:
        self.observation_space = self.fields.new_space()
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names))
        self.axes = axes_starting_at(starting_values)
        self.schedule = None if schedule is None else _read_schedule(schedule)

    @abstractmethod
    def empty_floor(self) -> Floor: ...

    @abstractmethod
    def work(
        self, floor: Floor, action: Array, load: Array, conditions: Conditions, rolls: Array
    ) -> tuple[Floor, Shift]:
        """One step on the floor. `action` is allowed, and `load` is each service's."""

    @abstractmethod
    def standing(self, floor: Floor) -> Standing: ...

    @abstractmethod
    def view(self, floor: Floor) -> dict[str, Array]:
        """The fields of the observation that are this environment's own."""

    @abstractmethod
    def action_mask(self, state: State) -> Array: ...

    def reset(self, key: Array, params: Params) -> Start:
        state = State(self.empty_floor(), Tickets.none(), Ledger.opening())
        return Start(state, self._observe(state, jnp.array(False)), _floats(self._levels(state)))

    def draw(self, key: Array) -> Array:
        return chance.roll(key, incidents.ROLLS + self.floor_rolls)

    def step(self, state: State, action: Array, params: Params, noise: Array) -> Outcome:
        conditions = Conditions.from_params(params)
        allowed = (self.action_mask(state) & (jnp.arange(len(self.action_names)) == action)).any()
        load = state.tickets.service_load
        incident_rolls, floor_rolls = noise[: incidents.ROLLS], noise[incidents.ROLLS :]

        action = jnp.where(allowed, action, WAIT).astype(jnp.int32)
        floor, shift = self.work(state.floor, action, load, conditions, floor_rolls)
        guards = self.standing(floor).guards
        tickets, report = incidents.advance(
            state.tickets, shift.repairing, guards, conditions, incident_rolls
        )
        cost = (
            shift.cost
            + _WAGES * conditions.workforce // 100
            + _OPEN_TICKET_COST * tickets.open.sum()
            + _LOST_TICKET_COST * report.lost
            + state.ledger.interest
        )
        finance_health = incidents.health(load[SERVICES.index("finance")])
        ledger, swept = state.ledger.post(shift.revenue, cost, finance_health)

        # A host program that has turned on JAX's 64-bit mode would otherwise see the types widen.
        state = jax.tree.map(
            lambda new, old: new.astype(old.dtype), State(floor, tickets, ledger), state
        )
        flows: dict[str, Any] = {
            "incident_severity": report.severity / 100,
            "priority_resolved": report.priority_resolved / 100,
            "units_processed": shift.units / 100,
            "capacity": shift.capacity / 100,
            "planned_cost": _FIXED_BUDGET + _VOLUME_BUDGET * conditions.demand // 100,
            "actual_cost": cost,
            "revenue": shift.revenue,
            "net_balance_change": shift.revenue - cost,
            "cash_swept": swept,
            "work_arrived": shift.arrived,
            "work_completed": shift.completed,
            "work_lost": shift.lost,
            "newly_late": shift.newly_late,
            "incidents_arrived": report.arrived,
            "incidents_blocked": report.blocked,
            "incidents_cascaded": report.cascaded,
            "incidents_resolved": report.resolved,
            "incidents_lost": report.lost,
            "invalid_action": ~allowed,
        }
        observation = self._observe(state, report.blocked)
        info = _floats(flows | self._levels(state))
        return Outcome(
            state, observation, info["net_balance_change"] / _PROFIT_PER_REWARD, info=info
        )

    def _levels(self, state: State) -> dict[str, Array]:
        standing, tickets, ledger = self.standing(state.floor), state.tickets, state.ledger
        checks = [
            standing.late == 0,
            ~standing.crowded,
            ~tickets.overdue.any(),
            ~(tickets.open & (tickets.weight == 100)).any(),
            incidents.health(tickets.service_load.max()) >= _HEALTHY_PERCENT,
            ledger.receivables <= _MAX_RECEIVABLES,
            ledger.payables <= ledger.cash + ledger.receivables,
            ledger.cash > 0,
        ]
        return {
            "checks_passed": jnp.stack(checks).sum() / len(checks),
            "backlog": standing.backlog,
            "late_backlog": standing.late,
            "open_incidents": tickets.open.sum(),
            **ledger._asdict(),
        }

    def _observe(self, state: State, blocked: Array) -> Array:
        # No field gives an incident's failure type, so which guard pays has to be learnt.
        tickets = state.tickets
        return self.fields.write(
            **self.view(state.floor),
            service_load=tickets.service_load,
            oldest_ticket_age=jnp.where(tickets.by_service, tickets.age, 0).max(-1),
            open_incidents=tickets.open.sum(),
            guards=self.standing(state.floor).guards,
            incidents_blocked=blocked,
            receivables=state.ledger.receivables,
        )


def _floats(values: Mapping[str, Array]) -> dict[str, Array]:
    return {name: value.astype(jnp.float32) for name, value in values.items()}


def _read_schedule(schedule: ScheduleConfig | Mapping[str, Any] | str | Path) -> ScheduleConfig:
    if isinstance(schedule, ScheduleConfig):
        return schedule
    if isinstance(schedule, str | Path):
        return ScheduleConfig.from_yaml_file(schedule)
    with within("schedule"):
        return ScheduleConfig.parse(thaw(schedule))
