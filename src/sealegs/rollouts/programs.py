"""Compiled functions, which runs that differ only in their seeds can share."""

from collections.abc import Callable
from typing import Any

import jax

COMPILER_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    # The default schedule hands kernels of a microsecond to another thread, which costs more.
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}


class Programs:
    def __init__(self) -> None:
        self._by_role: dict[str, Callable[..., Any]] = {}

    def jit(self, role: str, function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        """`jax.jit(function)`, or else the first function that was given for this role."""
        if role not in self._by_role:
            self._by_role[role] = jax.jit(function, compiler_options=COMPILER_OPTIONS, **options)
        return self._by_role[role]
