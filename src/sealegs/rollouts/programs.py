"""Compiled functions, which runs that differ only in their seeds can share."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Self

import jax

from sealegs.rollouts.lanes import Lane

COMPILER_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    # The default schedule hands kernels of a microsecond to another thread, which costs more.
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}
GPU_COMPILER_OPTIONS: dict[str, Any] = {
    # Otherwise sums are taken in any order, and kernels are chosen by timing them.
    "xla_gpu_deterministic_ops": True,
}


class Programs:
    def __init__(self) -> None:
        self._by_role: dict[str, Callable[..., Any]] = {}
        self.lane: Lane | None = None
        """The run's place in a vmapped program, if it has one."""

    def in_lane(self, lane: Lane | None) -> Self:
        """The same programs, for a run in this lane."""
        view = copy.copy(self)
        view.lane = lane
        return view

    def concurrently(self) -> AbstractContextManager[None]:
        """A context for slow work that is the run's alone, during which other lanes may go on."""
        return nullcontext() if self.lane is None else self.lane.concurrently()

    def jit(self, role: str, function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        """`jax.jit(function)`, or else the first function that was given for this role."""
        if role not in self._by_role:
            compiler_options = COMPILER_OPTIONS
            if default_device().platform == "gpu":
                function, compiler_options = partial(_in_float32, function), GPU_COMPILER_OPTIONS
            self._by_role[role] = jax.jit(function, compiler_options=compiler_options, **options)
        return self._by_role[role]


def default_device() -> Any:
    """Where JAX would now put a new array."""
    config: Any = jax.config
    chosen = config.jax_default_device
    return jax.devices(chosen)[0] if isinstance(chosen, str | None) else chosen


def _in_float32(function: Callable[..., Any], *arguments: Any) -> Any:
    """A GPU multiplies in TF32 by default, and would not learn the policy that NumPy acts."""
    config: Any = jax.config
    with jax.default_matmul_precision(config.jax_default_matmul_precision or "float32"):
        return function(*arguments)
