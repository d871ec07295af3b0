"""Hashes the globals and class attributes of the user's modules, which a script can assign."""

import inspect
import os
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from enum import Enum
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

from sealegs.config.tracking.file_access import is_users
from sealegs.config.values.live_objects import SCRIPT_MODULES
from sealegs.records.inputs import STATE
from sealegs.redaction import is_credential_name
from sealegs.training.inputs.assignments import state_names, varying_names
from sealegs.training.inputs.definitions import Definition, is_script_definition
from sealegs.training.inputs.modules import Unit

Key = tuple[str, str]
"""A module, and the dotted name of a value in it."""

AS_IMPORTED = "as imported"
"""In place of the hash of a value that differs by process, unless it has since been assigned."""
_QUICK_SECONDS = 0.005

_state: dict[str, tuple[Any, set[str]]] = {}
"""By module: its `__spec__`, which a reload replaces, and the names that runs have changed."""
_first_hashes: dict[str, tuple[Any, dict[str, str]]] = {}


class ModuleValues:
    """The values with which one run began. Those that change as it runs are its state."""

    def __init__(self) -> None:
        self._start: dict[str, dict[str, str]] = {}
        self._latest: dict[str, dict[str, str]] = {}
        self._slow: set[Key] = set()

    def note(self, units: Mapping[str, Unit], *, by_run: bool, quick: bool = False) -> None:
        """Take in what has changed since the last call, which was the run's doing or the user's.

        With `quick`, large tables are left for a later call.
        """
        for name in (name for name, unit in units.items() if _is_users_module(unit)):
            if (module := sys.modules.get(name)) is None:
                continue
            before, now = self._latest.get(name), {}
            for key, value in _values(module):
                if quick and before and key in before and (name, key) in self._slow:
                    now[key] = before[key]
                    continue
                began, now[key] = time.process_time(), _hash(value)
                if time.process_time() - began > _QUICK_SECONDS:
                    self._slow.add((name, key))
            self._latest[name] = now
            _kept(_first_hashes, module, now)
            if before is None or not by_run:
                self._start[name] = now
            else:
                changed = {x for x in before.keys() | now.keys() if before.get(x) != now.get(x)}
                _kept(_state, module, set()).update(changed)

    def record(
        self, units: Mapping[str, Unit], *, reads_other_files: bool
    ) -> dict[str, dict[str, str]]:
        """`InputRecord.values`. With `reads_other_files`, an import read a file that may change."""
        files = [unit.file for unit in units.values() if unit.file and _is_users_module(unit)]
        scripts = [unit.source for unit in units.values() if unit.file is None]
        state = state_names(files, {name for source in scripts for name in source.names})
        state |= {name for source in scripts for name in source.assigned}
        varying = varying_names(files, after_any_call=reads_other_files)
        found = {}
        for name in sorted(self._start.keys() & sys.modules.keys()):
            module, hashes = sys.modules[name], dict(self._start[name])
            first = _kept(_first_hashes, module, hashes)
            members = dict(_values(module))
            for key in list(hashes):
                word = key.rpartition(".")[2]
                is_code = isinstance(members.get(key), FunctionType | type)
                if word in varying and not is_code and first.get(key) == hashes[key]:
                    hashes[key] = AS_IMPORTED
                if word in state and not is_code:
                    hashes[key] = STATE
            found[name] = hashes | dict.fromkeys(sorted(_kept(_state, module, set())), STATE)
        return found


def loaded_values() -> dict[str, dict[str, str]]:
    """The hashes in all of the user's modules that this process has imported, as they are now."""
    found = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        is_module = name.partition(".")[0] not in ("sealegs", *SCRIPT_MODULES)
        if is_module and isinstance(file, str) and is_users(file) and module.__name__ == name:
            hashes = {key: _hash(value) for key, value in _values(module)}
            found[name] = hashes | dict.fromkeys(_kept(_state, module, set()), STATE)
    return found


def _kept(store: dict[str, tuple[Any, Any]], module: ModuleType, default: Any) -> Any:
    """What `store` holds for this import of the module."""
    if module.__name__ not in store or store[module.__name__][0] is not module.__spec__:
        store[module.__name__] = module.__spec__, default
    return store[module.__name__][1]


def _is_users_module(unit: Unit) -> bool:
    return unit.file is not None and is_users(unit.file)


def _values(module: ModuleType) -> Iterator[tuple[str, Any]]:
    for name, value in _members(module):
        yield name, value
        is_own_class = isinstance(value, type) and value.__module__ == module.__name__
        if is_own_class and not issubclass(value, Enum):
            yield from ((f"{name}.{key}", member) for key, member in _members(value))


def _members(owner: Any) -> Iterator[tuple[str, Any]]:
    for name, value in list(vars(owner).items()):
        is_pythons = name.startswith(("__", "_abc_")) and not isinstance(value, FunctionType)
        if not (is_pythons or isinstance(value, ModuleType) or is_credential_name(name)):
            yield name, value


def _hash(value: Any) -> str:
    try:
        return _Value([value]).hash
    except Exception:  # such as an array type that cannot be converted, or a lazy proxy
        return type(value).__name__


class _Value(Definition):
    """Also looks into the objects of the user's classes, and leaves out where the project lies."""

    def _value(self, value: Any) -> Any:
        if isinstance(value, str | PurePath) and os.path.isabs(value):  # noqa: PTH117 (faster)
            return PurePath(value).name if PurePath(value).suffix else "/"
        if is_script_definition(value):
            return Definition(value).hash
        if isinstance(value, FunctionType):
            return value.__module__, value.__qualname__
        return value.name if isinstance(value, Enum) else super()._value(value)

    def _container(self, value: Any) -> Any:
        file = getattr(inspect.getmodule(type(value)), "__file__", None)
        is_plain = not isinstance(value, Collection) and hasattr(value, "__dict__")
        if is_plain and isinstance(file, str) and is_users(file):
            return self._value([type(value), dict(_members(value))])
        return super()._container(value)
