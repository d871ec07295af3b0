"""Copying the objects that an environment is given, so that no two environments share state."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np

from sealegs.config.values.frozen import is_mapping, thaw


def private_copy(value: Any) -> Any:
    """A mutable deep copy of `value`, which shares whatever cannot or should not be copied.

    Shared are functions and methods (a callback must reach its owner), read-only and memory-mapped
    arrays, and objects that `copy.deepcopy` refuses, such as connections. A container or dataclass
    that holds one of these is still copied around it.
    """
    if value is None or type(value) in (float, int, bool, str):
        return value
    return _copied(thaw(value), {})


def private_copies(values: Iterable[Any]) -> list[Any]:
    """Copies of several dicts or dataclasses, which refer to each other as the originals do."""
    memo: dict[int, Any] = {}
    return [_copied(value, memo) for value in values]


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    if id(value) in memo:
        return memo[id(value)]
    if inspect.isroutine(value) or isinstance(value, functools.partial | np.memmap | type):
        return value
    if isinstance(value, np.ndarray) and not value.flags.writeable:
        return value
    if type(value) in (list, tuple):
        return memo.setdefault(id(value), type(value)(_copied(item, memo) for item in value))
    if type(value) is dict:
        memo[id(value)] = items = {}
        items.update({key: _copied(item, memo) for key, item in value.items()})
        return items
    is_record = dataclasses.is_dataclass(value) and not is_mapping(value)
    if is_record and not hasattr(value, "__deepcopy__"):
        memo[id(value)] = record = copy.copy(value)
        fields = [field.name for field in dataclasses.fields(value) if hasattr(value, field.name)]
        for name in dict.fromkeys([*fields, *getattr(value, "__dict__", ())]):
            object.__setattr__(record, name, _copied(getattr(value, name), memo))
        return record
    attempt = dict(memo)  # a failed copy leaves half-built objects in its memo
    try:
        duplicate = copy.deepcopy(value, attempt)
    except Exception:
        return value
    memo.update(attempt)
    return duplicate
