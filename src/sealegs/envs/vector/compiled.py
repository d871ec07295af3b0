"""A compiled environment, batched over envs, as pure functions."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array, Scalar, Tree
from sealegs.envs.axes.table import starting_values
from sealegs.envs.compiled import CompiledEnv, Params
from sealegs.envs.running_statistics import Statistics, check_wrappers
from sealegs.envs.seeds import RESET_KEY, STEP_KEY, as_key
from sealegs.envs.vector.base import OutputSpec, VectorEnv
from sealegs.envs.vector.output import EnvOutput
from sealegs.errors import SettingError
from sealegs.trees.operations import cast_like, is_key


class EnvState(NamedTuple):
    """Each env's own state, and what it last showed."""

    state: Tree
    observation: Array
    signals: Array


class CompiledVectorEnv(VectorEnv):
    """Its arguments begin `[envs]`, or `[1]` for what the envs share.

    `keys` are one timestep's, from `KeyStreams`. `command` is any one command, to trace with.
    """

    def __init__(self, env: CompiledEnv, num_envs: int, spec: OutputSpec, command: Array) -> None:
        super().__init__(num_envs, spec)
        self._env, self._command, self.episodic = env, command, env.episodic
        self._constants = starting_values(env.axes)
        self._codes = np.array([spec.labels.code(x) for x in env.regime_labels], np.int32)
        self._is_masked = False

    @property
    def is_masked(self) -> bool:
        return self._is_masked

    @property
    def reports_regime(self) -> bool:
        return bool(self._env.regime_labels)

    def set_statistics(self, statistics: Statistics, *, frozen: bool) -> None:
        check_wrappers(statistics, ())

    def blank_state(self, params: Params) -> EnvState:
        """Zeros in the shapes and types of a state. `params` are those of any one timestep."""
        key = np.zeros(2, np.uint32)

        def first_step(params: Params) -> Tree:
            start = self._reset(key, params)
            after = self._step(start.state, self._command, params, self._env.draw(as_key(key)))[0]
            # A reset that writes 0 where a step writes 0.5 must not make the state an integer.
            widest = jax.tree.map(
                lambda a, b: jnp.where(True, a, b).reshape(jnp.shape(a)), start, after
            )
            return widest, self._env.action_mask(widest.state)

        shapes, mask = jax.eval_shape(first_step, {name: x[0] for name, x in params.items()})
        self._is_masked = mask is not None
        blank: EnvState = jax.tree.map(
            lambda x: (jnp if is_key(x) else np).zeros((self.num_envs, *x.shape), x.dtype), shapes
        )
        return blank

    def reset(self, keys: Array, params: Params) -> EnvState:
        state: EnvState = self._each_env(self._reset)(keys[RESET_KEY], params)
        return state

    def draw(self, keys: Array) -> Tree:
        return self._each_env(lambda key: self._env.draw(as_key(key)))(keys[STEP_KEY])

    def mask(self, state: EnvState) -> Array | None:
        mask = self._each_env(self._env.action_mask)(state.state)
        return None if mask is None else mask.astype(bool)

    def step(
        self, before: EnvState, command: Array, params: Params, draws: Tree
    ) -> tuple[EnvState, EnvOutput]:
        stepped = self._each_env(self._step)(before.state, command, params, draws)
        after, reward, terminated, truncated, label = stepped
        after = cast_like(before, after)
        label = None if label is None else jnp.asarray(self._codes)[label]
        signals, ends = (after.signals, before.signals), (reward, terminated, truncated)
        return after, EnvOutput(after.observation, self.mask(after), *ends, *signals, label)

    def _reset(self, key: Array, params: Params) -> EnvState:
        state, observation, info = self._env.reset(as_key(key), {**self._constants, **params})
        signals = [info.get(name, jnp.nan) for name in self.spec.signals]
        observation = self.spec.observations.encode(jnp, observation)
        return EnvState(jax.tree.map(jnp.asarray, state), observation, _vector(signals))

    def _step(self, state: Tree, command: Array, params: Params, draws: Tree) -> Tree:
        outcome = self._env.step(state, command, {**self._constants, **params}, draws)
        observation = self.spec.observations.encode(jnp, outcome.observation)
        return (
            EnvState(outcome.state, observation, _vector(self._signals(outcome.info))),
            jnp.asarray(outcome.reward, jnp.float32).reshape(()),
            jnp.asarray(outcome.terminated, bool).reshape(()),
            jnp.asarray(outcome.truncated, bool).reshape(()),
            outcome.info["regime"] if self._env.regime_labels else None,
        )

    def _signals(self, info: Mapping[str, Array]) -> list[Array]:
        for name, reason in self.spec.signals.items():
            if name not in info:
                raise SettingError((), f"{reason}, but info holds {', '.join(info) or 'nothing'}")
        return [info[name] for name in self.spec.signals]

    def _each_env(self, function: Callable[..., Tree]) -> Callable[..., Tree]:
        def batched(*arguments: Tree) -> Tree:
            axes = jax.tree.map(lambda x: None if len(x) == 1 else 0, arguments)
            arguments = jax.tree.map(lambda x: x[0] if len(x) == 1 else x, arguments)
            if self.num_envs > 1:
                return jax.vmap(function, axes)(*arguments)
            # Without vmap a `cond` stays a branch, and indexing stays a slice.
            return jax.tree.map(lambda x: jnp.expand_dims(x, 0), function(*arguments))

        return batched


def _vector(values: Sequence[Scalar]) -> Array:
    return jnp.array([jnp.asarray(x).reshape(()) for x in values], jnp.float32)
