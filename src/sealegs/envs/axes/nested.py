"""Dotted axis names, such as `config.reward.speed`, and the nested fields that they stand for."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from sealegs.config.values.frozen import is_mapping
from sealegs.envs.arguments import private_copy


class _Absent:
    """The starting value of a dict key that the environment does not have."""


ABSENT: Any = _Absent


def leaves(axes: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its dotted name: `{"a": {"b": 1}}` gives `("a.b", 1)`."""
    for name, value in axes.items():
        if is_mapping(value) and value and all(type(k) is str and "." not in k for k in value):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def prefixes(name: str) -> list[str]:
    """`a`, `a.b` and `a.b.c` for `a.b.c`."""
    keys = name.split(".")
    return [".".join(keys[: depth + 1]) for depth in range(len(keys))]


def grouped(axes: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The same values under `names`, however they were nested or dotted. Others stay as leaves."""
    known, groups = set(names), dict[str, Any]()
    for leaf, value in leaves(axes):
        name = next((x for x in prefixes(leaf) if x in known), leaf)
        if name == leaf:
            groups[name] = value
        else:
            *keys, last = leaf[len(name) + 1 :].split(".")
            holder = groups
            for key in (name, *keys):
                holder[key] = dict(holder[key]) if is_mapping(holder.get(key)) else {}
                holder = holder[key]
            holder[last] = value
    return groups


def has_fields(value: Any) -> bool:
    """Whether a dotted name can go on into `value`."""
    if is_mapping(value) or hasattr(value, "_fields"):
        return True
    is_object = hasattr(value, "__dict__") or dataclasses.is_dataclass(value)
    return is_object and not isinstance(value, type | np.ndarray | int | float | str)


def field_names(holder: Any) -> list[str]:
    if is_mapping(holder):
        return list(map(str, holder))
    return [name for name in dir(holder) if not name.startswith("_")]


def read(holder: Any, keys: Sequence[str]) -> Any:
    """The value at a path of attributes and dict keys, or `ABSENT`."""
    for key in keys:
        if is_mapping(holder):
            holder = holder.get(_key_in(holder, key), ABSENT)
        else:
            holder = getattr(holder, key, ABSENT)
    return holder


def write(holder: Any, keys: Sequence[str], value: Any) -> Any:
    """Set the value at a path, in place. Returns `holder`, or a copy if it is immutable."""
    key, *rest = keys
    if rest:
        child = read(holder, [key])
        if (value := write(child, rest, value)) is child:
            return holder
    if is_mapping(holder):
        items = holder if isinstance(holder, MutableMapping) else dict(holder)
        if value is ABSENT:
            items.pop(_key_in(items, key), None)
        else:
            items[_key_in(items, key)] = value
        return items
    if isinstance(holder, tuple):
        return holder._replace(**{key: value})  # type: ignore[attr-defined]
    if getattr(getattr(holder, "__dataclass_params__", None), "frozen", False):
        return dataclasses.replace(holder, **{key: value})
    setattr(holder, key, value)
    return holder


def merged(start: Any, value: Any) -> Any:
    """A private copy of `value`. A mapping changes only the fields of `start` that it names."""
    if not (is_mapping(value) and has_fields(start)):
        return private_copy(value)
    result = private_copy(start)
    for key, item in value.items():
        result = write(result, [key], merged(read(result, [key]), item))
    return result


def completed(values: Any, other: Mapping[Any, Any], start: Any) -> Any:
    """`values`, with the keys that only `other` has at their values in `start`."""
    if not is_mapping(values):
        return values
    result = dict(values)
    for key, item in other.items():
        own = read(start, [key])
        if is_mapping(item) and has_fields(own):
            result[key] = completed(values.get(key, {}), item, own)
        elif own is not ABSENT:
            result.setdefault(key, own)
    return result


def _key_in(items: Mapping[Any, Any], key: str) -> Any:
    """The key that is spelt `key`, which may be a number."""
    return key if key in items else next((own for own in items if str(own) == key), key)
