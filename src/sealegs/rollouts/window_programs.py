"""Calling the compiled loop over windows: for one run, or under `vmap` for several."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.errors import RunError
from sealegs.rollouts.learner import PackedState, Packing
from sealegs.rollouts.programs import Programs, default_device
from sealegs.rollouts.scan import LoopState, WindowInputs, WindowOutputs, run_windows
from sealegs.trees.operations import get_row, is_key, on_host, set_row

_CALL_SECONDS = 1.0
"""How long a vmapped call should take, and so how long a signal may wait for it."""


class WindowCall(NamedTuple):
    packed: PackedState
    loop: LoopState
    inputs: WindowInputs
    rows: range
    """The windows of `inputs` to run. A call may stop short, but runs at least one."""
    keeps_storage: bool
    """If not, the call may use up the buffers."""


class WindowResult(NamedTuple):
    packed: PackedState
    loop: LoopState
    outputs: WindowOutputs
    """NumPy arrays, with a row for each window that was run."""


class SingleProgram:
    def __init__(self, window: Callable[..., Tree], packing: Packing, programs: Programs) -> None:
        program = partial(run_windows, jax.jit(window), packing)
        self._run = programs.jit("windows", program, donate_argnums=2)

    def __call__(self, call: WindowCall) -> WindowResult:
        params, rest, storage = call.packed
        storage = jax.tree.map(jnp.copy, storage) if call.keeps_storage else storage
        bounds = np.array([call.rows.start, call.rows.stop], np.int32)
        packed, loop, outputs, last = self._run(
            params, rest, storage, call.loop, call.inputs, bounds
        )
        rows = slice(call.rows.start, int(last))
        return WindowResult(packed, loop, jax.tree.map(lambda x: np.asarray(x)[rows], outputs))


class VmappedProgram:
    """Always runs `width` lanes, because XLA rounds differently for another shape.

    An empty lane repeats another's work. `vmap` goes around the window and not around the loop,
    where it would copy every buffer at each window. So all lanes stop as soon as one does.
    """

    def __init__(
        self, window: Callable[..., Tree], packing: Packing, programs: Programs, width: int
    ) -> None:
        program = partial(run_windows, jax.jit(jax.vmap(window)), _VmappedPacking(packing))
        self.compiled = programs.jit(f"windows of {width}", program, donate_argnums=2)
        self._repeat = programs.jit(f"repeat {width}", partial(_repeated, width))
        self._set_row = programs.jit("set row", set_row, donate_argnums=0)
        self._get_row = programs.jit("get row", get_row)
        self._width, self._device, self._most_windows = width, default_device(), 1

    def __call__(self, calls: Mapping[int, WindowCall]) -> dict[int, WindowResult]:
        try:
            with jax.default_device(self._device):
                return self._run(calls)
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            problem = f"{self._width} seeds in one program need more memory than the device has"
            raise RunError(f"{problem}. Lower the sweep's vmap_seeds") from error

    def _run(self, calls: Mapping[int, WindowCall]) -> dict[int, WindowResult]:
        filler = next(iter(calls.values()))
        lanes = [calls.get(index, filler) for index in range(self._width)]
        count = min(self._most_windows, *(len(call.rows) for call in lanes))
        # The buffers stay on the device. The rest is small, and cheaper to join on the host.
        storage = self._repeat(filler.packed.storage)
        if has_storage := bool(jax.tree.leaves(storage)):
            for index, call in calls.items():
                storage = self._set_row(storage, index, call.packed.storage)
        params, rest, loop = jax.tree.map(_stacked, *((*x.packed[:2], x.loop) for x in lanes))
        starts = [call.rows.start for call in lanes]
        inputs = jax.tree.map(partial(_aligned, starts, count), *(x.inputs for x in lanes))

        started, bounds = time.perf_counter(), np.array([0, count], np.int32)
        packed, loop, outputs, last = self.compiled(params, rest, storage, loop, inputs, bounds)
        done = int(last)
        if done == count:
            fit = int(count * _CALL_SECONDS / (time.perf_counter() - started))
            self._most_windows = max(1, min(16 * self._most_windows, fit))

        small, structure = jax.tree.flatten((*packed[:2], loop))
        small = list(map(on_host, small))
        outputs = jax.tree.map(lambda x: np.asarray(x)[:done], outputs)
        results = {}
        for index in calls:
            params, rest, loop = jax.tree.unflatten(structure, [x[index] for x in small])
            storage = self._get_row(packed.storage, index) if has_storage else packed.storage
            own = jax.tree.map(partial(_column, index), outputs)
            results[index] = WindowResult(PackedState(params, rest, storage), loop, own)
        return results


class _VmappedPacking(Packing):
    def __init__(self, packing: Packing) -> None:
        self._one = packing

    def pack(self, xp: Namespace, state: Any) -> PackedState:
        return jax.vmap(partial(self._one.pack, xp))(state)

    def unpack(self, packed: PackedState) -> Any:
        return jax.vmap(self._one.unpack)(packed)


def _repeated(width: int, tree: Tree) -> Tree:
    return jax.tree.map(lambda x: jnp.broadcast_to(x, (width, *x.shape)), tree)


def _stacked(*leaves: Array) -> Array:
    return jnp.stack(leaves) if is_key(leaves[0]) else np.stack(leaves)


def _aligned(starts: Sequence[int], count: int, *leaves: Array) -> Array:
    """`[windows, lanes, ...]`, in which each lane's next window is the first."""
    joined = np.zeros((len(leaves[0]), len(leaves), *leaves[0].shape[1:]), leaves[0].dtype)
    for index, (start, leaf) in enumerate(zip(starts, leaves, strict=True)):
        joined[:count, index] = leaf[start : start + count]
    return joined


def _column(index: int, array: Array) -> Array:
    return array[:, index]
