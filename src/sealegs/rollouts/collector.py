"""Running the step with NumPy, and keeping its rows, for a loop that is written in Python."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sealegs.algorithms.task import Block, generator
from sealegs.arrays import Array
from sealegs.buffers.rollout import Rollout
from sealegs.envs.vector.output import EnvOutput
from sealegs.rollouts.learner import Learner
from sealegs.rollouts.step import Rows, Step
from sealegs.rollouts.transform import Conditions


class Collector:
    """Has a row for each timestep of the learner's present block.

    The caller steps the environment between `act` and `observe`, and writes what it returned into
    the same row of `output`.
    """

    def __init__(self, learner: Learner, step: Step, signals: int = 0) -> None:
        self._learner, self._step, self._signals = learner, step, signals
        self.is_masked = self.has_labels = False
        """Whether the masks, and the labels in `output`, mean anything."""
        layout = learner.packing.params
        self._vectors = list(map(np.zeros, layout.sizes, layout.dtypes))
        self._tree = layout.unflatten(self._vectors)
        """Views of `_vectors`. Copying into those costs less than new views after each update."""

    def open(self, seed: int) -> int:
        """Make room for the block of the learner's next step, and return that step's row."""
        learner, policy = self._learner, self._step.policy
        block, task = learner.block(), learner.task
        self.length = block.windows * task.window_length
        self.origin = block.number * self.length
        """The timestep of the first row."""
        shape, actions = (self.length, task.num_envs), policy.actions
        choices = actions.outputs if actions.discrete else 0
        self.output = EnvOutput.zeros(shape, task.observations.size, choices, self._signals)
        self._observation = np.zeros((*shape, policy.observations.size), np.float32)
        self._mask = np.ones((*shape, choices), bool)
        self._action = np.zeros((*shape, *actions.shape), actions.dtype)
        self._carries = np.zeros((2, *shape, policy.carry_size), np.float32)
        self._sensor = sensor_noise(block, seed) if self._step.transform.is_noisy else None
        self._birth = -1
        self.refresh()
        return learner.step // task.num_envs - self.origin

    def refresh(self) -> None:
        """Act with the learner's latest parameters."""
        learner = self._learner
        for own, latest in zip(self._vectors, learner.packed.params, strict=True):
            own[:] = latest
        self._params = self._step.policy.prepare(np, self._tree)
        if learner.birth != self._birth:
            block = learner.block(self.origin * learner.task.num_envs)
            noise = learner.draws(block)[0]
            self._birth, self._noise = learner.birth, noise.reshape(self.length, *noise.shape[2:])

    def act(
        self,
        row: int,
        observation: Array,
        mask: Array | None,
        now: Conditions | None,
        raw: Sequence[Any] | None,
    ) -> Array:
        """The command for each env."""
        sensor = None if self._sensor is None else self._sensor[row]
        self._observation[row], mask, self._action[row], command, self._acted = self._step.act(
            np,
            self._params,
            self._learner.carry,
            observation,
            mask,
            self._noise[row],
            now,
            sensor,
            raw,
        )
        if mask is not None:
            self._mask[row] = mask
        return command

    def observe(self, row: int, now: Conditions) -> None:
        """Move the carry on. Only a policy that has one needs this."""
        learner, output = self._learner, EnvOutput._make([x[row] for x in self.output])
        sensor = None if self._sensor is None else self._sensor[row + 1]
        assert self._acted is not None
        acted = self._acted, self._observation[row], self._action[row]
        self._carries[0, row] = learner.carry
        self._carries[1, row] = learner.carry = self._step.observe(
            np, self._params, *acted, output, now, sensor
        )

    def rows(self, span: slice) -> Rows:
        observation, mask, reward, terminated, truncated, signals, previous, label = self.output
        output = EnvOutput(
            observation[span],
            mask[span] if self.is_masked else None,
            reward[span],
            terminated[span],
            truncated[span],
            signals[span],
            previous[span],
            label[span] if self.has_labels else None,
        )
        carry, next_carry = self._carries[:, span] if self._carries.size else (None, None)
        own_mask = self._mask[span] if self.is_masked else None
        return Rows(
            self._observation[span], own_mask, self._action[span], carry, next_carry, output
        )

    def rollout(self, span: slice, conditions: Conditions) -> Rollout:
        sensor = None if self._sensor is None else self._sensor[span.start + 1 : span.stop + 1]
        return self._step.finalize(np, self.rows(span), conditions, sensor)

    def row_state(self, row: int) -> dict[str, Any]:
        """A step that is under way, for a checkpoint."""
        carry = None if self._acted is None else np.array(self._acted)
        return {"columns": [np.array(x[row]) for x in self._columns()], "carry": carry}

    def load_row(self, row: int, state: Mapping[str, Any]) -> None:
        for column, saved in zip(self._columns(), state["columns"], strict=True):
            column[row] = saved
        self._acted = state["carry"]

    def _columns(self) -> list[Any]:
        return [self._observation, self._mask, self._action, *self._carries, *self.output]


def sensor_noise(block: Block, seed: int) -> Array:
    """`[time + 1, envs, size]` normal draws: a row per state, with the next block's first."""
    task = block.task
    shape = (task.num_envs, task.observations.size)
    inner = (block.windows * task.window_length - 1, *shape)
    first, last = (
        generator(seed, "first sensors", block.number + n).standard_normal((1, *shape), np.float32)
        for n in range(2)
    )
    rest = block.generator(seed, "sensors").standard_normal(inner, np.float32)
    return np.concatenate([first, rest, last])
