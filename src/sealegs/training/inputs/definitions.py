"""Hashes a function or a class of a script or a notebook, with the values that it refers to."""

import datetime
import dis
import functools
import numbers
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
import xxhash

from sealegs.config.tracking.file_hashes import hash_text
from sealegs.config.values.live_objects import SCRIPT_MODULES

_PRINTABLE = (numbers.Number, bytes, range, datetime.date, datetime.timedelta, gymnasium.Space)


def is_script_definition(thing: Any) -> bool:
    return isinstance(thing, FunctionType | type) and thing.__module__ in SCRIPT_MODULES


class Definition:
    """What a definition does, without its docstrings or its place in the file."""

    def __init__(self, thing: Any) -> None:
        self.code: list[Any] = []
        """The modules, classes and functions that it refers to."""
        self.imports: set[str] = set()
        self.names: set[str] = set()
        self.strings: set[str] = set()
        self.assigned: set[str] = set()
        """The attributes that it assigns, other than those of `self`."""
        self._visiting: set[int] = set()
        self.hash = hash_text(repr(list(self._outline(thing))))

    def _outline(self, thing: Any) -> Iterator[Any]:
        if isinstance(thing, type):
            yield self._value(thing.__bases__)
            for name, member in sorted(vars(thing).items()):
                for wrapped in ("fget", "__func__", "func", "__wrapped__"):
                    if not isinstance(member, FunctionType | functools.partial):
                        member = getattr(member, wrapped, member)
                if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_")):
                    yield name, *self._outline(member)
        elif isinstance(thing, FunctionType):
            yield self._value([thing.__defaults__, thing.__kwdefaults__])
            for cell in thing.__closure__ or ():
                with suppress(ValueError):  # a variable that is not set yet
                    yield self._value(cell.cell_contents)
            yield from self._instructions(thing.__code__, thing.__globals__)
        else:
            yield self._value(thing)

    def _instructions(self, code: CodeType, namespace: Mapping[str, Any]) -> Iterator[Any]:
        self.names.update(code.co_names)
        module, previous = "", None
        for instruction in dis.get_instructions(code):
            operation, argument = instruction.opname, instruction.argval
            if operation == "IMPORT_NAME":
                self.imports.add(module := argument)
            elif operation == "IMPORT_FROM":
                self.imports.add(f"{module}.{argument}")
            elif operation == "STORE_ATTR" and previous != "self":
                self.assigned.add(argument)
            previous = argument
            if isinstance(argument, CodeType):
                yield from self._instructions(argument, namespace)
            elif operation in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield argument, self._value(namespace.get(argument))
            elif operation == "KW_NAMES":
                yield code.co_consts[instruction.arg or 0]
            elif operation == "LOAD_CONST":
                yield self._value(argument)
            elif operation not in ("NOP", "EXTENDED_ARG"):
                yield operation, argument

    def _value(self, value: Any) -> Any:
        """Data that is equal in any process for equal values. An opaque object gives its type."""
        if isinstance(value, str | PurePath):
            self.strings.add(str(value))
            return str(value)
        if value is None or isinstance(value, _PRINTABLE):
            return repr(value)
        if isinstance(value, ModuleType | FunctionType | type):
            self.code.append(value)
            return value.__name__
        if id(value) in self._visiting:
            return "..."
        self._visiting.add(id(value))
        try:
            return self._container(value)
        finally:
            self._visiting.remove(id(value))

    def _container(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return self._value(list(value.items()))
        if isinstance(value, list | tuple):
            return list(map(self._value, value))
        if isinstance(value, set | frozenset):
            return sorted(repr(self._value(x)) for x in value)
        if isinstance(value, functools.partial):
            return self._value([value.func, value.args, value.keywords])
        if isinstance(value, MethodType):
            return self._value([value.__func__, value.__self__])
        if hasattr(type(value), "__array__"):  # an array, a tensor or a data frame
            array = np.asarray(value.numpy(force=True) if hasattr(value, "detach") else value)
            data = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
            columns = list(map(str, getattr(value, "columns", ())))
            return array.shape, columns, xxhash.xxh3_64_hexdigest(data)
        if callable(value) and hasattr(value, "__wrapped__"):
            return self._value(value.__wrapped__)
        kind = type(value)
        if fields := getattr(kind, "__dataclass_fields__", None):
            return self._value([kind, {name: getattr(value, name, None) for name in fields}])
        if is_script_definition(kind) or isinstance(value, SimpleNamespace | Namespace):
            return self._value([kind, getattr(value, "__dict__", None)])
        return self._value(kind)
