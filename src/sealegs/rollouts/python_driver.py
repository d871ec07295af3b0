"""The driver for Gymnasium environments: a Python loop collects, and a compiled update learns."""

import math
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from sealegs.buffers.rollout import Rollout
from sealegs.envs.results import MalformedResult
from sealegs.envs.vector.output import EnvOutput
from sealegs.envs.vector.sync import SyncVectorEnv
from sealegs.errors import InputError, RunError, describe_with_place
from sealegs.rollouts.collector import Collector
from sealegs.rollouts.driver import Driver
from sealegs.rollouts.learner import Learner
from sealegs.rollouts.records import NO_UPDATES, StepRecords, UpdateRecords
from sealegs.rollouts.schedule_arrays import ScheduleArrays
from sealegs.rollouts.step import Step
from sealegs.rollouts.transform import Conditions
from sealegs.trees.operations import on_host


class _PolicyFailed(Exception):
    """Its cause came from the policy, and not from the environment."""


class PythonDriver(Driver):
    env: SyncVectorEnv

    def __init__(
        self,
        learner: Learner,
        env: SyncVectorEnv,
        schedule: ScheduleArrays,
        step: Step,
        *,
        auto_reset: bool,
    ) -> None:
        super().__init__(learner, schedule, auto_reset=auto_reset)
        self.env, self._step, self.smallest_call = env, step, self.task.num_envs
        self._collector = Collector(learner, step, env.signal_count)
        self._held: Conditions | None = None
        """Each env's conditions, where a shift waits for the end of the episode."""
        self._row = 0
        """The collector's next row."""

    def begin(self, seed: int) -> None:
        self.seed, self.ending, self.is_interrupted, self._held = seed, None, False, None
        self.env.begin(seed, self.learner.step // self.task.num_envs)
        self._row = self._collector.open(seed)
        self._plan(self._row + 1)
        try:
            with self.env.running():
                self._shift_and_reset()
        except (Exception, SystemExit) as error:
            raise self._blame(error) from error

    def state_dict(self) -> dict[str, Any]:
        shown = None if self.is_interrupted else self.env.latest_state()
        return {"seed": self.seed, "shown": shown, "held": self._held and tuple(self._held)}

    def environment_state(self) -> dict[str, Any]:
        timestep = self.learner.step // self.task.num_envs
        return self.env.state_dict(timestep, interrupted=self.is_interrupted)

    def restore(self, environment: Mapping[str, Any], state: Mapping[str, Any]) -> None:
        self.env.restore(environment, state["shown"], self.learner.step // self.task.num_envs)
        self.seed, self.is_interrupted = state["seed"], False
        self._held = state["held"] and Conditions(*state["held"])
        self._row = self._collector.open(self.seed)

    def _advance(self, until: int) -> tuple[StepRecords, UpdateRecords, BaseException | None]:
        collector, learner, provider = self._collector, self.learner, self.schedule.provider
        if self._row == collector.length:
            self._row = collector.open(self.seed)
        collector.refresh()
        length, learns = self.task.window_length, learner.algorithm.learns
        limit = (self._row // length + 1) * length if provider.observes else collector.length
        last = min(until // self.task.num_envs - collector.origin, limit)
        self._plan(last)
        ends, metrics, failure = [], [], None
        names: tuple[str, ...] = ()
        with self.env.running():
            while self._row < last and failure is None:
                first = self._row
                if not (learns or provider.observes):
                    failure = self._collect(last)
                    break
                failure = self._collect(goal := min(last, (first // length + 1) * length))
                window = learner.add(self._rollout(first))
                if window is not None and learns:
                    try:
                        names, values = learner.update(window)
                    except RunError as error:
                        failure = error
                        break
                    ends.append(learner.step)
                    metrics.append(values)
                    collector.refresh()
                if window is not None and provider.observes:
                    provider.observe(window._replace(regime=None))
                if learner.step < (collector.origin + goal) * self.task.num_envs:
                    break
        updates = UpdateRecords(np.array(ends), names, np.stack(metrics)) if ends else NO_UPDATES
        return self._records(), updates, failure

    def _plan(self, last: int) -> None:
        """Find out what the regimes ask of the rows from the next one up to `last`."""
        self._first, schedule = self._row, self.schedule
        self._regimes, conditions = schedule.plan(
            self._collector.origin + self._row, last - self._row
        )
        if schedule.waits:
            conditions = jax.tree.map(lambda x: np.repeat(x, self.task.num_envs, 1), conditions)
        self._conditions = conditions
        self._shifts = {self._row + n for n in (() if schedule.waits else self._regimes.changes())}

    def _collect(self, last: int) -> BaseException | None:
        """Fill rows up to `last`, or until an episode ends that no reset may follow."""
        env, collector, policy = self.env.envs, self._collector, self._step.policy
        act, step, output, shifts = collector.act, env.step, collector.output, self._shifts
        raw, now, has_carry = env.raw if policy.host_only else None, None, policy.carry_size > 0
        needs_conditions = (
            self._step.transform.acts_each_step
            or self.schedule.waits
            or has_carry
            or self._conditions.cut is not None
        )
        try:
            for row in range(self._row, last):
                self._row = row
                if env.waiting or row in shifts:
                    if env.waiting and not self.auto_reset:
                        return None
                    self._shift_and_reset()
                if needs_conditions:
                    now = self._conditions_now()
                try:
                    command = act(
                        row, env.observation, env.mask if env.is_masked else None, now, raw
                    )
                except Exception as error:
                    raise _PolicyFailed from error
                step(command, output, row)
                if now is not None:
                    self._after_step(now, has_carry)
            self._row = last
        except (
            BaseException
        ) as error:  # KeyboardInterrupt too, which ends an environment that hangs
            self.is_interrupted = True
            return error if isinstance(error, KeyboardInterrupt) else self._blame(error)
        finally:
            collector.is_masked, collector.has_labels = env.is_masked, env.reports_regime
        return None

    def _shift_and_reset(self) -> None:
        """Shift the envs that are due to, and then reset those whose episode has ended."""
        env, position = self.env, self._row - self._first
        timestep, waiting = self._collector.origin + self._row, sorted(env.envs.waiting)
        if self.schedule.waits:
            env.set_regime(waiting, timestep, *self._regimes.at(position))
            planned = self._conditions.at(position)
            self._held = self._held or jax.tree.map(np.copy, planned)
            for held, new in zip(*map(jax.tree.leaves, (self._held, planned)), strict=True):
                held[waiting] = new[waiting]
        elif self._row in self._shifts:
            env.set_regime(range(self.task.num_envs), timestep, *self._regimes.at(position))
        env.reset(waiting, timestep)

    def _conditions_now(self) -> Conditions:
        """The next row's conditions, after any that are being held have been written into it."""
        now = self._conditions.at(self._row - self._first)
        if self._held is not None:
            jax.tree.map(np.copyto, now, self._held)
        return now

    def _after_step(self, now: Conditions, has_carry: bool) -> None:
        output, row = self._collector.output, self._row
        if now.cut is not None and now.cut[0]:
            returned = EnvOutput._make([x[row] for x in output])
            output.truncated[row] = self._step.truncated(np, returned, now)
            self.env.envs.waiting.update(range(self.task.num_envs))
        if has_carry:
            self._collector.observe(row, now)

    def _rollout(self, first: int) -> Rollout:
        """The rows from `first` on, as far as they are finite. No update may see the others."""
        rollout = self._collector.rollout(*self._span(first, self._row))
        # One product of the two is not finite if either is not.
        product = float(np.vdot(rollout.observation, rollout.next_observation))
        if math.isfinite(product + float(np.vdot(rollout.reward, rollout.reward))):
            return rollout
        span, conditions = self._span(first, self._row)
        records = self._step.record(np, self._collector.rows(span), conditions, resets=True)
        sound = len(records.up_to_fault(0)[0].reward)
        if sound < len(rollout.reward) and rollout.carry is not None:
            self.learner.carry = on_host(rollout.carry[sound]).copy()
        return Rollout._make(x if x is None else x[:sound] for x in rollout)

    def _records(self) -> StepRecords:
        """The rows filled since `_plan`. The sound ones also go into the environment's journal."""
        span, conditions = self._span(self._first, self._row)
        rows = self._collector.rows(span)
        records = self._step.record(np, rows, conditions, resets=self.auto_reset)
        sound = len(records.up_to_fault(0)[0].reward)
        if sound < len(records.reward):
            self._row, self.is_interrupted = self._first + sound, True
        commands = self._step.transform.transform_action(np, rows.action, conditions)
        self.env.record(
            commands[:sound], self._collector.rows(slice(self._first, self._row)).output
        )
        return records

    def _span(self, first: int, last: int) -> tuple[slice, Conditions]:
        return slice(first, last), self._conditions.at(
            slice(first - self._first, last - self._first)
        )

    def _blame(self, error: BaseException) -> RunError:
        culprit = "environment"
        if isinstance(error, _PolicyFailed) and error.__cause__:
            culprit, error = "policy", error.__cause__
        if isinstance(error, MalformedResult | InputError):
            cause = f"the {culprit} cannot be used: {error}"
        elif not np.isfinite(self.env.envs.observation).all():
            cause = "the environment returned an observation that is NaN or infinite"
        else:
            cause = f"the {culprit} raised {describe_with_place(error)}"
        failure = RunError(
            f"step {(self._collector.origin + self._row) * self.task.num_envs}: {cause}"
        )
        failure.__cause__ = error
        return failure
