"""The driver for a compiled environment: one program collects and learns, many windows a call."""

import sys
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

import jax
import numpy as np

from sealegs.arrays import Array, Tree
from sealegs.envs.seeds import KeyStreams, env_seeds
from sealegs.envs.vector.compiled import CompiledVectorEnv
from sealegs.errors import RunError
from sealegs.rollouts.collector import sensor_noise
from sealegs.rollouts.driver import Driver
from sealegs.rollouts.learner import FINITE, Learner
from sealegs.rollouts.records import StepRecords, UpdateRecords
from sealegs.rollouts.scan import LoopState, Scan, WindowInputs
from sealegs.rollouts.schedule_arrays import ScheduleArrays
from sealegs.rollouts.step import Step
from sealegs.rollouts.window_programs import SingleProgram, VmappedProgram, WindowCall, WindowResult
from sealegs.trees.named import named_leaves, with_leaves


class ScanDriver(Driver):
    """Its state always lies between two windows.

    To pause inside a window, the window is run and its state thrown away. Being pure, it gives the
    same steps when it is run again.
    """

    env: CompiledVectorEnv

    def __init__(
        self,
        learner: Learner,
        env: CompiledVectorEnv,
        schedule: ScheduleArrays,
        step: Step,
        *,
        auto_reset: bool,
    ) -> None:
        super().__init__(learner, schedule, auto_reset=auto_reset)
        self.env, self._step, self.smallest_call = env, step, self.task.window_steps
        self._observes = schedule.provider.observes
        now = jax.tree.map(lambda x: x[0], schedule.plan(0, 1)[1])
        held = jax.tree.map(lambda x: np.repeat(x, self.task.num_envs, 0), now)
        # Every env waits for its first reset.
        self._blank = self._loop = LoopState(
            env.blank_state(now.params),
            np.ones(self.task.num_envs, bool),
            None,
            held if schedule.waits else None,
        )
        resets = env.episodic and auto_reset
        scan = Scan(learner.algorithm, env, step, resets=resets, keeps_rollout=self._observes)
        parts, self._lane = (scan.window, learner.packing, learner.programs), learner.programs.lane
        if self._lane is None:
            self._single = SingleProgram(*parts)
        else:
            # The vmapped program sets the length of a call, for all of its lanes.
            self._vmapped, self.smallest_call = (
                VmappedProgram(*parts, self._lane.width),
                sys.maxsize,
            )
        self._request: tuple[WindowCall, Future[WindowResult]] | None = None
        self._inputs_for: tuple[int, int, int] | None = None

    def begin(self, seed: int) -> None:
        self.seed, self.ending, self.is_interrupted = seed, None, False
        self._loop, self._inputs_for, self._request = self._blank, None, None

    def state_dict(self) -> dict[str, Any]:
        return {"seed": self.seed, "arrays": named_leaves(self._loop._replace(env=None))}

    def environment_state(self) -> dict[str, Any]:
        return named_leaves(self._loop.env)

    def restore(self, environment: Mapping[str, Any], state: Mapping[str, Any]) -> None:
        ending = self.ending
        self.begin(state["seed"])
        rest = with_leaves(self._blank._replace(env=None), state["arrays"])
        self._loop, self.ending = (
            rest._replace(env=with_leaves(self._blank.env, environment)),
            ending,
        )

    def _advance(self, until: int) -> tuple[StepRecords, UpdateRecords, RunError | None]:
        learner, size, num_envs = self.learner, self.task.window_steps, self.task.num_envs
        start, first = learner.step, learner.step // size
        wanted = self._wanted(first, until)
        # Running again, to stop before a fault, needs the buffers as they were.
        keeps = not wanted or (self.env.episodic and not self.auto_reset)
        can_repeat = keeps or not jax.tree.leaves(learner.packed.storage)
        packed, loop, outputs = self._run(self._call(first, max(wanted, 1), keeps_storage=keeps))
        count = len(outputs.metrics.values)
        steps = StepRecords._make(
            x.reshape(count * self.task.window_length, *x.shape[2:]) for x in outputs.records
        ).between((start - first * size) // num_envs, (until - first * size) // num_envs)
        sound, fault = steps.up_to_fault(start)
        whole = (start + sound.reward.size) // size - first
        if 0 < whole < count and can_repeat:
            packed, loop, _ = self._run_all(self._call(first, whole, keeps_storage=False))
        values, failure = np.asarray(outputs.metrics.values[:whole]), None
        if whole and (whole == count or can_repeat):
            learner.step = (first + whole) * size
            learner.pending, learner.carry, self._loop = None, loop.carry, loop._replace(carry=None)
            try:
                learner.accept(packed, values[-1])
            except RunError as error:
                failure = error
            if failure is None and outputs.rollout is not None:
                self.schedule.provider.observe(jax.tree.map(lambda x: x[0], outputs.rollout))
            if self._lane is not None and failure is None and fault is None:
                self._run_ahead(first + whole, until)
        elif not keeps:
            learner.packed = learner.packed._replace(storage=packed.storage)
        self.is_interrupted = fault is not None and can_repeat and failure is None
        ends = (first + 1 + np.arange(whole)) * size
        return steps, UpdateRecords(ends, outputs.metrics.names, values[:, :FINITE]), failure

    def _wanted(self, first: int, until: int) -> int:
        """How many whole windows one call should run, from window number `first`."""
        block = self.learner.block_windows
        room = 1 if self._observes else block - first % block
        return min(until // self.task.window_steps - first, room)

    def _call(self, first: int, windows: int, *, keeps_storage: bool) -> WindowCall:
        """A call that goes on from the present state, which lies before window number `first`."""
        inputs, offset = self._inputs(first)
        loop = self._loop._replace(carry=self.learner.carry)
        rows = range(offset, offset + windows)
        return WindowCall(self.learner.packed, loop, inputs, rows, keeps_storage)

    def _run(self, call: WindowCall) -> WindowResult:
        if self._lane is None:
            return self._single(call)
        with self._lane.concurrently():
            return self._submit(call).result()

    def _run_all(self, call: WindowCall) -> WindowResult:
        """Run windows that are known to be sound, although another lane may cut a call short."""
        while len((result := self._run(call)).outputs.metrics.values) < len(call.rows):
            rows = call.rows[len(result.outputs.metrics.values) :]
            call = call._replace(packed=result.packed, loop=result.loop, rows=rows)
        return result

    def _submit(self, call: WindowCall) -> Future[WindowResult]:
        """Ask for a vmapped call, unless the last request was for this very one."""
        assert self._lane is not None
        last, program = self._request, self._vmapped
        if last is None or last[0].packed is not call.packed or last[0].rows != call.rows:
            urgent = not self.learner.algorithm.learns
            last = call, self._lane.submit(program.compiled, program, call, urgent=urgent)
        self._request = last
        return last[1]

    def _run_ahead(self, first: int, until: int) -> None:
        """Have the device run the next windows while the host records the last ones."""
        if wanted := self._wanted(first, until):
            self._submit(self._call(first, wanted, keeps_storage=True))

    def _inputs(self, window: int) -> tuple[WindowInputs, int]:
        """Arrays with a row for each window that a call could cover, and the row of this one."""
        block, length = self.learner.block(window * self.task.window_steps), self.task.window_length
        origin = block.number * block.windows
        if self._inputs_for != (key := (block.number, block.birth, self.learner.algorithm.seed)):
            streams = KeyStreams(env_seeds(self.seed, self.task.num_envs))
            keys = self._by_window(streams.keys(origin * length, block.windows * length))
            sensors = None
            if self._step.transform.is_noisy:
                noise = sensor_noise(block, self.seed)
                sensors = self._by_window(noise[:-1]), self._by_window(noise[1:])
            conditions = None if self._observes else self._conditions(origin, block.windows)
            self._block_inputs = WindowInputs(conditions, keys, sensors, *self.learner.draws(block))
            self._inputs_for = key
        if not self._observes:
            return self._block_inputs, window - origin
        inputs = jax.tree.map(lambda x: x[window - origin][None], self._block_inputs)
        return inputs._replace(conditions=self._conditions(window, 1)), 0

    def _conditions(self, first: int, windows: int) -> Tree:
        length = self.task.window_length
        return jax.tree.map(
            self._by_window, self.schedule.plan(first * length, windows * length)[1]
        )

    def _by_window(self, array: Array) -> Array:
        return array.reshape(-1, self.task.window_length, *array.shape[1:])
