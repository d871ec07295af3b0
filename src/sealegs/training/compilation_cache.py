"""JAX's persistent compilation cache: the user's if they have set one, and otherwise our own."""

import functools
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
from filelock import FileLock
from jax._src import compilation_cache

from sealegs.user_cache import cache_directory

_MAX_BYTES = 2**29


def use_compilation_cache() -> None:
    """Cache compiled programs under `XDG_CACHE_HOME`, unless JAX has been given a directory.

    Our size limit must never apply to the user's directory. It makes JAX evict their entries, and
    fail at every write if those were stored without a limit.
    """
    config: Any = jax.config
    if config.jax_compilation_cache_dir is not None:
        return
    try:
        directory = cache_directory() / "jax"
        directory.mkdir(parents=True, exist_ok=True)
        _add_missing_access_times(directory)
    except (OSError, RuntimeError):  # no home to write in, as in many containers
        return
    config.update("jax_compilation_cache_dir", str(directory))
    if "JAX_COMPILATION_CACHE_MAX_SIZE" not in os.environ:
        config.update("jax_compilation_cache_max_size", _MAX_BYTES)
    # JAX has no public way to drop an entry, and never replaces one that it cannot read.
    with suppress(AttributeError):
        read = compilation_cache.get_executable_and_time
        compilation_cache.get_executable_and_time = _discarding_damage(read, directory)


def _add_missing_access_times(directory: Path) -> None:
    """A process that is killed between an entry's two files makes every later write fail."""
    (directory / ".lockfile").touch()
    names = {path.name for path in directory.iterdir()}
    for key in (name.removesuffix("-cache") for name in names if name.endswith("-cache")):
        if f"{key}-atime" not in names:
            (directory / f"{key}-atime").touch()


def _discarding_damage(read: Callable[..., Any], directory: Path) -> Any:
    """`read`, for which a damaged entry is a miss. JAX then compiles it and writes it again."""

    @functools.wraps(read)
    def read_or_discard(key: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return read(key, *args, **kwargs)
        except Exception:
            with FileLock(directory / ".lockfile", timeout=10):
                (directory / f"{key}-cache").unlink()
            return None, None

    return read_or_discard
