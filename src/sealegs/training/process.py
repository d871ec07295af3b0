"""Settings that JAX reads only as it starts, for a process that exists to train.

The command and sweep workers call this. The library never does: its host's JAX is not its own.
"""

import atexit
import gc
import os
from typing import Any

SMALL_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=65536"
"""Compiles a loop over small arrays to one kernel. No single program can ask for this."""
_ALLOCATIONS_PER_COLLECTION = 100_000


def prepare_process(threads: int = 1, device: str | None = None) -> None:
    """Call it before JAX is imported, and again with the device just before training.

    It fixes the thread count, on which exact results depend. For speed it compiles small loops to
    one kernel, dispatches synchronously, and keeps compiled programs.
    """
    # Importing and tracing make many lasting objects, which the collector need not go over.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    environ = os.environ
    environ["PJRT_NPROC"] = str(threads)
    flags = environ.get("XLA_FLAGS", "")
    if SMALL_LOOPS.partition("=")[0] not in flags:
        environ["XLA_FLAGS"] = f"{flags} {SMALL_LOOPS}".strip()
    defaults = {
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.05",
        "POLARS_MAX_THREADS": str(threads),
        # JAX would take three quarters of a GPU at once, and leave no room for a second worker.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    for name, value in defaults.items():
        environ.setdefault(name, value)
    if device is not None:
        import jax

        from sealegs.training.compilation_cache import use_compilation_cache

        use_compilation_cache()
        config: Any = jax.config
        config.update("jax_cpu_enable_async_dispatch", False)
        # Not by its variable: a plugin may have imported JAX, and a worker may want the GPU.
        if device == "cpu" and not config.jax_platforms:
            config.update("jax_platforms", "cpu")
