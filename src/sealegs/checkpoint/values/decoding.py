"""A value from its JSON tree and its table of arrays.

`like` is whatever the live object holds in the same place. It lends what a file must not supply:
classes, functions, a pytree's static fields and a device.
"""

import dataclasses
import datetime
import enum
import time
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any, NoReturn, cast

import numpy as np

from sealegs.checkpoint.errors import CheckpointError
from sealegs.checkpoint.options import ReadOptions
from sealegs.checkpoint.values import frames, jax_values, times, torch_values
from sealegs.checkpoint.values.arrays import Array, Node, fetch, generator_from
from sealegs.checkpoint.values.classes import NAMESPACES, Classes, fields_of, is_dataclass_instance
from sealegs.checkpoint.values.encoding import ARRAY_CLASSES, COLLECTIONS, FACTORIES, FROM_TEXT

_FROM_ITEMS: dict[str, Callable[..., Any]] = {
    "complex": complex,
    "range": range,
    "slice": slice,
    "timedelta": datetime.timedelta,
    "struct_time": lambda *fields: time.struct_time(fields),
    "windows_path": PureWindowsPath,
    "chain": ChainMap,
    "masked": lambda data, mask, fill, hard=False: np.ma.MaskedArray(
        data, mask, fill_value=fill, hard_mask=hard
    ),
}
_NESTED = frozenset((list, dict))


def decode(tree: Any, arrays: dict[str, Array], like: Any, options: ReadOptions) -> Any:
    return _Decoder(arrays, Classes(like, options), options).decode(tree, like)


class _Decoder:
    def __init__(self, arrays: dict[str, Array], classes: Classes, options: ReadOptions) -> None:
        self._arrays = arrays
        self._classes = classes
        self._options = options
        self._tensors: dict[tuple[str, ...], Any] = {}
        self._shared: dict[int, Any] = {}

    def decode(self, tree: Any, like: Any = None) -> Any:
        if type(tree) is list:
            return self._items(tree, like)
        if type(tree) is not dict:
            return tree
        if "$" not in tree:
            live = like if isinstance(like, Mapping) else {}
            return {
                key: self.decode(item, _at(live, key)) if type(item) in _NESTED else item
                for key, item in tree.items()
            }
        if tree["$"] == "tensor":
            return self._tensor(tree)
        return self._node(tree["$"], tree, like)

    def _items(self, items: list[Any], like: Any) -> list[Any]:
        if _NESTED.isdisjoint(map(type, items)):
            return items
        live = list(like) if isinstance(like, list | tuple | deque) and like else [None]
        last = len(live) - 1  # a list that has grown is taken to go on as it ended
        return [self.decode(item, live[min(index, last)]) for index, item in enumerate(items)]

    def _tensor(self, node: Node) -> Any:
        key = (node["array"], *node)  # tied tensors come back as one
        if key not in self._tensors:
            location = self._options.map_location
            self._tensors[key] = torch_values.decode_tensor(node, self._arrays, location)
        return self._tensors[key]

    def _numpy(self, node: Node) -> Array:
        if "fortran" not in node:
            return fetch(node, self._arrays)
        key = (node["array"], "fortran")
        if key not in self._tensors:
            self._tensors[key] = np.asfortranarray(fetch(node, self._arrays))
        return cast(Array, self._tensors[key])

    def _node(self, kind: str, node: Node, like: Any) -> Any:
        match kind:
            case "shared":
                if node["id"] not in self._shared:
                    self._shared[node["id"]] = self.decode(node["value"], like)
                return self._shared[node["id"]]
            case "numpy":
                return self._numpy(node)
            case "view":
                return self.decode(node["of"]).view(ARRAY_CLASSES[node["class"]])
            case "masked_constant":
                return np.ma.masked
            case "zone":
                return times.decode_zone(node)
            case "scalar":
                return fetch(node, self._arrays)[()]
            case "dtype":
                return fetch(node, self._arrays).dtype
            case "jax":
                return jax_values.decode_array(node, self._arrays, like, self._options.map_location)
            case "torch":
                return torch_values.decode_other(node, self._arrays, self._options.map_location)
            case "objects":
                items = self._items(node["items"], None)
                return np.fromiter(items, object, len(items)).reshape(node["shape"])
            case "bytes" | "bytearray":
                data = self._arrays[node["array"]].tobytes()
                return data if kind == "bytes" else bytearray(data)
            case "int":
                return int(node["hex"], 16)
            case "float":
                return float(node["text"])
            case "text":
                cls = self._classes.known(node.get("class", "builtins:str"), like)
                return str.__new__(cls if cls and issubclass(cls, str) else str, node["text"])
            case "path":
                return PurePath(node["text"]) if node["pure"] else Path(node["text"])
            case "ellipsis":
                return ...
            case "generator":
                return generator_from(node["kind"], self.decode(node["state"]))
            case "deque":
                return deque(self._items(node["items"], like), node["maxlen"])
            case _ if kind in COLLECTIONS:
                return COLLECTIONS[kind](self._items(node["items"], like))
            case _ if kind in _FROM_ITEMS:
                return _FROM_ITEMS[kind](*self._items(node["items"], None))
            case "frame":
                return frames.put_together(node["kind"], *self._items(node["items"], None))
            case _ if kind in FROM_TEXT:
                return FROM_TEXT[kind](node["text"])
            case _ if kind in NAMESPACES:
                namespace, live = NAMESPACES[kind](), getattr(like, "__dict__", None)
                vars(namespace).update(self.decode(node["fields"], live))
                return namespace
            case _ if kind in times.TIMES:
                return times.decode_time(node)
            case "dict" | "ordered" | "counter" | "defaultdict" | "mapping":
                return self._mapping(kind, node, like)
            case "enum" | "namedtuple" | "dataclass" | "pytree":
                return getattr(self, f"_{kind}")(node, like)
            case "function":
                return like if callable(like) else self._stand_in("a function", None)
        raise ValueError(f"{kind!r} is not a kind of value that this version of Sealegs knows")

    def _mapping(self, kind: str, node: Node, like: Any) -> Any:
        if kind == "dict":
            live = like if isinstance(like, Mapping) else {}
            pairs = ((self.decode(key), item) for key, item in node["items"])
            return {key: self.decode(item, _at(live, key)) for key, item in pairs}
        entries = self.decode(node["entries"], like)
        if kind == "counter":
            return Counter(entries)
        if kind == "defaultdict":
            return defaultdict(self._factory(node["factory"], like), entries)
        if kind == "ordered":
            ordered: Any = OrderedDict(entries)
            if node["metadata"] is not None:
                ordered._metadata = self.decode(node["metadata"])
            return ordered
        cls = self._classes.trusted(node["class"], like)
        if not (cls and issubclass(cls, Mapping)):
            return (
                self._stand_in(f"a {node['class']}", entries) if "attributes" in node else entries
            )
        if "attributes" not in node:
            return cls(entries)
        mapping = dict.__new__(cls)  # its constructor may want those attributes
        vars(mapping).update(self.decode(node["attributes"], getattr(like, "__dict__", None)))
        for key, item in entries.items():
            mapping[key] = item
        return mapping

    def _factory(self, name: str | None, like: Any) -> Any:
        """A defaultdict's factory. The first checkpoints say None for "none" and "custom" alike."""
        if name == "none" or name in FACTORIES:
            return FACTORIES.get(name)
        factory = getattr(like, "default_factory", None)
        return _unknown_default if factory is None and name == "custom" else factory

    def _enum(self, node: Node, like: Any) -> Any:
        value, cls = self.decode(node["value"]), self._classes.known(node["class"], like)
        if cls is not None and issubclass(cls, enum.Enum):
            for member in cls.__members__.values():
                if member.value == value:
                    return member
            if issubclass(cls, enum.Flag):
                return cls(value)
            raise ValueError(f"{node['class']} no longer has a member with the value {value!r}")
        return self._stand_in(f"a {node['class']}", value)

    def _namedtuple(self, node: Node, like: Any) -> Any:
        live = dict(zip(like._fields, like, strict=False)) if hasattr(like, "_fields") else None
        fields = self.decode(node["fields"], live)
        cls = self._classes.known(node["class"], like)
        if not (cls and issubclass(cls, tuple)):
            cls = _look_alike(node["class"].replace(":", ".").rpartition(".")[2], tuple(fields))
        _require_same(node["class"], list(fields), list(cls._fields))
        return tuple.__new__(cls, fields.values())

    def _dataclass(self, node: Node, like: Any) -> Any:
        live = fields_of(like) if is_dataclass_instance(like) else None
        fields = self.decode(node["fields"], live)
        cls = self._classes.trusted(node["class"], like)
        if not (isinstance(cls, type) and dataclasses.is_dataclass(cls)):
            return self._stand_in(f"a {node['class']}", fields)
        declared = [field.name for field in dataclasses.fields(cls) if field.init]
        _require_same(node["class"], [name for name in declared if name in fields], declared)
        instance = object.__new__(cls)
        for name, value in fields.items():
            object.__setattr__(instance, name, value)
        return instance

    def _pytree(self, node: Node, like: Any) -> Any:
        flattened = jax_values.flatten_node(like)
        if flattened is None:
            fields = self.decode(node["fields"])
            return self._stand_in(f"the pytree {node['class']}", fields, importable=False)
        live, structure = flattened
        fields = self.decode(node["fields"], live)
        _require_same(node["class"], sorted(fields), sorted(live))
        return structure.unflatten([fields[name] for name in live])

    def _stand_in(self, what: str, data: Any, *, importable: bool = True) -> Any:
        if self._options.stand_ins:
            return data
        remedy = "Load into an object that has one in the same place"
        if importable and data is not None:
            remedy += ", or name its module in allow_modules"
        raise ValueError(f"it holds {what}, which a checkpoint may not create by itself. {remedy}")


def _unknown_default() -> NoReturn:
    raise CheckpointError(
        "This defaultdict came from a checkpoint, which cannot store its factory function. Set "
        "its default_factory after loading, or load into an object that has one in the same place."
    )


def _at(live: Mapping[Any, Any], key: Any) -> Any:
    return live.get(key) if isinstance(live, dict) or key in live.keys() else None  # noqa: SIM118


def _require_same(class_name: str, saved: list[str], present: list[str]) -> None:
    if saved != present:
        raise ValueError(f"{class_name} was saved with the fields {saved}, and now has {present}")


@cache
def _look_alike(name: str, fields: tuple[str, ...]) -> Any:
    return namedtuple(name, fields)
