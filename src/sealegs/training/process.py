"""Settings that JAX reads only as it starts, for a process that exists to train.

The command and sweep workers call this. The library never does: its host's JAX is not its own.
"""

import os
from pathlib import Path

_SMALL_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=65536"
_CACHE_BYTES = 2**29


def prepare_process(threads: int = 1, device: str | None = None) -> None:
    """Call it before JAX is imported, and again once the thread count and the device are known.

    It fixes the thread count, on which exact results depend; compiles small loops to one kernel
    and dispatches synchronously, both for speed; and keeps compiled programs between processes.
    """
    environ = os.environ
    environ["PJRT_NPROC"] = str(threads)
    if "xla_backend_extra_options" not in (flags := environ.get("XLA_FLAGS", "")):
        environ["XLA_FLAGS"] = f"{flags} {_SMALL_LOOPS}".strip()
    cache = Path(environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()) / "sealegs" / "jax"
    defaults = {
        "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false",
        "JAX_COMPILATION_CACHE_DIR": str(cache),
        "JAX_COMPILATION_CACHE_MAX_SIZE": str(_CACHE_BYTES),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.05",
        "POLARS_MAX_THREADS": str(threads),
    }
    if device == "cpu":
        defaults["JAX_PLATFORMS"] = "cpu"
    for name, value in defaults.items():
        environ.setdefault(name, value)
