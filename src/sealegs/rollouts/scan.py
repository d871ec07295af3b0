"""The step and the update inside compiled loops, as pure functions."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from sealegs.algorithms.base import Algorithm, TrainState
from sealegs.algorithms.metrics import MetricVector
from sealegs.arrays import Array, Tree
from sealegs.buffers.rollout import Rollout
from sealegs.envs.vector.compiled import CompiledVectorEnv, EnvState
from sealegs.rollouts.learner import FINITE, RESTART, PackedState, Packing, run_update
from sealegs.rollouts.records import StepRecords
from sealegs.rollouts.step import Rows, Step
from sealegs.rollouts.transform import Conditions
from sealegs.trees.operations import cast_like, get_row, select, set_row


class LoopState(NamedTuple):
    """What outlives a step, besides the learner. Every array begins `[envs]`."""

    env: Tree
    """An `EnvState`."""
    waiting: Array
    """Whether the env is to be reset before its next step."""
    carry: Array | None
    held: Conditions | None
    """Each env's conditions, where a shift waits for the end of the episode."""


class WindowInputs(NamedTuple):
    """What the host supplies for a window. All but `draws` begin `[time]`."""

    conditions: Tree
    """The `Conditions`."""
    keys: Array
    sensor_noise: tuple[Array, Array] | None
    """For each step's observation, and for the next."""
    noise: Array
    draws: Tree


class WindowOutputs(NamedTuple):
    records: StepRecords
    metrics: MetricVector
    rollout: Rollout | None
    """For a provider that observes."""


class Scan:
    """Only the policy and the environment's step run in the loop. Resets and draws are batched."""

    def __init__(
        self,
        algorithm: Algorithm,
        env: CompiledVectorEnv,
        step: Step,
        *,
        resets: bool,
        keeps_rollout: bool,
    ) -> None:
        self._algorithm, self._env, self._step = algorithm, env, step
        self._resets, self._keeps_rollout = resets, keeps_rollout

    def window(
        self, state: TrainState, loop: LoopState, inputs: WindowInputs
    ) -> tuple[TrainState, LoopState, WindowOutputs]:
        """Collect one window, and learn from it."""
        env, step, planned = self._env, self._step, inputs.conditions
        starts = None
        if self._resets:
            starts = jax.vmap(env.reset)(inputs.keys, planned.params)
        else:
            loop = _restarted(loop, env.reset(inputs.keys[0], get_row(planned.params, 0)))
        params, draws = step.policy.prepare(jnp, state.params), jax.vmap(env.draw)(inputs.keys)
        sensors = inputs.sensor_noise or (None, None)
        per_step: Tree = planned, inputs.noise, draws, starts, *sensors
        scanned: tuple[LoopState, tuple[Rows, Conditions | None]]
        scanned = jax.lax.scan(lambda *at: self._timestep(params, *at), loop, per_step)
        loop, (rows, held) = scanned
        conditions = planned if held is None else held
        rollout = step.finalize(jnp, rows, conditions, sensors[1])
        records = step.record(jnp, rows, conditions, resets=self._resets)
        state, metrics = run_update(self._algorithm, state, rollout, inputs.draws)
        kept = rollout._replace(regime=None) if self._keeps_rollout else None
        return state, loop, WindowOutputs(records, metrics, kept)

    def _timestep(
        self, params: Tree, loop: LoopState, inputs: Tree
    ) -> tuple[LoopState, tuple[Rows, Conditions | None]]:
        now, noise, draws, start, sensor, next_sensor = inputs
        env, step = self._env, self._step
        if loop.held is not None:
            now = select(loop.waiting, now, loop.held)
            loop = loop._replace(held=now)
        if start is not None:
            loop = _restarted(loop, start)
        observation, mask, action, command, carry = step.act(
            jnp, params, loop.carry, loop.env.observation, env.mask(loop.env), noise, now, sensor
        )
        after, output = env.step(loop.env, command, now.params, draws)
        output = output._replace(truncated=step.truncated(jnp, output, now))
        if carry is not None:
            carry = step.observe(jnp, params, carry, observation, action, output, now, next_sensor)
        waiting = output.terminated | output.truncated if self._resets else loop.waiting
        rows = Rows(observation, mask, action, loop.carry, carry, output)
        return LoopState(after, waiting, carry, loop.held), (rows, loop.held)


def run_windows(
    window: Callable[..., Tree],
    packing: Packing,
    params: list[Array],
    rest: list[Array],
    storage: Tree,
    loop: LoopState,
    inputs: WindowInputs,
    bounds: Array,
) -> tuple[PackedState, LoopState, WindowOutputs, Array]:
    """Run the rows of `inputs` within `bounds`. Stop after a fault, or when a restart is due."""
    state = packing.unpack(PackedState(params, rest, storage))

    def run_one(carried: Tree) -> Tree:
        state, loop, outputs, index, _ = carried
        state, loop, new = window(state, loop, get_row(inputs, index))
        flags = new.metrics.values
        goes_on = ~new.records.fault.any() & (flags[..., FINITE] > flags[..., RESTART]).all()
        return state, loop, set_row(outputs, index, new), index + 1, goes_on

    shapes = jax.eval_shape(window, state, loop, get_row(inputs, bounds[0]))[2]
    outputs = jax.tree.map(lambda x: jnp.zeros((len(inputs.keys), *x.shape), x.dtype), shapes)
    state, loop, outputs, last, _ = jax.lax.while_loop(
        lambda carried: carried[4] & (carried[3] < bounds[1]),
        run_one,
        (state, loop, outputs, bounds[0], jnp.array(True)),
    )
    return packing.pack(jnp, state), loop, outputs, last


def _restarted(loop: LoopState, start: EnvState) -> LoopState:
    env = select(loop.waiting, cast_like(loop.env, start), loop.env)
    return loop._replace(env=env, waiting=jnp.zeros_like(loop.waiting))
