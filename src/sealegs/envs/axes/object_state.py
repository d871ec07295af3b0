"""An object's attributes as a flat mapping, to see which of them a call has changed."""

import inspect
from collections import deque
from typing import Any

import numpy as np
import xxhash

from sealegs.config.values.frozen import is_mapping

Path = tuple[Any, ...]
"""Attribute names and dict keys."""

OPAQUE = object()
"""Stands for a value whose changes cannot be seen, such as a connection."""

SCALARS = (bool, int, float, str, np.number, np.bool_, type(None))
_MAX_VALUES = 5_000
_MAX_ARRAY_BYTES = 2**20


def flat_state(root: Any) -> dict[Path, Any]:
    """Every value that can be reached from `root` by its path, in a form that `==` compares."""
    state: dict[Path, Any] = {}
    pending: deque[tuple[Path, Any]] = deque([((), root)])
    seen: set[int] = set()
    while pending:
        path, value = pending.popleft()
        if isinstance(value, SCALARS):
            state[path] = value if value == value else "nan"
        elif isinstance(value, np.ndarray) and value.dtype != object:
            is_small = value.nbytes <= _MAX_ARRAY_BYTES
            state[path] = xxhash.xxh3_64_digest(value.tobytes()) if is_small else OPAQUE
        elif inspect.isroutine(value) or isinstance(value, type):
            state[path] = value
        elif id(value) not in seen:
            seen.add(id(value))
            children = _children(value)
            if children is None or len(state) + len(pending) + len(children) > _MAX_VALUES:
                state[path] = OPAQUE
            else:
                state[path] = type(value)
                pending += [((*path, key), child) for key, child in children.items()]
    return state


def changed_paths(before: dict[Path, Any], after: dict[Path, Any]) -> list[Path]:
    return [path for path in before | after if before.get(path, OPAQUE) != after.get(path, OPAQUE)]


def _children(value: Any) -> Any:
    if is_mapping(value):
        return value
    if isinstance(value, list | tuple):
        return dict(enumerate(value[: _MAX_VALUES + 1]))
    return None if inspect.ismodule(value) else getattr(value, "__dict__", None) or None
