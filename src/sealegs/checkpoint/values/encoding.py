"""A value as a JSON tree and a table of arrays.

JSON's own types stand for themselves. Every other value is a node, `{"$": kind, ...}`.
"""

import datetime
import enum
import math
import time
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any
from uuid import UUID

import numpy as np

from sealegs.checkpoint.values import frames, jax_values, times, torch_values
from sealegs.checkpoint.values.arrays import (
    Node,
    Table,
    UnsupportedValueError,
    generator_state,
    store,
)
from sealegs.checkpoint.values.classes import (
    fields_of,
    is_dataclass_instance,
    is_mutable,
    is_namespace,
    name_of,
)

COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}
FACTORIES: dict[str, type] = {
    each.__name__: each
    for each in (bool, int, float, str, tuple, list, set, dict, deque, Counter, OrderedDict)
}
ARRAY_CLASSES: dict[str, type] = {"matrix": np.matrix, "recarray": np.recarray}
FROM_TEXT: dict[str, type] = {"Decimal": Decimal, "Fraction": Fraction, "UUID": UUID}

_LARGEST_JSON_INT = 1 << 64


def encode(value: Any) -> tuple[Any, Table]:
    first = _Encoder(frozenset())
    try:
        tree = first.encode(value, "")
        if not first.repeated:
            return tree, first.table
        second = _Encoder(frozenset(first.repeated))
        return second.encode(value, ""), second.table
    except RecursionError:
        raise UnsupportedValueError("it contains itself, or is nested too deeply") from None


class _Encoder:
    """`shared` holds the ids of the mutable objects that an earlier pass met more than once."""

    def __init__(self, shared: frozenset[int]) -> None:
        self.table = Table()
        self.repeated: set[int] = set()
        self._shared = shared
        self._seen: dict[int, tuple[Any, Any]] = {}
        """Each mutable object, kept alive so that no id recurs, and its tree."""
        self._pytree_depth = 0

    def encode(self, value: Any, where: str) -> Any:
        kind = type(value)
        if value is None or kind is str or kind is bool:
            return value
        if kind is int:
            return value if abs(value) < _LARGEST_JSON_INT else {"$": "int", "hex": hex(value)}
        if kind is float:
            return value if math.isfinite(value) else {"$": "float", "text": repr(value)}
        if not is_mutable(value):
            return self._compound(value, where)
        key = id(value)
        if key in self._seen:
            self.repeated.add(key)
            return self._seen[key][1]
        tree = self._compound(value, where)
        if key in self._shared:
            tree = {"$": "shared", "id": len(self._seen), "value": tree}
        self._seen[key] = value, tree
        return tree

    def _compound(self, value: Any, where: str) -> Any:
        kind = type(value)
        if kind is list:
            return self._items(value, where)
        if kind is dict:
            return self._entries(value, where)
        try:
            node = self._array(value, where) or self._standard(value, where)
        except UnsupportedValueError as error:
            raise _located(error, where) from None
        return node or self._instance(value, where)

    def _items(self, items: Any, where: str) -> list[Any]:
        kinds = set(map(type, items))
        if kinds == {int} and max(max(items), -min(items)) < _LARGEST_JSON_INT:
            return list(items)
        if kinds == {float} and math.isfinite(sum(items)):
            return list(items)
        return [self.encode(item, f"{where}.{index}") for index, item in enumerate(items)]

    def _entries(self, mapping: Any, where: str) -> Node:
        if set(map(type, mapping.keys())) <= {str} and "$" not in mapping.keys():  # noqa: SIM118
            return {key: self.encode(item, f"{where}.{key}") for key, item in mapping.items()}
        pairs = [
            [self.encode(key, where), self.encode(item, f"{where}.{key}")]
            for key, item in mapping.items()
        ]
        return {"$": "dict", "items": pairs}

    def _array(self, value: Any, where: str) -> Node | None:
        if node := torch_values.encode(value, where, self.table):
            return node
        if isinstance(value, np.ndarray):
            return self._numpy(value, where)
        if isinstance(value, np.generic):
            return {"$": "scalar", **store(np.asarray(value), where, self.table)}
        if jax_values.is_array(value):
            return jax_values.encode_array(value, where, self.table)
        return None

    def _numpy(self, array: Any, where: str) -> Node:
        kind = type(array)
        if kind is np.ndarray or kind is np.memmap:
            return self._plain_array(array, where)
        if ARRAY_CLASSES.get(kind.__name__) is kind:
            plain = self._plain_array(np.asarray(array), where)
            return {"$": "view", "class": kind.__name__, "of": plain}
        if array is np.ma.masked:
            return {"$": "masked_constant"}
        if kind is np.ma.MaskedArray:
            parts = [np.asarray(array.data), np.ma.getmaskarray(array), array.fill_value]
            return {"$": "masked", "items": self._items([*parts, bool(array.hardmask)], where)}
        raise UnsupportedValueError(f"a {kind.__qualname__}")  # its units, say, would be lost

    def _plain_array(self, array: Any, where: str) -> Node:
        if array.dtype == object:
            items = self._items(list(array.flat), where)
            return {"$": "objects", "shape": array.shape, "items": items}
        if id(array) in self.table.shared:
            return self.table.shared[id(array)][1]
        node = {"$": "numpy", **store(np.asarray(array), where, self.table)}
        if array.flags.fnc:
            node["fortran"] = True
        if array.flags.writeable:  # a write through one name shows through the other
            self.table.shared[id(array)] = (array, node)
        return node

    def _standard(self, value: Any, where: str) -> Node | None:
        """A value from the standard library, pandas or Polars, or a random generator."""
        kind = type(value)
        name = kind.__name__
        if COLLECTIONS.get(name) is kind:
            return {"$": name, "items": self._items(value, where)}
        if kind is OrderedDict:
            # PyTorch keeps each layer's version in an attribute of the state dict.
            metadata = self.encode(getattr(value, "_metadata", None), f"{where}._metadata")
            return {"$": "ordered", "entries": self._entries(value, where), "metadata": metadata}
        if kind is Counter:
            return {"$": "counter", "entries": self._entries(value, where)}
        if kind is defaultdict:
            factory = next(
                (n for n, f in FACTORIES.items() if f is value.default_factory), "custom"
            )
            factory = "none" if value.default_factory is None else factory
            return {"$": "defaultdict", "entries": self._entries(value, where), "factory": factory}
        if kind is ChainMap:
            return {"$": "chain", "items": self._items(value.maps, where)}
        if kind is deque:
            return {"$": "deque", "items": self._items(value, where), "maxlen": value.maxlen}
        if kind is bytes or kind is bytearray:
            return {"$": name, "array": self.table.add(where, np.frombuffer(value, np.uint8))}
        if kind is complex:
            return {"$": name, "items": self._items([value.real, value.imag], where)}
        if kind is range or kind is slice:
            return {"$": name, "items": self._items([value.start, value.stop, value.step], where)}
        if kind is datetime.timedelta:
            return {"$": name, "items": [value.days, value.seconds, value.microseconds]}
        if times.TIMES.get(name) is kind:
            return times.encode_time(value)
        if isinstance(value, datetime.tzinfo):
            return times.encode_zone(value)
        if kind is time.struct_time:
            return {"$": name, "items": [*value, value.tm_zone, value.tm_gmtoff]}
        if FROM_TEXT.get(name) is kind:
            return {"$": name, "text": str(value)}
        if is_namespace(value):
            return {"$": name, "fields": self._entries(fields_of(value), where)}
        if parts := frames.take_apart(value):
            return {"$": "frame", "kind": parts[0], "items": self._items(parts[1:], where)}
        if kind is PureWindowsPath:
            return {"$": "windows_path", "items": [str(value)]}
        if isinstance(value, PurePath):
            return {"$": "path", "text": str(value), "pure": not isinstance(value, Path)}
        if isinstance(value, np.dtype):
            return {"$": "dtype", **store(np.empty(0, value), where, self.table)}
        if value is Ellipsis:
            return {"$": "ellipsis"}
        if generator := generator_state(value):
            return {
                "$": "generator",
                "kind": generator[0],
                "state": self.encode(generator[1], where),
            }
        return None

    def _instance(self, value: Any, where: str) -> Node:
        """An instance of someone's own class: its name and its data, never its code."""
        named = {"class": name_of(type(value))}
        if isinstance(value, enum.Enum):
            return {"$": "enum", **named, "value": self.encode(value.value, where)}
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            fields = dict(zip(value._fields, value, strict=True))
            return {"$": "namedtuple", **named, "fields": self._entries(fields, where)}
        if flattened := jax_values.flatten_node(value):
            self._pytree_depth += 1
            children = self._entries(flattened[0], where)
            self._pytree_depth -= 1
            return {"$": "pytree", **named, "fields": children}
        if is_dataclass_instance(value) and not isinstance(value, list | dict | set | deque):
            return {"$": "dataclass", **named, "fields": self._entries(fields_of(value), where)}
        if isinstance(value, Mapping):
            node = {"$": "mapping", **named, "entries": self._entries(value, where)}
            if isinstance(value, dict) and (attributes := _attributes(value)):
                node["attributes"] = self._entries(attributes, where)
            return node
        if isinstance(value, str) and not getattr(value, "__dict__", None):
            return {"$": "text", **named, "text": str.__str__(value)}  # such as torch.__version__
        if callable(value) and self._pytree_depth:  # such as an Equinox layer's activation
            return {"$": "function"}
        raise _located(UnsupportedValueError(f"a {type(value).__qualname__}"), where)


def _attributes(mapping: dict[Any, Any]) -> dict[str, Any]:
    """The attributes of a dict's subclass, without those that mirror its keys, as EasyDict's do."""
    return {key: x for key, x in getattr(mapping, "__dict__", {}).items() if key not in mapping}


class _LocatedError(UnsupportedValueError):
    pass


def _located(error: UnsupportedValueError, where: str) -> UnsupportedValueError:
    if isinstance(error, _LocatedError):
        return error
    return _LocatedError(
        f"{where.removeprefix('.') or 'it'} is {error}, which has no stored form. Register it as "
        "a component with state_dict/load_state_dict or dump/load, or give it an adapter"
    )
