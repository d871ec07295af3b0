"""Collecting one window from a compiled environment, as a pure function."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import BOUNDARIES, Window
from sealegs.arrays import Array, Tree
from sealegs.envs.axis_table import starting_values
from sealegs.envs.compiled import CompiledEnv, Params
from sealegs.envs.face import as_key
from sealegs.envs.seeds import RESET_KEY, SENSOR_KEY, STEP_KEY
from sealegs.errors import SettingError
from sealegs.policies.policy import Feedback
from sealegs.training.coupling import Unscored
from sealegs.training.course import Conditions
from sealegs.training.engine import Rig
from sealegs.training.stretch import Fault, Steps, find_faults
from sealegs.training.trees import is_key, same_type


class Shown(NamedTuple):
    """A copy's state, and what it last showed."""

    state: Tree
    observation: Array
    signals: Array


class World(NamedTuple):
    """Everything that outlives a window. Every array begins `[copies]`."""

    shown: Tree
    """A `Shown`."""
    waiting: Array
    """Whether the copy is to be reset before its next step."""
    carry: Array | None
    held: Conditions | None
    """Each copy's conditions, where a shift waits for the end of the episode."""


class Inputs(NamedTuple):
    """What the host supplies for a window. Every array begins `[ticks]`."""

    conditions: Tree
    """The `Conditions`."""
    keys: Array
    noise: Array


class Collector:
    def __init__(self, env: CompiledEnv, rig: Rig) -> None:
        self._env, self._rig, self._coupling = env, rig, rig.coupling
        self._task, self._policy = rig.backend.task, rig.backend.policy
        self._constants = starting_values(env.axes)
        self._resets = env.episodic and rig.auto_reset
        self._reported = np.array([rig.course.labels.code(x) for x in env.regime_labels], np.int32)
        self._reported_roots = rig.course.labels.root_of(self._reported)

    def blank_world(self, now: Conditions) -> World:
        """A world in which every copy waits for its first reset. `now` is any one tick's."""
        copies, key = self._task.num_envs, np.zeros(2, np.uint32)
        params = {name: values[0] for name, values in now.params.items()}
        actions = self._task.actions
        command = actions.command(np, np.zeros(actions.shape, actions.dtype))

        def first_step(params: Params) -> Tree:
            start = self._reset(key, params)
            after = self._step(start.state, command, params, self._env.draw(as_key(key)))[0]
            # A reset that writes 0 where a step writes 0.5 must not make the state an integer.
            return jax.tree.map(
                lambda a, b: jnp.where(True, a, b).reshape(jnp.shape(a)), start, after
            )

        shown = jax.tree.map(
            lambda x: (jnp if is_key(x) else np).zeros((copies, *x.shape), x.dtype),
            jax.eval_shape(first_step, params),
        )
        held = None
        if self._rig.course.waits:
            held = jax.tree.map(lambda x: np.repeat(x, copies, 0), now)
        return World(shown, np.ones(copies, bool), self._policy.initial_carry(copies), held)

    def collect(self, params: Tree, world: World, inputs: Inputs) -> tuple[World, Window, Steps]:
        """Only the policy and the step run once a tick. Resets and draws are batched."""
        prepared = self._policy.prepare(jnp, params)
        keys, planned = inputs.keys, inputs.conditions
        draws = jax.vmap(self._each_copy(lambda key: self._env.draw(as_key(key))))(
            keys[:, STEP_KEY]
        )
        reset = self._each_copy(self._reset)
        starts = None
        if self._resets:
            starts = jax.vmap(reset)(keys[:, RESET_KEY], planned.params)
        else:
            first = jax.tree.map(lambda x: x[0], planned.params)
            world = self._restart(world, reset(keys[0, RESET_KEY], first))
        sensor = None
        if self._coupling.is_noisy:
            shape = (2, self._task.observations.size)
            normal = self._each_copy(lambda key: jax.random.normal(as_key(key), shape, jnp.float32))
            sensor = jax.vmap(normal)(keys[:, SENSOR_KEY]).swapaxes(1, 2)

        world, (window, unscored, label, now) = jax.lax.scan(
            lambda world, x: self._tick(prepared, world, *x),
            world,
            (planned, inputs.noise, draws, starts, sensor),
        )
        now = planned if now is None else now
        score = self._coupling.score(jnp, unscored, now)
        root = now.root if label is None else jnp.asarray(self._reported_roots)[label]
        label = now.label if label is None else jnp.asarray(self._reported)[label]
        shape = score.reward.shape
        sees_boundaries = BOUNDARIES in self._rig.backend.grants
        window = window._replace(
            reward=score.reward.astype(jnp.float32),
            terminated=unscored.terminated,
            truncated=unscored.truncated,
            regime=jnp.broadcast_to(root, shape) if sees_boundaries else None,
        )
        stops = window.ended & (not self._resets)
        fault = find_faults(jnp, window.observation, window.next_observation, score.reward, stops)
        if window.mask is not None:
            groups = self._task.actions.groups
            is_open = jnp.stack([window.mask[..., group].any(-1) for group in groups]).all(0)
            fault = jnp.where(is_open, fault, Fault.MASK.value)
            window = window._replace(next_mask=window.next_mask | window.terminated[..., None])
        steps = Steps(
            self._task.actions.command(jnp, window.action),
            score.reward,
            score.contributions,
            unscored.signals[..., : self._coupling.traced],
            window.terminated,
            window.truncated,
            jnp.broadcast_to(label, shape),
            fault,
        )
        return world, window, steps

    def _tick(
        self,
        params: Tree,
        world: World,
        now: Conditions,
        noise: Array,
        drawn: Tree,
        start: Shown | None,
        sensor: Array | None,
    ) -> tuple[World, Tree]:
        coupling, policy = self._coupling, self._policy
        if world.held is not None:
            now = _where(world.waiting, now, world.held)
            world = world._replace(held=now)
        if start is not None:
            world = self._restart(world, start)
        before, noises = world.shown, (None, None) if sensor is None else sensor

        observation = coupling.see(jnp, before.observation, now, noises[0])
        mask = self._mask(before.state, now)
        action, carry = policy.act(jnp, params, world.carry, observation, mask, noise)
        action = action.astype(self._task.actions.dtype)
        after, reward, terminated, truncated, label = self._each_copy(self._step)(
            before.state, coupling.command(jnp, action, now), now.params, drawn
        )
        after = jax.tree.map(same_type, before, after)
        truncated = (truncated if now.cut is None else truncated | now.cut) & ~terminated
        unscored = Unscored(reward, terminated, truncated, after.signals, before.signals)
        next_observation = coupling.see(jnp, after.observation, now, noises[1])
        ended = terminated | truncated
        if carry is not None:
            scored = coupling.score(jnp, unscored, now).reward
            feedback = Feedback(observation, action, scored, next_observation, ended)
            carry = policy.observe(jnp, params, carry, feedback)

        masks = (mask, self._mask(after.state, now))
        window = Window(
            observation, action, None, next_observation, None, None, *masks, world.carry, carry
        )
        waiting = ended if self._resets else world.waiting
        return World(after, waiting, carry, world.held), (window, unscored, label, world.held)

    def _restart(self, world: World, start: Shown) -> World:
        shown = _where(world.waiting, jax.tree.map(same_type, world.shown, start), world.shown)
        return world._replace(shown=shown, waiting=jnp.zeros_like(world.waiting))

    def _reset(self, key: Array, params: Params) -> Shown:
        state, observation, info = self._env.reset(as_key(key), {**self._constants, **params})
        signals = [info.get(name, jnp.nan) for name in self._coupling.signals]
        observation = self._task.observations.encode(jnp, observation)
        return Shown(jax.tree.map(jnp.asarray, state), observation, _vector(signals))

    def _step(self, state: Tree, command: Array, params: Params, drawn: Tree) -> Tree:
        outcome = self._env.step(state, command, {**self._constants, **params}, drawn)
        observation = self._task.observations.encode(jnp, outcome.observation)
        return (
            Shown(outcome.state, observation, _vector(self._signals(outcome.info))),
            jnp.asarray(outcome.reward, jnp.float32).reshape(()),
            jnp.asarray(outcome.terminated, bool).reshape(()),
            jnp.asarray(outcome.truncated, bool).reshape(()),
            outcome.info["regime"] if self._env.regime_labels else None,
        )

    def _signals(self, info: Mapping[str, Array]) -> list[Array]:
        for name, reason in self._coupling.signals.items():
            if name not in info:
                raise SettingError((), f"{reason}, but info holds {', '.join(info) or 'nothing'}")
        return [info[name] for name in self._coupling.signals]

    def _mask(self, state: Tree, now: Conditions) -> Array | None:
        mask = self._each_copy(self._env.action_mask)(state)
        return None if mask is None else self._coupling.allow(jnp, mask.astype(bool), now)

    def _each_copy(self, function: Callable[..., Tree]) -> Callable[..., Tree]:
        """`vmap` over arrays that begin `[copies]`, or `[1]` for what the copies share."""

        def batched(*arguments: Tree) -> Tree:
            axes = jax.tree.map(lambda x: None if len(x) == 1 else 0, arguments)
            arguments = jax.tree.map(lambda x: x[0] if len(x) == 1 else x, arguments)
            if self._task.num_envs > 1:
                return jax.vmap(function, axes)(*arguments)
            # Without vmap a `cond` stays a branch, and indexing stays a slice.
            return jax.tree.map(lambda x: jnp.expand_dims(x, 0), function(*arguments))

        return batched


def _where(chosen: Array, new: Tree, old: Tree) -> Tree:
    """Per copy, `new` where `chosen` and `old` elsewhere."""
    return jax.tree.map(
        lambda a, b: jnp.where(chosen.reshape(-1, *[1] * (b.ndim - 1)), a, b), new, old
    )


def _vector(values: list[Array]) -> Array:
    return jnp.array([jnp.reshape(x, ()) for x in values], jnp.float32)
