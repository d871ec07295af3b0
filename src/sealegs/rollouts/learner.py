"""An algorithm with its changing state: the part of an agent that every driver feeds."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from sealegs.algorithms.base import Algorithm, TrainState
from sealegs.algorithms.metrics import MetricVector
from sealegs.algorithms.task import Block
from sealegs.arrays import Array, Namespace, Tree
from sealegs.buffers.rollout import Rollout
from sealegs.errors import RunError, SettingError
from sealegs.rollouts.programs import Programs
from sealegs.trees.layout import TreeLayout
from sealegs.trees.operations import cast_like, on_host

BLOCK_STEPS = 16_384
BLOCK_FLOATS = 2**22
"""Bounds on a block of windows. Random draws depend on them, so changing one changes every run."""
_LARGE = 2**13
"""From this many elements, copying an array costs more than passing it separately."""
FINITE, RESTART = -2, -1
"""Where the two flags stand that follow an update's metrics."""


class PackedState(NamedTuple):
    """A `TrainState` in the form that is cheapest to pass to compiled code."""

    params: list[Array]
    rest: list[Array]
    storage: Tree
    """The buffers. A compiled call uses them up, and returns the next."""


class Packing:
    def __init__(self, example: TrainState) -> None:
        self.params = TreeLayout(example.params, separate_from=_LARGE)
        self._rest = TreeLayout(example[1:-2], separate_from=_LARGE, mixed=True)

    def pack(self, xp: Namespace, state: TrainState) -> PackedState:
        vectors = self.params.flatten(xp, state.params), self._rest.flatten(xp, state[1:-2])
        return PackedState(*vectors, state[-2:])

    def unpack(self, packed: PackedState) -> TrainState:
        params, rest = self.params.unflatten(packed.params), self._rest.unflatten(packed.rest)
        return TrainState(params, *rest, *packed.storage)


class Learner:
    """Gathers steps into windows, and updates the state from each."""

    def __init__(
        self, algorithm: Algorithm, programs: Programs | None = None, block_steps: int = BLOCK_STEPS
    ) -> None:
        self.algorithm, self.programs = algorithm, programs or Programs()
        self.task = task = algorithm.task
        steps = min(block_steps, BLOCK_FLOATS // task.observations.size)
        self.block_windows = max(1, steps // task.window_steps)
        self.step = 0
        """How many steps it has been given."""
        self.birth = 0
        """The step at which it last started afresh."""
        self.pending: Rollout | None = None
        """The steps of the present window, which it has yet to learn from."""
        self.carry = algorithm.policy.initial_carry(task.num_envs)
        initial = algorithm.init()
        self.packing = Packing(initial)
        self.state = initial
        update = partial(_packed_update, algorithm, self.packing)
        self._update = self.programs.jit("update", update, donate_argnums=2)
        self._inputs: TreeLayout | None = None
        self._drawn_for: tuple[int, int, int] | None = None

    @property
    def state(self) -> TrainState:
        """The state, with NumPy arrays in all but its buffers."""
        params, rest, storage = self.packed
        vectors = ([on_host(x) for x in each] for each in (params, rest))
        return self.packing.unpack(PackedState(*vectors, storage))  # type: ignore[call-arg]

    @state.setter
    def state(self, state: TrainState) -> None:
        self.packed = self.packing.pack(np, state)._replace(storage=jax.device_put(state[-2:]))

    @property
    def params(self) -> Tree:
        """The policy's parameters, as NumPy arrays."""
        return self.packing.params.unflatten([np.asarray(x) for x in self.packed.params])

    def block(self, step: int | None = None) -> Block:
        """The block in which `step` lies: by default, the next one to be taken."""
        steps = self.block_windows * self.task.window_steps
        number = (self.step if step is None else step) // steps
        return Block(number, self.block_windows, self.task, self.birth)

    def draws(self, block: Block) -> tuple[Array, Tree]:
        """The block's action noise `[windows, time, envs, ...]`, and the draws of its updates."""
        if self._drawn_for != (key := (block.number, block.birth, self.algorithm.seed)):
            self._drawn_for = key
            self._draws = self.algorithm.noise(block), self.algorithm.draw(block)
            self._columns = jax.tree.leaves(self._draws[1])
            self._structure: Tree = jax.tree.structure(self._draws[1])
        return self._draws

    def add(self, steps: Rollout) -> Rollout | None:
        """Take some more of the present window. Returns the whole of it, once it is full."""
        self.step += steps.reward.size
        if self.pending is not None:
            lengths = len(self.pending.reward), len(steps.reward)
            steps = Rollout._make(map(partial(_joined, lengths=lengths), self.pending, steps))
        self.pending = steps if self.step % self.task.window_steps else None
        # A compiled driver keeps no part of a window, so one that it began stays short.
        return steps if len(steps.reward) == self.task.window_length else None

    def update(self, rollout: Rollout) -> tuple[tuple[str, ...], NDArray[np.float32]]:
        """Learn from the window that has just filled. Returns the metrics' names and values."""
        window = self.step // self.task.window_steps - 1
        if self._drawn_for != (window // self.block_windows, self.birth, self.algorithm.seed):
            self.draws(self.block(self.step - 1))
        row = window % self.block_windows
        steps, draws = [x for x in rollout if x is not None], [x[row, ...] for x in self._columns]
        leaves = steps + draws
        # A rollout gains masks when the environment first publishes one.
        if self._inputs is None or self._inputs.structure.num_leaves != len(leaves):
            inputs = rollout, self._structure.unflatten(draws)
            self._inputs = TreeLayout(inputs, separate_from=_LARGE, mixed=True)
        packed, metrics = self._update(*self.packed, self._inputs, self._inputs.join(np, leaves))
        values = np.asarray(metrics.values)
        self.accept(packed, values)
        return metrics.names, values[:FINITE]

    def accept(self, packed: PackedState, flags: Array) -> None:
        """Take the state that an update returned, and act on the flags that came with it."""
        if not flags[FINITE]:
            self.packed = self.packed._replace(storage=packed.storage)
            raise RunError(
                f"step {self.step}: the learner's weights became NaN or infinite. "
                "Try a lower learning rate, or rewards and observations of a smaller size"
            )
        self.packed = packed
        if flags[RESTART]:
            # So that two buffers are never held at once.
            self.packed = packed._replace(storage=((), packed.storage[1]))
            control = self.state.control._replace(restart=np.zeros((), bool))
            self.state = self.algorithm.restarted(self.state)._replace(control=control)
            self.birth = self.step - self.step % self.task.window_steps
            self.carry = self.algorithm.policy.initial_carry(self.task.num_envs)

    def end_episodes(self) -> None:
        """Say that the next steps do not follow on from the last ones."""
        if not self.algorithm.policy.carry_outlasts_episodes:
            self.carry = self.algorithm.policy.initial_carry(self.task.num_envs)
        if self.pending is not None:
            truncated = np.array(self.pending.truncated)
            truncated[-1] = ~self.pending.terminated[-1]
            self.pending = self.pending._replace(truncated=truncated)


def run_update(
    algorithm: Algorithm, state: TrainState, rollout: Rollout, draws: Tree
) -> tuple[TrainState, MetricVector]:
    """`algorithm.update`, with its metrics and the flags `FINITE` and `RESTART` as one vector."""
    updated, metrics = algorithm.update(state, rollout, draws)
    jax.tree.map_with_path(_check_dtype, state, updated)
    updated = cast_like(state, updated)
    weights = [x for x in jax.tree.leaves(updated.params) if jnp.issubdtype(x.dtype, jnp.floating)]
    flags = jnp.isfinite(sum(x.sum() for x in weights)), updated.control.restart
    values = [jnp.asarray(x, jnp.float32).reshape(()) for x in (*metrics.values(), *flags)]
    return updated, MetricVector(tuple(metrics), jnp.stack(values))


def _check_dtype(path: Tree, before: Array, after: Array) -> None:
    was, now = jax.typeof(before).dtype, jax.typeof(after).dtype
    if jnp.issubdtype(now, jnp.floating) and not jnp.issubdtype(was, jnp.floating):
        name = jax.tree_util.keystr(path, simple=True, separator="/")
        raise SettingError(
            (), f"the state {name} starts as {was} and becomes a float. Start at 0.0"
        )


def _packed_update(
    algorithm: Algorithm,
    packing: Packing,
    params: list[Array],
    rest: list[Array],
    storage: Tree,
    layout: TreeLayout,
    inputs: list[Array],
) -> tuple[PackedState, MetricVector]:
    state = packing.unpack(PackedState(params, rest, storage))
    state, metrics = run_update(algorithm, state, *layout.unflatten(inputs))
    return packing.pack(jnp, state), metrics


def _joined(first: Array | None, second: Array | None, lengths: tuple[int, int]) -> Array | None:
    """One column of two parts of a window. A part without masks allowed every action."""
    example = second if first is None else first
    if example is None:
        return None
    parts = [
        np.ones((length, *example.shape[1:]), bool) if part is None else part
        for part, length in zip((first, second), lengths, strict=True)
    ]
    return np.concatenate(parts)
