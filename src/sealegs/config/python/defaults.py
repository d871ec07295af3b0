"""Defaults that live on the class that uses them, and how a user's fields merge over them."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from easydict import EasyDict

from sealegs.config.values.frozen import FrozenDict, freeze, is_mapping, thaw


class Configurable:
    """A class whose defaults are its `config`, merged over those of its bases."""

    config: ClassVar[dict[str, Any]] = {}

    @classmethod
    def default_config(cls) -> Any:
        """Every default, as a mutable copy whose keys also read as attributes."""
        return EasyDict(_inherited(cls))


def defaults_of(component: type | None) -> dict[str, Any]:
    """What a class's `default_config()` gives or, if it has none, its inherited `config`."""
    if component is None:
        return {}
    own = getattr(component, "default_config", None)
    return dict(thaw(own())) if own else _inherited(component)


def merge(*layers: Mapping[Any, Any]) -> dict[Any, Any]:
    """A plain copy with every layer's fields. Where two share a field, the later one wins.

    Two mappings under one key are merged in turn. Anything else, a list included, is replaced.
    """
    merged: dict[Any, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both = is_mapping(value) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if both else thaw(value)
    return merged


def get_instance_cfg(
    component: type, cfg: Mapping[str, Any] | None = None, /, **fields: Any
) -> FrozenDict:
    """One class's defaults with `cfg`, and then `fields`, merged over them. It is frozen."""
    return sealed(merge(defaults_of(component), cfg or {}, fields))


def sealed(cfg: Mapping[str, Any]) -> FrozenDict:
    """A frozen copy, in which even sets and arrays refuse changes."""
    frozen: FrozenDict = freeze(_read_only(cfg))
    return frozen


def _read_only(value: Any) -> Any:
    if is_mapping(value):
        return {key: _read_only(item) for key, item in value.items()}
    if isinstance(value, list) or type(value) is tuple:
        items = list(map(_read_only, value))
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, np.ndarray):
        value = value.copy()
        value.setflags(write=False)
    return frozenset(value) if isinstance(value, set) else value


def _inherited(component: type) -> dict[str, Any]:
    configs = (vars(base).get("config") for base in reversed(component.__mro__))
    return merge(*(config for config in configs if isinstance(config, Mapping)))
