"""What a run was made with: the user's code, the libraries and the machine."""

import functools
import importlib.metadata
import inspect
import os
import platform
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import xxhash

from sealegs.config.values.live_objects import SCRIPT_MODULES
from sealegs.errors import PACKAGE_FOLDER
from sealegs.rollouts.lanes import Lane

_LIBRARIES = ("jax", "jaxlib", "optax", "gymnasium", "numpy", "polars", "torch", "gymnax", "mujoco")
_NOT_THE_USERS = tuple(
    {sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")} | {PACKAGE_FOLDER}
)


def code_hashes(roots: Iterable[Any]) -> dict[str, str]:
    """A hash for each module that defines one of `roots`, and for the user's modules behind those.

    A script or notebook also holds settings and plots, so there only the definitions themselves
    count, with whatever they refer to.
    """
    hashes: dict[str, str] = {}
    pending, seen = [(root, True) for root in roots], set()
    while pending:
        thing, is_root = pending.pop()
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        module = thing if isinstance(thing, ModuleType) else inspect.getmodule(thing)
        file = getattr(module, "__file__", None)
        if isinstance(thing, FunctionType | type) and thing.__module__ in SCRIPT_MODULES:
            referred: list[Any] = []
            text = repr(list(_outline(thing, referred)))
            # Two lambdas share a name, so the second one's hash takes in the first's.
            name = f"{thing.__module__}.{thing.__qualname__}"
            hashes[name] = xxhash.xxh3_64_hexdigest((hashes.get(name, "") + text).encode())
            pending += [(each, False) for each in referred]
        elif module is None or module.__name__.partition(".")[0] == "sealegs":
            continue
        elif file and module.__name__ not in (*hashes, "__main__") and Path(file).is_file():
            is_users = not file.startswith(_NOT_THE_USERS) and "site-packages" not in file
            if is_root or is_users:
                source = Path(file).read_bytes().replace(b"\r\n", b"\n")
                hashes[module.__name__] = xxhash.xxh3_64_hexdigest(source)
            if is_users:
                pending += [(each, False) for each in vars(module).values() if _is_code(each)]
    return dict(sorted(hashes.items()))


def hashed_modules(hashes: Iterable[str]) -> set[str]:
    """The modules behind `code_hashes`. The run has imported them, so its checkpoint may too."""
    modules = {"__main__" if name.startswith("__main__.") else name for name in hashes}
    return modules & sys.modules.keys()


def _is_code(thing: Any) -> bool:
    return isinstance(thing, ModuleType | FunctionType | type)


def _outline(thing: Any, referred: list[Any]) -> Iterator[Any]:
    """What a definition does, without where it stands. Code that it names goes into `referred`."""
    if isinstance(thing, type):
        referred += thing.__bases__
        for name, member in sorted(vars(thing).items()):
            member = getattr(member, "fget", None) or getattr(member, "__func__", member)
            if isinstance(member, FunctionType) or not name.startswith("_"):
                yield name, *_outline(member, referred)
    elif isinstance(thing, FunctionType):
        yield _data(thing.__defaults__), _data(thing.__kwdefaults__)
        for code in _nested(thing.__code__):
            values = [thing.__globals__.get(name) for name in code.co_names]
            referred += filter(_is_code, values)
            yield code.co_code, code.co_names, _data(code.co_consts), _data(values)
    else:
        yield _data(thing)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _data(value: Any) -> Any:
    """Plain values as they are, and anything else as its type."""
    if isinstance(value, dict):
        return _data(list(value.items()))
    if isinstance(value, list | tuple):
        return list(map(_data, value))
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    return value if isinstance(value, int | float | str | bytes | None) else type(value).__name__


def versions() -> dict[str, str]:
    loaded = {name: getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES}
    found = {name: str(version) for name, version in loaded.items() if version}
    return {"sealegs": _own_version(), "python": platform.python_version(), **found}


def machine(device: str, lane: Lane | None) -> dict[str, Any]:
    """What equal bytes depend on, besides the libraries."""
    threads = os.environ.get("PJRT_NPROC") or os.cpu_count() or 1
    facts = {"processor": _processor(), "threads": int(threads), "device": device}
    if device == "gpu":
        facts["gpu"] = sys.modules["jax"].devices(device)[0].device_kind
    return facts if lane is None else facts | {"lane": [lane.index, lane.width]}


def git_commit() -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=5, check=False)
        return result.stdout.strip() or None
    return None


@functools.cache
def _own_version() -> str:
    return importlib.metadata.version("sealegs")


@functools.cache
def _processor() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
