"""Mappings and lists that cannot be changed at any depth."""

from collections.abc import Mapping
from typing import Any, NoReturn, TypeGuard


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("this configuration is frozen: change it before it is compiled")


class FrozenDict(dict[Any, Any]):
    """A dict that refuses every change, and whose keys also read as attributes."""

    __slots__ = ()
    __setitem__ = __delitem__ = __setattr__ = __delattr__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class FrozenList(list[Any]):
    """A list that refuses every change."""

    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenList, (list(self),)


def is_mapping(value: object) -> TypeGuard[Mapping[Any, Any]]:
    """Whether it is only keys and values. Gymnasium's `Dict` space is a `Mapping`, and more."""
    return isinstance(value, dict) or (
        isinstance(value, Mapping) and not hasattr(type(value), "sample")
    )


def freeze(value: Any) -> Any:
    """A frozen copy of nested mappings, lists and tuples. Other objects are shared."""
    if isinstance(value, FrozenDict | FrozenList):
        return value
    if is_mapping(value):
        return FrozenDict({key: freeze(item) for key, item in value.items()})
    if isinstance(value, list):
        return FrozenList(map(freeze, value))
    return tuple(map(freeze, value)) if type(value) is tuple else value


def thaw(value: Any) -> Any:
    """A plain, mutable copy: what user code receives."""
    if is_mapping(value):
        return {key: thaw(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(thaw, value))
    return tuple(map(thaw, value)) if type(value) is tuple else value
