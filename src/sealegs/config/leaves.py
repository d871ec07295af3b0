"""Changing the scalars of nested mappings, lists and objects, without changing the original."""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from enum import Enum
from functools import partial
from types import ModuleType
from typing import Any

from sealegs.config.frozen import is_mapping
from sealegs.errors import KeyPath

_MAX_DEPTH = 100


def map_leaves(value: Any, change: Callable[[Any, KeyPath], Any]) -> Any:
    """Replace each text, bytes or number in `value` with `change(leaf, path)`.

    Only what holds a changed leaf is copied. An object's attributes are walked by name.
    """
    done: dict[int, Any] = {}

    def walk(node: Any, path: KeyPath) -> Any:
        if isinstance(node, str | int | float | bytes):
            return change(node, path)
        if node is None or len(path) > _MAX_DEPTH:
            return node
        if id(node) in done:
            return done[id(node)][1]
        done[id(node)] = node, node  # it may hold itself
        parts = _parts(node)
        changed = {
            key: new for key, part in parts.items() if (new := walk(part, (*path, key))) is not part
        }
        result = _rebuilt(node, parts, changed) if changed else node
        if isinstance(node, dict | list | tuple):  # a shared one has a path for each place
            del done[id(node)]
        else:
            done[id(node)] = node, result
        return result

    return walk(value, ())


def _parts(node: Any) -> Mapping[Any, Any]:
    if is_mapping(node):
        return node
    if isinstance(node, list | tuple):
        return dict(zip(getattr(node, "_fields", range(len(node))), node, strict=True))
    if isinstance(node, set | frozenset):
        return dict(enumerate(sorted(node, key=repr)))
    if isinstance(node, partial):
        return {"args": node.args, "keywords": node.keywords}
    if isinstance(node, type | ModuleType | Enum):
        return {}
    attributes = dict(getattr(node, "__dict__", {}))
    if dataclasses.is_dataclass(node):  # it may have slots
        attributes |= {x.name: getattr(node, x.name, None) for x in dataclasses.fields(node)}
    return attributes


def _rebuilt(node: Any, parts: Mapping[Any, Any], changed: Mapping[Any, Any]) -> Any:
    parts = {**parts, **changed}
    if is_mapping(node):
        return parts
    if isinstance(node, list):
        return list(parts.values())
    if isinstance(node, tuple | set | frozenset):
        return getattr(node, "_make", type(node))(parts.values())
    if isinstance(node, partial):
        return partial(node.func, *parts["args"], **parts["keywords"])
    node = copy.copy(node)
    for name, value in changed.items():
        object.__setattr__(node, name, value)  # it may be frozen
    return node
