"""Describing a Python object that a configuration holds, and that no file can.

A resume compares descriptions, and runs whose descriptions are equal share compiled programs. So
objects that differ must read differently, and one object must read the same in every process.
"""

import io
import sys
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

import cloudpickle
import xxhash

CONFIGURATION_MODULE = "sealegs_configuration"
"""The `__name__` under which a Python document runs."""
SCRIPT_MODULES = ("__main__", CONFIGURATION_MODULE)
"""No other process can import what these define."""
_PICKLE_PROTOCOL = 4


def describe_live(value: object) -> str:
    """The name of the object or of its class and, if it can be pickled, a digest of its state."""
    name, file = _name(value if hasattr(value, "__qualname__") else type(value)), io.BytesIO()
    with suppress(Exception):
        _Outliner(file, _PICKLE_PROTOCOL).dump(value)
        name += f" {xxhash.xxh3_64_hexdigest(file.getvalue())}"
    return name


class _Outliner(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes a pickle that is never loaded, with no address, file or line in it."""

    def persistent_id(self, value: Any) -> list[str] | None:
        """A set's order changes from one process to the next."""
        return sorted(map(describe_live, value)) if type(value) in (set, frozenset) else None

    def reducer_override(self, value: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch is not None and isinstance(value, torch.Tensor):
            return str, ("tensor",), (value.numpy(force=True), value.requires_grad)
        if isinstance(value, CodeType):
            return str, ("code",), (value.co_code, value.co_names, value.co_consts)
        if isinstance(value, FunctionType | type):
            if "<" in value.__qualname__:  # a lambda or a closure, whose name is not its alone
                return str, (_name(value),), _definition(value)
            if value.__module__ in SCRIPT_MODULES:
                return str, (_name(value),)
        return super().reducer_override(value)


def _definition(value: FunctionType | type) -> Any:
    if isinstance(value, type):
        members = vars(value).items()
        return [x for x in members if isinstance(x[1], FunctionType) or not x[0].startswith("_")]
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    return value.__code__, value.__defaults__, value.__kwdefaults__, enclosed


def _name(definition: Any) -> str:
    return f"{definition.__module__}.{definition.__qualname__}"
