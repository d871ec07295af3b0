"""Changing the scalars of nested mappings, lists and objects, without changing the original."""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from enum import Enum
from functools import partial
from types import ModuleType
from typing import Any

from sealegs.config.values.frozen import is_mapping
from sealegs.errors import KeyPath

_MAX_DEPTH = 100


def map_leaves(
    value: Any, change: Callable[[Any, KeyPath], Any], skip: tuple[type, ...] = (float,)
) -> Any:
    """Replace each text, bytes or number in `value` with `change(leaf, path)`.

    Only what holds a changed leaf is copied. An object's attributes are walked by name, and a key
    that is a URL is a leaf too. Values whose type is in `skip` are left as they are.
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
        parts: dict[Any, Any] = {}
        is_changed = False
        for key, part in _parts(node).items():
            step = new_key = key
            if type(key) is str and "://" in key:
                step = f"url{len(parts)}"  # since a path may be shown
                new_key = change(key, (*path, step, "url"))
            parts[new_key] = new = part if type(part) in skip else walk(part, (*path, step))
            is_changed = is_changed or new is not part or new_key is not key
        result = _rebuilt(node, parts) if is_changed else node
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


def _rebuilt(node: Any, parts: Mapping[Any, Any]) -> Any:
    if is_mapping(node):
        return parts
    if isinstance(node, list):
        return list(parts.values())
    if isinstance(node, tuple | set | frozenset):
        return getattr(node, "_make", type(node))(parts.values())
    if isinstance(node, partial):
        return partial(node.func, *parts["args"], **parts["keywords"])
    node = copy.copy(node)
    for name, value in parts.items():
        object.__setattr__(node, name, value)  # it may be frozen
    return node
