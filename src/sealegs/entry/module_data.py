"""A live PyTorch module as plain data, from which a bundle builds it again without pickle.

The data names each class and function. PyTorch's own layers aside, they are imported only from the
modules that the caller allows. Trainable weights are left out, since a bundle holds them itself.
"""

import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from easydict import EasyDict

from sealegs.errors import InputError
from sealegs.trust import import_object

_SEQUENCES = {x.__name__: x for x in (list, tuple, set, torch.Size)}
_OF_EVERY_MODULE = vars(torch.nn.Module()).keys() - {"training"}


class UndescribableError(Exception):
    """The module holds something that has no name to import, such as a lambda, or a hook."""


def describe(value: Any, seen: dict[int, int] | None = None) -> Any:
    """A value that is not JSON's own becomes `{"kind": ...}`. `seen` numbers the shared ones."""
    seen = {} if seen is None else seen
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float:
        return {"kind": "float", "text": repr(value)}  # JSON has no infinity
    if type(value) in _SEQUENCES.values():
        return {"kind": type(value).__name__, "items": [describe(x, seen) for x in value]}
    if isinstance(value, Mapping):
        items = [[describe(x, seen) for x in pair] for pair in value.items()]
        return {"kind": "easydict" if hasattr(value, "__dict__") else "dict", "items": items}
    if isinstance(value, torch.dtype | torch.device):
        return {"kind": type(value).__name__, "text": str(value).removeprefix("torch.")}
    if not isinstance(value, torch.nn.Module | torch.Tensor | np.ndarray):
        return {"kind": "named", "name": _name(value)}
    if id(value) in seen:
        return {"kind": "again", "number": seen[id(value)]}
    node = {"number": seen.setdefault(id(value), len(seen))}
    return node | (_module(value, seen) if isinstance(value, torch.nn.Module) else _array(value))


def build(data: Any, seen: dict[int, Any] | None = None) -> Any:
    seen = {} if seen is None else seen
    if not isinstance(data, Mapping):
        return data
    match kind := data["kind"]:
        case "float":
            return float(data["text"])
        case "dtype" if isinstance(dtype := vars(torch).get(data["text"]), torch.dtype):
            return dtype
        case "device":
            return torch.device(data["text"])
        case "dict" | "easydict":
            items = {build(key, seen): build(x, seen) for key, x in data["items"]}
            is_easy = kind == "easydict" and all(isinstance(key, str) for key in items)
            return EasyDict(items) if is_easy else items
        case "named":
            return _imported(data["name"])
        case "again":
            return seen[data["number"]]
        case "trainable":
            seen[data["number"]] = torch.nn.Parameter(torch.zeros(data["shape"]))
        case "array" | "tensor" | "frozen":
            array = np.frombuffer(bytes.fromhex(data["bytes"]), data["dtype"])
            made: Any = array.reshape(data["shape"]).copy()
            made = made if kind == "array" else torch.from_numpy(made)
            seen[data["number"]] = torch.nn.Parameter(made, False) if kind == "frozen" else made
        case "module":
            _build_module(data, seen)
        case _:
            return _SEQUENCES[kind](build(x, seen) for x in data["items"])
    return seen[data["number"]]


def _module(module: torch.nn.Module, seen: dict[int, int]) -> dict[str, Any]:
    if module._forward_hooks or module._forward_pre_hooks:
        raise UndescribableError
    attributes = {key: x for key, x in vars(module).items() if key not in _OF_EVERY_MODULE}
    groups = module._parameters, module._buffers, module._modules, attributes
    members = [[[key, describe(x, seen)] for key, x in group.items()] for group in groups]
    return {"kind": "module", "class": _name(type(module)), "members": members}


def _build_module(data: Mapping[str, Any], seen: dict[int, Any]) -> None:
    kind = _imported(data["class"])
    if not (isinstance(kind, type) and issubclass(kind, torch.nn.Module)):
        raise InputError(f"{data['class']} is not a PyTorch module")
    module = seen[data["number"]] = object.__new__(kind)
    torch.nn.Module.__init__(module)
    groups: Any = module._parameters, module._buffers, module._modules, vars(module)
    for group, members in zip(groups, data["members"], strict=True):
        for key, member in members:
            if group is vars(module) and key in _OF_EVERY_MODULE:
                raise InputError(f"{data['class']} cannot be given {key}")
            group[key] = build(member, seen)


def _array(value: Any) -> dict[str, Any]:
    is_parameter = isinstance(value, torch.nn.Parameter)
    if torch.nn.parameter.is_lazy(value):
        raise UndescribableError
    if is_parameter and value.requires_grad:
        return {"kind": "trainable", "shape": list(value.shape)}
    kind = "array" if isinstance(value, np.ndarray) else "frozen" if is_parameter else "tensor"
    try:
        array = value if kind == "array" else value.numpy(force=True)
    except TypeError:  # NumPy has no such dtype
        raise UndescribableError from None
    if array.dtype.kind not in "biufc":
        raise UndescribableError
    text = array.tobytes().hex()
    return {"kind": kind, "shape": list(array.shape), "dtype": array.dtype.str, "bytes": text}


def _name(definition: Any) -> str:
    for attribute in ("__qualname__", "__name__"):
        with suppress(Exception):
            name = f"{definition.__module__}:{getattr(definition, attribute)}"
            if pkgutil.resolve_name(name) is definition:
                return name
    raise UndescribableError


def _imported(name: str) -> Any:
    module, _, own = name.partition(":")
    layer = vars(torch.nn).get(own) if module.startswith("torch.nn.modules.") else None
    is_layer = isinstance(layer, type) and issubclass(layer, torch.nn.Module)
    return layer if is_layer else import_object(name)
