"""The replay buffer as an object, for a training loop of one's own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from sealegs.algorithms.dqn.settings import DQNSettings
from sealegs.algorithms.off_policy.schedules import importance_exponent
from sealegs.algorithms.task import generator
from sealegs.arrays import Array
from sealegs.buffers.observations import Field
from sealegs.buffers.replay import ReplayBuffer, ReplayState
from sealegs.buffers.rollout import Rollout
from sealegs.errors import InputError

_KEYS = ("obs", "action", "reward", "next_obs", "done")


class Minibatch(NamedTuple):
    """NumPy arrays that begin `[size]`. A target is `reward + discount * value(next_obs)`."""

    obs: Array
    action: Array
    reward: Array
    """The discounted sum of up to n rewards."""
    discount: Array
    """The discount to the power of the number of rewards summed, or 0 after a termination."""
    next_obs: Array
    weight: Array
    """Importance weights, which are all 1 without priorities."""
    row: Array


class _Layout(NamedTuple):
    """What the first push shows."""

    num_envs: int
    obs_shape: tuple[int, ...]
    action_shape: tuple[int, ...]
    is_discrete: bool


class StandaloneReplay:
    _buffer: ReplayState
    _add: Callable[[ReplayState, Rollout], ReplayState]

    def __init__(self, settings: DQNSettings) -> None:
        self._settings = settings
        self._layout: _Layout | None = None
        self.count = self._samples = 0

    def push(self, steps: Sequence[Mapping[str, Any]]) -> None:
        """Add one step of each env."""
        obs, action, reward, next_obs, done = (np.array([x[key] for x in steps]) for key in _KEYS)
        truncated = np.array([bool(step.get("truncated")) for step in steps])
        layout = _Layout(len(steps), obs.shape[1:], action.shape[1:], action.dtype.kind in "iub")
        if self._layout is None:
            self._begin(layout)
        if layout != self._layout:
            raise InputError(f"every push must be like the first, {self._layout}, not {layout}")
        obs, next_obs = obs.reshape(len(steps), -1), next_obs.reshape(len(steps), -1)
        columns = obs, action, reward, next_obs, done.ravel().astype(bool) & ~truncated, truncated
        self._buffer = self._add(self._buffer, Rollout(*(x[None] for x in columns)))
        self.count = min(self.count + len(steps), self._settings.buffer_steps)

    def sample(self, size: int) -> Minibatch:
        assert self._layout is not None
        rng = generator(self._settings.seed, "minibatches", self._samples)
        beta = np.float32(importance_exponent(self._settings, np.array(self._samples)))
        sample = self._sample(self._buffer, self._replay.draw(rng, (size,)), beta)
        sample, shape = jax.tree.map(np.array, sample), (size, *self._layout.obs_shape)
        self._samples += 1
        return Minibatch(
            sample.observation.reshape(shape),
            sample.action.astype(np.int64 if self._layout.is_discrete else np.float32),
            sample.reward,
            sample.discount,
            sample.next_observation.reshape(shape),
            sample.weight,
            sample.row,
        )

    def reprioritize(self, batch: Minibatch, errors: Array) -> None:
        errors = np.asarray(errors, np.float32).reshape(batch.row.shape)
        self._buffer = self._reprioritize(self._buffer, batch.row, errors)

    def state_dict(self) -> dict[str, Any]:
        if self._layout is None:
            return {}
        buffer = jax.tree.map(np.array, self._buffer._replace(rows=self._buffer.rows[: self.count]))
        own = {"layout": tuple(self._layout), "capacity": self._settings.buffer_steps}
        return {**own, "samples": self._samples, "buffer": buffer._asdict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if not state:
            self._layout, self.count, self._samples = None, 0, 0
            return
        saved, settings = ReplayState(**state["buffer"]), self._settings
        was = state["capacity"], saved.levels is not None
        if was != (settings.buffer_steps, settings.prioritized):
            raise InputError(f"that buffer had a size of {was[0]}, and priority={was[1]}")
        self._begin(_Layout(*state["layout"]))
        self.count, self._samples = len(saved.rows), state["samples"]
        self._buffer.rows[: self.count] = saved.rows
        self._buffer = saved._replace(rows=self._buffer.rows)

    def _begin(self, layout: _Layout) -> None:
        self._replay = replay = ReplayBuffer(
            self._settings,
            [Field(slice(0, int(np.prod(layout.obs_shape))))],
            action_shape=layout.action_shape,
            mask_size=1,
            num_envs=layout.num_envs,
            window_steps=layout.num_envs,
            stores_once=False,
        )
        self._layout, self._buffer = layout, replay.init()
        self._add = jax.jit(replay.add, donate_argnums=0)
        self._sample = jax.jit(replay.sample)
        self._reprioritize = jax.jit(replay.update_priorities, donate_argnums=0)
