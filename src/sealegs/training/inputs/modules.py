"""Follows imports from some classes and functions to all of the user's code behind them."""

import ast
import functools
import importlib.util
import inspect
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import PurePath
from types import ModuleType
from typing import Any

from sealegs.config.tracking import file_access
from sealegs.config.tracking.file_access import is_users
from sealegs.config.tracking.file_hashes import Stamp, hash_since, parse_python, stamp_of
from sealegs.config.values.live_objects import SCRIPT_MODULES
from sealegs.training.inputs.definitions import Definition, is_script_definition

_first_seen: dict[str, Stamp | None] = {}
"""For modules that were imported before `file_access` began to log."""


@dataclass
class Source:
    """What the text of a module or of a script's definition contains."""

    imports: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    """The names of the functions that it calls, at least."""
    strings: set[str] = field(default_factory=set)
    """An f-string has `{}` in place of each field."""
    assigned: set[str] = field(default_factory=set)
    """The attributes that a script's definition assigns."""


@dataclass(frozen=True)
class Unit:
    """A module, or one definition in a script."""

    name: str
    hash: str
    file: str | None
    source: Source


def find_units(
    roots: Iterable[Any],
    definitions: dict[Any, Definition],
    *,
    packages: Collection[str] = (),
    strings: Iterable[str] = (),
) -> dict[str, Unit]:
    """The modules that define `roots`, and the user's modules that those have imported so far.

    Args:
        roots: Modules, classes and functions.
        definitions: A cache, since a definition may refer to a large table.
        packages: Installed packages whose modules count as the user's.
        strings: Settings, which may name a module for `importlib.import_module`.
    """
    units: dict[str, Unit] = {}
    pending, seen = [(root, True) for root in roots], dict[int, Any]()
    for thing, is_root in pending:
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if is_script_definition(thing):
            if thing not in definitions:
                definitions[thing] = Definition(thing)
            unit, referred = _script_unit(thing, definitions[thing], units), definitions[thing].code
        elif found := _module_unit(thing, is_root=is_root, packages=packages):
            unit, referred = found, []
        else:
            continue
        if unit.name in units:
            continue
        units[unit.name], source = unit, unit.source
        names = source.imports | ({unit.name} if unit.file and is_users(unit.file) else set())
        if not source.names.isdisjoint(("import_module", "__import__")):
            names |= source.strings | set(strings)
            names |= {x.replace("{}", y) for x in source.strings if "{}" in x for y in strings}
        modules = [sys.modules.get(name) for name in sorted(_with_parents(names))]
        pending += [(each, False) for each in (*referred, *filter(None, modules))]
    return units


def hash_module(name: str) -> str | None:
    """The hash of a module, without importing it. None if there is no such module."""
    if file := getattr(sys.modules.get(name), "__file__", None):
        return _hash_loaded(file)
    folders, spec = None, None
    for part in name.split("."):
        # Only the last part is given: a nested namespace package would look its parent up.
        if folders == [] or (spec := PathFinder.find_spec(part, folders)) is None:
            return None
        folders = list(spec.submodule_search_locations or ())
    return hash_since(spec.origin, stamp_of(spec.origin)) if spec and spec.origin else None


def _hash_loaded(file: str) -> str:
    return hash_since(
        file, file_access.imported.get(file) or _first_seen.setdefault(file, stamp_of(file))
    )


def _script_unit(thing: Any, found: Definition, taken: Collection[str]) -> Unit:
    name = f"{thing.__module__}.{thing.__qualname__}"
    while name in taken:  # two lambdas share a name
        name += "'"
    imports = found.imports | {x.__name__ for x in found.code if isinstance(x, ModuleType)}
    return Unit(name, found.hash, None, Source(imports, found.names, found.strings, found.assigned))


def _module_unit(thing: Any, *, is_root: bool, packages: Collection[str]) -> Unit | None:
    module = thing if isinstance(thing, ModuleType) else inspect.getmodule(thing)
    file = getattr(module, "__file__", None)
    if module is None or not isinstance(file, str) or stamp_of(file) is None:
        return None
    package = module.__name__.partition(".")[0]
    if package in ("sealegs", *SCRIPT_MODULES):
        return None
    if not is_users(file) and package not in packages:
        return Unit(module.__name__, _hash_loaded(file), file, Source()) if is_root else None
    source = _read_source(file, module.__package__, stamp_of(file))
    values = {
        str(value)
        for name, value in list(vars(module).items())
        if isinstance(value, str | PurePath) and not name.startswith("__")
    }
    source = Source(source.imports, source.names, source.strings | values)
    return Unit(module.__name__, _hash_loaded(file), file, source)


@functools.lru_cache(maxsize=1024)
def _read_source(file: str, package: str | None, _: Stamp | None) -> Source:
    source, tree = Source(), parse_python(file) if file.endswith(".py") else None
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            source.imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside any package
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                source.imports |= {f"{base}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Call):
            source.names.add(getattr(node.func, "attr", None) or getattr(node.func, "id", ""))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            source.strings.add(node.value)
        elif isinstance(node, ast.JoinedStr):
            parts = (str(x.value) if isinstance(x, ast.Constant) else "{}" for x in node.values)
            source.strings.add("".join(parts))
    return source


def _with_parents(names: Iterable[str]) -> set[str]:
    paths = (name.split(".") for name in names)
    return {".".join(path[: depth + 1]) for path in paths for depth in range(len(path))}
