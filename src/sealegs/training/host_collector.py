"""Collecting steps from Gymnasium environments with a Python loop."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import Window
from sealegs.arrays import Array, Tree
from sealegs.envs.history import History
from sealegs.envs.host_world import HostWorld, Outcomes
from sealegs.errors import RunError
from sealegs.policies.policy import Feedback, Policy
from sealegs.regimes.labels import UNLABELLED
from sealegs.training.coupling import Unscored
from sealegs.training.course import Conditions
from sealegs.training.engine import Rig
from sealegs.training.stretch import Steps, fault_error, find_faults


class Rows(NamedTuple):
    """A block's steps, filled in as they are taken. Every array begins `[ticks, copies]`."""

    outcomes: Outcomes
    observation: Array
    next_observation: Array
    mask: Array
    next_mask: Array
    """The four above are as the agent sees them."""
    action: Array
    reward: Array
    contributions: Array
    label: Array
    reset: Array
    """Whether a reset came just before the step."""
    carry: Array
    next_carry: Array
    """Both None for a policy without a carry."""


class Actor(NamedTuple):
    """A policy's functions in the form that costs least to call from Python."""

    prepare: Callable[[Tree], Tree]
    act: Callable[..., tuple[Array, Array | None]]
    observe: Callable[..., Array]

    @classmethod
    def of(cls, policy: Policy, program: Callable[..., Any]) -> "Actor":
        if policy.runs_on_numpy:
            return cls(
                partial(policy.prepare, np),
                partial(policy.act, np),
                partial(policy.observe, np),
            )
        jitted = program("act", partial(policy.act, jnp))

        def act(*arguments: Any) -> tuple[Array, Array | None]:
            action, carry = jitted(*arguments)
            return np.asarray(action), carry

        prepare = program("prepare", partial(policy.prepare, jnp))
        return cls(prepare, act, program("observe", partial(policy.observe, jnp)))


class HostCollector:
    """Only the policy and `step` run once a tick. Everything else is done for many at once."""

    def __init__(self, world: HostWorld, history: History, rig: Rig, actor: Actor) -> None:
        self.world, self.history, self.actor = world, history, actor
        self._rig, self._coupling, self._course = rig, rig.coupling, rig.course
        self._task, self._policy = rig.backend.task, rig.backend.policy
        self._copies = range(self._task.num_envs)
        self.carry = self._policy.initial_carry(self._task.num_envs)
        self.held: Conditions | None = None
        """Each copy's conditions, where a shift waits for the end of the episode."""
        self.tick = 0
        """The next row to fill."""
        self.is_acting = False
        """Whether an exception that is on its way out came from the policy."""

    def open_block(self, origin: int, ticks: int, noise: Array, sensor: Array | None) -> None:
        """Make room for `ticks` rows, the first of which is tick number `origin` of the run."""
        shape, coupling, policy = (ticks, self._task.num_envs), self._coupling, self._policy
        out = Outcomes.blank(*shape, self.world.readings)
        seen = np.zeros((2, *shape, policy.observations.size), np.float32)
        size = policy.carry_size
        carries = np.zeros((2, *shape, size), np.float32) if size else (None, None)
        self.rows = Rows(
            out,
            seen[0],
            seen[1] if coupling.alters_sight else out.observation,
            out.mask.copy(),
            out.mask.copy(),
            np.zeros((*shape, *policy.actions.shape), policy.actions.dtype),
            np.zeros(shape),
            np.zeros((*shape, len(coupling.reward.names) if coupling.reward else 0)),
            np.zeros(shape, np.int32),
            np.zeros(shape, bool),
            carries[0],
            carries[1],
        )
        self.origin, self._noise, self._sensor = origin, noise, sensor

    def plan(self, last: int) -> None:
        """Find out what the regimes ask of the rows from `tick` up to `last`."""
        self._first = self.tick
        self._plan, conditions = self._course.plan(self.origin + self.tick, last - self.tick)
        if self._course.waits:
            conditions = jax.tree.map(lambda x: np.repeat(x, len(self._copies), 1), conditions)
        self._conditions = conditions
        shifts = () if self._course.waits else self._plan.changes()
        self._shifts = {self.tick + position for position in shifts}

    def begin_tick(self) -> None:
        """Shift the copies that are due to, and then reset those whose episode has ended."""
        position, tick = self.tick - self._first, self.origin + self.tick
        waiting = sorted(self.world.waiting)
        shifting = (
            waiting if self._course.waits else self._copies if self.tick in self._shifts else ()
        )
        for copy in shifting:
            self.history.shift(copy, tick, *self._plan.at(position))
        if self._course.waits:
            planned = self._now(position)
            self.held = self.held or jax.tree.map(np.copy, planned)
            jax.tree.map(
                lambda held, new: held.__setitem__(waiting, new[waiting]), self.held, planned
            )
        for copy in waiting:
            self.history.reset(copy, tick)
            self.rows.reset[self.tick, copy] = True

    def collect(self, params: Tree, last: int) -> None:
        """Fill rows up to `last`, or until an episode ends that no reset may follow."""
        world, rows, coupling = self.world, self.rows, self._coupling
        act, step, out, noise = self.actor.act, world.step, rows.outcomes, self._noise
        if self._policy.host_only:
            act = partial(act, raw=world.raw)
        command_for, as_commands = self._task.actions.command, world.as_commands
        is_plain = (
            not (coupling.alters_steps or self._course.waits or self._policy.carry_size)
            and self._conditions.cut is None
        )
        shifts, carry = self._shifts, self.carry
        for tick in range(self.tick, last):
            self.tick = tick
            if world.waiting or tick in shifts:
                if world.waiting and not self._rig.auto_reset:
                    return
                self.begin_tick()
            observation, mask = world.observation, world.mask if world.masked else None
            if not is_plain:
                now = self._hold(tick)
                observation = coupling.see(np, observation, now, self._sensed(tick, 0))
                mask = coupling.allow(np, mask, now)
            rows.observation[tick] = observation
            if mask is not None:
                rows.mask[tick] = mask

            self.is_acting = True
            action, carry = act(params, self.carry, observation, mask, noise[tick])
            self.is_acting = False
            rows.action[tick] = action
            command = command_for(np, action) if is_plain else coupling.command(np, action, now)
            for copy, each in enumerate(as_commands(command)):
                step(copy, each, out, tick)
            if not is_plain:
                self._follow_step(params, carry, tick, now)
        self.tick = last

    def settle(self, first: int) -> None:
        """Work out everything else about the rows from `first` to `tick`, all at once."""
        rows, out, span = self.rows, self.rows.outcomes, slice(first, self.tick)
        now = self._now(slice(first - self._first, self.tick - self._first))
        score = self._coupling.score(np, self._unscored(span), now)
        rows.reward[span], rows.contributions[span] = score
        rows.label[span] = now.label
        if self.world.labels_itself:
            np.copyto(rows.label[span], out.label[span], where=out.label[span] != UNLABELLED)
        if self.world.masked:
            rows.next_mask[span] = self._coupling.allow(np, out.mask[span], now)

    def take_back_from_fault(self, first: int) -> RunError | None:
        """Drop the rows from the first that is NaN or infinite, before any update sees it."""
        rows, span = self.rows, slice(first, self.tick)
        columns = rows.observation[span], rows.next_observation[span], rows.reward[span]
        if math.isfinite(sum(x.sum(dtype=np.float64) for x in columns)):
            return None
        faults = find_faults(np, *columns, np.zeros(columns[2].shape, bool))
        if not faults.any():
            return None
        self.tick = first + int(faults.any(-1).argmax())
        if rows.carry is not None:
            self.carry = rows.carry[self.tick].copy()
        return fault_error(faults, (self.origin + first) * self._task.num_envs)

    def window(self, *, with_regime: bool) -> Window:
        """The window that ends at `tick`."""
        rows, span = self.rows, slice(self.tick - self._task.ticks, self.tick)
        masked, remembers = self.world.masked, self._policy.carry_size
        return Window(
            rows.observation[span],
            rows.action[span],
            rows.reward[span].astype(np.float32),
            rows.next_observation[span],
            rows.outcomes.terminated[span],
            rows.outcomes.truncated[span],
            rows.mask[span] if masked else None,
            rows.next_mask[span] if masked else None,
            rows.carry[span] if remembers else None,
            rows.next_carry[span] if remembers else None,
            self._course.labels.root_of(rows.label[span]) if with_regime else None,
        )

    def steps(self) -> Steps:
        """The rows filled since `plan`, which also go into the world's history."""
        rows = jax.tree.map(lambda x: x[self._first : self.tick], self.rows)
        out, now = rows.outcomes, self._now(slice(0, self.tick - self._first))
        if len(rows.action):
            self.history.note_steps(self._coupling.command(np, rows.action, now), rows.reset, out)
        stops = (out.terminated | out.truncated) & (not self._rig.auto_reset)
        return Steps(
            self._task.actions.command(np, rows.action),
            rows.reward,
            rows.contributions,
            out.signals[..., : self._coupling.traced],
            out.terminated,
            out.truncated,
            rows.label,
            find_faults(np, rows.observation, rows.next_observation, rows.reward, stops),
        )

    def state_dict(self) -> dict[str, Any]:
        """The unlearned part of the present window, and what carries over from step to step."""
        first = self.tick - self.tick % self._task.ticks
        rows = [x[first : self.tick].copy() for x in jax.tree.leaves(self.rows)]
        carry = None if self.carry is None else np.array(self.carry)
        return {"rows": rows, "carry": carry, "held": self.held and tuple(self.held)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for column, saved in zip(jax.tree.leaves(self.rows), state["rows"], strict=True):
            column[self.tick - len(saved) : self.tick] = saved
        self.carry, self.held = state["carry"], state["held"] and Conditions(*state["held"])

    def _follow_step(self, params: Tree, carry: Array | None, tick: int, now: Conditions) -> None:
        rows, out, coupling = self.rows, self.rows.outcomes, self._coupling
        if now.cut is not None and now.cut[0]:
            out.truncated[tick] = ~out.terminated[tick]
            self.world.waiting.update(self._copies)
        if coupling.alters_sight:
            rows.next_observation[tick] = coupling.see(
                np, out.observation[tick], now, self._sensed(tick, 1)
            )
        if rows.carry is not None:
            reward = coupling.score(np, self._unscored(tick), now).reward.astype(np.float32)
            ended = out.terminated[tick] | out.truncated[tick]
            seen = rows.observation[tick], rows.action[tick], reward, rows.next_observation[tick]
            rows.carry[tick] = self.carry
            self.carry = rows.next_carry[tick] = self.actor.observe(
                params, carry, Feedback(*seen, ended)
            )

    def _hold(self, tick: int) -> Conditions:
        """The conditions of a row, after any that are being held have been written into it."""
        now = self._now(tick - self._first)
        if self.held is not None:
            jax.tree.map(np.copyto, now, self.held)
        return now

    def _now(self, where: int | slice) -> Conditions:
        label, root, distortions, _, cut = self._conditions
        distortions = {name: values[where] for name, values in distortions.items()}
        return Conditions(
            label[where], root[where], distortions, {}, cut if cut is None else cut[where]
        )

    def _unscored(self, where: int | slice) -> Unscored:
        out = self.rows.outcomes
        columns = out.reward, out.terminated, out.truncated, out.signals, out.previous_signals
        return Unscored(*(column[where] for column in columns))

    def _sensed(self, tick: int, which: int) -> Array | None:
        return None if self._sensor is None else self._sensor[tick, which]
