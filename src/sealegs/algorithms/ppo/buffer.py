"""PPO's latest steps, with each one's log-probability, value and advantage as first worked out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.task import Task
from sealegs.arrays import Array
from sealegs.buffers.observations import Field, decoded
from sealegs.buffers.rollout import Rollout
from sealegs.buffers.settings import check_memory


class Steps(NamedTuple):
    """Steps to learn from. Every array begins `[rows]`."""

    observation: Array
    mask: Array | None
    action: Array
    log_prob: Array
    value: Array
    advantage: Array
    ended: Array


class BufferState(NamedTuple):
    observations: list[jax.Array]
    rows: jax.Array
    """The rest of each step: its log-probability, value, ending, action and mask."""
    traces: jax.Array
    """Each step's advantage, and the weight in it of its env's next advantage to come."""
    cursor: jax.Array
    """The next row to write, and how many rows are filled."""


class RolloutBuffer:
    """A ring of whole windows. An advantage's trace goes on into the windows that follow it."""

    def __init__(self, task: Task, fields: Sequence[Field], steps: int) -> None:
        self._task, self._fields, self._actions = task, fields, task.actions
        self.capacity = math.ceil(steps / task.window_steps) * task.window_steps
        self._mask_from = 3 + math.prod(task.actions.shape)
        self._width = self._mask_from + task.actions.outputs * task.actions.discrete
        sizes = [4 * self._width, *(field.size * field.dtype.itemsize for field in fields)]
        check_memory(self.capacity, sum(sizes))

    def init(self) -> BufferState:
        return BufferState._make(
            [
                [np.zeros((self.capacity, field.size), field.dtype) for field in self._fields],
                np.zeros((self.capacity, self._width), np.float32),
                np.zeros((2, self.capacity), np.float32),
                np.zeros(2, np.int32),
            ]
        )

    def add(
        self, state: BufferState, steps: Steps, rollout: Rollout, decay: float, order: Array | slice
    ) -> BufferState:
        """Write a window's `steps[order]`, unless none is valid. `decay` is gamma lambda."""
        count, (head, filled) = self._task.window_steps, state.cursor
        valid = jnp.ones_like(rollout.ended) if rollout.valid is None else rollout.valid
        decays = jnp.where(rollout.ended | ~valid, 0, decay)
        reach = jnp.cumprod(decays[::-1], 0)[::-1]
        advantage, weight = state.traces.reshape(2, -1, self._task.num_envs)
        advantage += weight * steps.advantage[: self._task.num_envs] * valid[0]
        traces = jnp.stack([advantage, weight * reach[0]]).reshape(2, -1)

        steps = jax.tree.map(lambda x: x[order], steps)
        mask = jnp.ones((count, self._width - self._mask_from))
        columns = [steps.log_prob, steps.value, steps.ended | ~valid.ravel(), steps.action]
        columns += [mask if steps.mask is None else steps.mask]
        rows = jnp.column_stack([x.reshape(count, x.size // count) for x in columns])
        places = jnp.where(valid.any(), head, self.capacity) + jnp.arange(count)
        added = count * valid.any()
        return BufferState(
            [
                x.at[places].set(field.encode(steps.observation), mode="drop")
                for x, field in zip(state.observations, self._fields, strict=True)
            ],
            state.rows.at[places].set(rows, mode="drop"),
            traces.at[:, places].set(jnp.stack([steps.advantage, reach.ravel()]), mode="drop"),
            jnp.stack([(head + added) % self.capacity, jnp.minimum(filled + added, self.capacity)]),
        )

    def get(self, state: BufferState, rows: Array, *, masked: bool) -> Steps:
        def taken(array: jax.Array) -> jax.Array:
            return array.at[rows].get(mode="promise_in_bounds")

        rest, actions = taken(state.rows), self._actions
        return Steps(
            decoded(self._fields, list(map(taken, state.observations))),
            rest[:, self._mask_from :] > 0 if masked else None,
            rest[:, 3 : self._mask_from].reshape(-1, *actions.shape).astype(actions.dtype),
            rest[:, 0],
            rest[:, 1],
            taken(state.traces[0]),
            rest[:, 2] > 0,
        )
