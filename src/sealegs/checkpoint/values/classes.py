"""Finding the class that a checkpoint names, without running anything on the checkpoint's word."""

import argparse
import dataclasses
import importlib
import random
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from sealegs.checkpoint.options import ReadOptions
from sealegs.checkpoint.values.torch_values import is_generator

GENERATORS = (np.random.Generator, np.random.BitGenerator, np.random.RandomState, random.Random)
NAMESPACES: dict[str, type] = {"Namespace": argparse.Namespace, "SimpleNamespace": SimpleNamespace}
_MUTABLE = (list, dict, set, deque, bytearray, np.random.SeedSequence, *GENERATORS)


def name_of(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def fields_of(value: Any) -> dict[str, Any]:
    """A dataclass's fields, and any other attributes that it or a namespace has taken on."""
    if is_namespace(value):
        return dict(vars(value))
    names = (field.name for field in dataclasses.fields(value))
    declared = {name: getattr(value, name) for name in names if hasattr(value, name)}
    return declared | getattr(value, "__dict__", {})


def is_namespace(value: object) -> bool:
    return NAMESPACES.get(type(value).__name__) is type(value)


def is_dataclass_instance(value: object) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def has_mutable_fields(value: Any) -> bool:
    if is_dataclass_instance(value):
        return not value.__dataclass_params__.frozen
    return is_namespace(value)


def is_mutable(value: object) -> bool:
    """Whether a change through one reference shows through another. Arrays are handled apart."""
    return isinstance(value, _MUTABLE) or has_mutable_fields(value) or is_generator(value)


class Classes:
    def __init__(self, live: Any, options: ReadOptions) -> None:
        self._live = live
        self._options = options

    def trusted(self, name: str, like: Any) -> Any:
        """A class that may be instantiated: one in the live value, or from an allowed module."""
        if name_of(type(like)) == name:  # first, as two classes can have one name
            return type(like)
        if name in self._in_live_value:
            return self._in_live_value[name]
        module = name.partition(":")[0]
        if not self._options.allows(module):
            return None
        importlib.import_module(module)
        found = _imported(name)
        return found if found is not None and self._options.allows(found.__module__) else None

    def known(self, name: str, like: Any) -> Any:
        """Also any class that is imported already. For uses that call none of its code."""
        return self.trusted(name, like) or _imported(name)

    @cached_property
    def _in_live_value(self) -> dict[str, type]:
        return {name_of(cls): cls for cls in set(_types_in(self._live, set()))}


def _imported(name: str) -> type | None:
    module, _, qualified = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in qualified.split("."):  # through `__dict__`, as `getattr` can trigger lazy imports
        found = getattr(found, "__dict__", {}).get(part)
    return found if isinstance(found, type) else None


def _types_in(value: Any, seen: set[int]) -> Iterator[type]:
    yield type(value)
    if isinstance(value, Mapping):
        children = [*value, *value.values()]
    elif isinstance(value, list | tuple | set | frozenset | deque):
        children = list(value)
    elif is_dataclass_instance(value) or is_namespace(value):
        children = list(fields_of(value).values())
    else:
        return
    if id(value) not in seen:
        seen.add(id(value))
        for child in children:
            yield from _types_in(child, seen)
