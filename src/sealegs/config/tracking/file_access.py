"""Logs which files the user's code reads, writes and imports, through Python's audit events.

The log covers the whole process, since a module or a cache that an earlier run filled is not
read again by a later one.
"""

import functools
import os
import re
import sys
import sysconfig
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType, FunctionType, ModuleType
from typing import Any, Literal

from sealegs.config.tracking.file_hashes import Stamp, current_hash, stamp_of
from sealegs.config.values.live_objects import SCRIPT_MODULES
from sealegs.errors import PACKAGE_FOLDER

Kind = Literal["read", "write", "import", "list", "mention"]
"""`mention` is a path handed to a program or a database, which may read it or write it."""

_LIBRARY_FOLDERS = tuple(
    folder + os.sep
    for folder in (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), PACKAGE_FOLDER)
)
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/etc/", "/usr/share/", "/usr/lib/")
_TOOLING = ("importlib._b", "importlib.metadata", "linecache", "zipimport", "jax._src.lru_cache")
"""Modules that open files on their own account, whoever is further up the stack."""
_MAX_PATHS_OUTSIDE_RUNS = 10_000
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND


@dataclass
class Access:
    """One way in which a file was used."""

    path: str
    kind: Kind
    callers: tuple[str, ...]
    """Outermost first: a module's file, or the dotted name of a function in a script."""
    stamp: Stamp | None
    at_import: bool
    reachable: Sequence[tuple[dict[str, Any], tuple[str, ...]]] = field(repr=False)
    """Each caller's globals, and the names that it uses."""
    before: list[Any] = field(repr=False)

    def may_be_cached(self, states: dict[Any, list[Any]]) -> bool:
        """Whether the callers' global state has changed since, and so may hold what was read.

        `states` keeps the present ones, which the many accesses of one function have in common.
        """
        if self.at_import or self.kind == "import":
            return True
        key = tuple((id(namespace), names) for namespace, names in self.reachable)
        if key not in states:
            states[key] = _state(self.reachable)
        return states[key] != self.before


Key = tuple[str, Kind, tuple[str, ...]]
Watch = dict[Key, tuple[Stamp | None, Stamp | None]]
"""The accesses during one run, with the file's version at the first and at the latest."""

log: dict[Key, Access] = {}
imported: dict[str, Stamp | None] = {}
"""The version of each of the user's modules that this process ran last."""
_watches: list[Watch] = []
_thread = threading.local()


@functools.cache
def start_logging() -> None:
    """Call it before the user's code is imported. Python cannot remove an audit hook."""
    sys.addaudithook(_on_event)


@contextmanager
def watching(watch: Watch) -> Iterator[None]:
    """Also collect the accesses within the block in `watch`."""
    start_logging()
    _watches.append(watch)
    try:
        yield
    finally:
        _watches[:] = [x for x in _watches if x is not watch]


def is_users(path: str) -> bool:
    """Whether a file is outside Python, Sealegs and the installed packages."""
    is_installed = "site-packages" in path or "dist-packages" in path
    return not is_installed and not path.startswith(_LIBRARY_FOLDERS)


def is_data(path: str) -> bool:
    """Whether a file can be an input of a run: it is no part of a library or of the system."""
    return is_users(path) and not path.startswith(_SYSTEM_FOLDERS) and "__pycache__" not in path


def _opened(path: Any, mode: str | None, flags: int) -> list[tuple[Any, Kind]]:
    return [(path, "write" if flags & _WRITING else "mention" if flags & os.O_RDWR else "read")]


def _started(_: Any, arguments: Any, folder: Any, __: Any) -> list[tuple[Any, Kind]]:
    words = [arguments] if isinstance(arguments, str | bytes | os.PathLike) else arguments
    names = {x for word in map(os.fsdecode, words) for x in (word, *re.split(r"[\s=<'\"]+", word))}
    return [(Path(os.fsdecode(folder or "."), x), "mention") for x in names]


_EVENTS: dict[str, Any] = {
    "open": _opened,
    "exec": lambda code: [(code.co_filename, "import")] if code.co_name == "<module>" else [],
    "os.system": lambda command: _started(None, command, None, None),
    "os.rename": lambda source, target, *_: [(source, "write"), (target, "write")],
    "os.remove": lambda path, folder: [(path, "write")] if folder == -1 else [],
    "os.listdir": lambda path: [(path, "list")],
    "os.scandir": lambda path: [(path, "list")],
    "ctypes.dlopen": lambda path: [(path, "mention")],
    "sqlite3.connect": lambda path: [(path, "mention")],
    "subprocess.Popen": _started,
}


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or getattr(_thread, "is_busy", False):
        return
    _thread.is_busy = True  # hashing a file opens it
    # An error here would fail the caller's own operation.
    try:
        with suppress(Exception):
            for name, kind in _EVENTS[event](*arguments):
                if isinstance(name, str | bytes | os.PathLike):
                    _record(os.path.abspath(os.fsdecode(name)), kind, sys._getframe(1))  # noqa: PTH100
    finally:
        _thread.is_busy = False


def _record(path: str, kind: Kind, frame: FrameType) -> None:
    if not is_data(path):
        return
    if kind == "import":
        if stamp_of(path) is None:
            return
        _note_import(path)
    frames = _calling_frames(frame, is_import=kind == "import")
    if not frames:
        return
    at_import = _is_importing(frames[0])
    is_wanted = bool(_watches) or at_import
    if not is_wanted and (kind == "write" or len(log) > _MAX_PATHS_OUTSIDE_RUNS):
        return
    key, stamp = (path, kind, tuple(dict.fromkeys(map(_caller, frames)))), stamp_of(path)
    if stamp is None and (kind == "mention" or (kind == "read" and os.path.exists(path))):  # noqa: PTH110
        return
    if key not in log or (kind != "write" and log[key].stamp != stamp):
        reachable = [
            (x.f_globals, (x.f_code.co_qualname.partition(".")[0], *x.f_code.co_names))
            for x in (frames if kind != "write" else ())
        ]
        log[key] = Access(*key, stamp, at_import, reachable, _state(reachable))
    for watch in _watches:
        if kind == "read" and key not in watch:
            current_hash(path)  # now, in case it is edited before the run is next saved
        watch[key] = watch.get(key, (stamp,))[0], stamp


def _note_import(path: str) -> None:
    if path in imported:  # a reload, which reads its files afresh
        for key in [key for key in list(log) if path in key[2]]:
            del log[key]
    imported[path] = stamp_of(path)
    current_hash(path)


def _calling_frames(frame: FrameType | None, *, is_import: bool) -> list[FrameType]:
    """The user's frames, outermost first, up to a module that is being imported or to Sealegs.

    The frame that Sealegs called counts too, since an environment may be an installed package.
    """
    frames: list[FrameType] = []
    has_own = False
    while frame is not None:
        module, file = str(frame.f_globals.get("__name__")), frame.f_globals.get("__file__")
        if module.startswith("sealegs."):
            break
        if module.startswith(_TOOLING) and not is_import and not has_own:
            return []
        is_own = module in SCRIPT_MODULES or (isinstance(file, str) and is_users(file))
        has_own |= is_own
        if is_own or (file and "-packages" in file and (_watches or _is_importing(frame))):
            frames.append(frame)
        if _is_importing(frame):
            break
        frame = frame.f_back
    return frames[::-1]


def _is_importing(frame: FrameType) -> bool:
    is_module = frame.f_code.co_name == "<module>" and "__file__" in frame.f_globals
    return is_module and frame.f_globals.get("__name__") not in SCRIPT_MODULES


def _caller(frame: FrameType) -> str:
    module = frame.f_globals.get("__name__")
    if module in SCRIPT_MODULES:
        return f"{module}.{frame.f_code.co_qualname}"
    return str(frame.f_globals["__file__"])


def _state(reachable: Sequence[tuple[dict[str, Any], tuple[str, ...]]]) -> list[Any]:
    """A summary of the values that some functions can reach, which changes if they store any."""
    return [
        _summary(namespace[name], names, 3)
        for namespace, names in reachable
        if namespace.get("__name__") in SCRIPT_MODULES or is_users(namespace["__file__"])
        for name in names
        if name in namespace
    ]


def _summary(value: Any, names: tuple[str, ...], depth: int) -> Any:
    if isinstance(value, staticmethod | classmethod):
        value = value.__func__
    if isinstance(value, dict | list | set):
        items = list(value.values())[:100] if isinstance(value, dict) else []
        return id(value), len(value), list(map(id, items))
    if isinstance(value, functools._lru_cache_wrapper):
        cache = value.cache_info()  # a full one takes a new entry without growing
        return object() if cache.currsize == cache.maxsize else cache.currsize
    members = getattr(value, "__dict__", {}) if depth else {}
    if isinstance(value, ModuleType) and not is_users(members.get("__file__") or __file__):
        return id(value)
    parts = [members[name] for name in names if name in members]
    if isinstance(value, FunctionType) and depth:
        parts += value.__defaults__ or ()
        parts += [cell.cell_contents for cell in value.__closure__ or ()]
    return id(value), [_summary(part, names, depth - 1) for part in parts]
