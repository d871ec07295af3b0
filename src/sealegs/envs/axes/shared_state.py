"""State that instances of an environment share through their class or its module."""

import dataclasses
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from sealegs.envs.arguments import private_copies
from sealegs.envs.axes.object_state import Path, flat_state

_MAX_OBJECTS = 5_000


def unshare(env: Any, names: Iterable[str]) -> None:
    """Give `env` its own copy of each named attribute that holds a shared dict or dataclass.

    Shared are class attributes, default arguments, and globals of the class's module. The parts of
    `env` that refer to the same object get the same copy.
    """
    held = {name: x for name in names if _is_record(x := _plain_attribute(env, name))}
    shared = _records(_static_values(type(env))) if held else {}
    originals = _records(x for x in held.values() if _records([x]).keys() & shared.keys())
    copies = dict(zip(originals, private_copies(originals.values()), strict=True))
    for name, value in held.items():
        if id(value) in copies:
            setattr(env, name, copies[id(value)])
    pending, seen = [env] * bool(copies), {*originals}
    while pending and len(seen) < _MAX_OBJECTS:
        holder = pending.pop()
        if id(holder) in seen or isinstance(holder, type | ModuleType):
            continue
        seen.add(id(holder))
        items = holder if type(holder) is dict else getattr(holder, "__dict__", {})
        items.update({key: copies[id(x)] for key, x in items.items() if id(x) in copies})
        children = holder if isinstance(holder, list | tuple) else items.values()
        pending += [x for x in children if id(x) not in shared]


def static_state(method: Any) -> dict[Path, Any]:
    """The globals and class attributes that a bound method names, as `flat_state` gives them."""
    if not hasattr(method, "__func__") or not hasattr(method.__func__, "__code__"):
        return {}
    names, scope = method.__func__.__code__.co_names, dict(method.__func__.__globals__)
    for kind in reversed(type(method.__self__).__mro__):
        scope |= vars(kind)
    named = {name: scope[name] for name in names if name in scope}
    for name, value in named.items():
        if isinstance(value, ModuleType):
            named[name] = {key: vars(value)[key] for key in names if key in vars(value)}
    return flat_state(named)


def _plain_attribute(env: Any, name: str) -> Any:
    return getattr(env, "__dict__", {}).get(name, getattr(type(env), name, None))


def _static_values(kind: type) -> Iterable[Any]:
    for base in kind.__mro__:
        constructor = vars(base).get("__init__")
        yield from getattr(constructor, "__defaults__", None) or ()
        yield from (getattr(constructor, "__kwdefaults__", None) or {}).values()
        for scope in (base, sys.modules.get(base.__module__, base)):
            yield from (value for name, value in vars(scope).items() if not name.startswith("__"))


def _is_record(value: Any) -> bool:
    return type(value) is dict or (dataclasses.is_dataclass(value) and not isinstance(value, type))


def _records(values: Iterable[Any]) -> dict[int, Any]:
    """The dicts and dataclasses among `values` and inside them, by `id`."""
    found, pending = {}, list(values)
    while pending:
        if _is_record(value := pending.pop()) and id(value) not in found:
            found[id(value)] = value
            pending += (value if type(value) is dict else getattr(value, "__dict__", {})).values()
    return found
