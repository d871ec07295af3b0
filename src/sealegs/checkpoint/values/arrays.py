"""The table of arrays beside a tree, and NumPy's own values in it."""

import importlib
import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

Node = dict[str, Any]
"""A tagged value in the tree: `{"$": kind, ...}`."""

Array = NDArray[Any]

NATIVE = {
    np.dtype(name): label
    for name, label in {
        "bool": "BOOL",
        "uint8": "U8",
        "uint16": "U16",
        "uint32": "U32",
        "uint64": "U64",
        "int8": "I8",
        "int16": "I16",
        "int32": "I32",
        "int64": "I64",
        "float16": "F16",
        "float32": "F32",
        "float64": "F64",
        "complex64": "C64",
    }.items()
}
"""The dtypes that NumPy and safetensors share, with safetensors' names for them."""

CARRIED: dict[str, tuple[str, np.dtype[Any]]] = {
    "bfloat16": ("BF16", np.dtype("uint16")),
    "float8_e4m3fn": ("F8_E4M3", np.dtype("uint8")),
    "float8_e5m2": ("F8_E5M2", np.dtype("uint8")),
}
"""The dtypes that only safetensors has, with the integers that carry their bits through NumPy."""

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class UnsupportedValueError(TypeError):
    """A value has no stored form."""


class Table:
    """Arrays of `NATIVE` dtypes, named after their place in the value."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.labels: dict[str, str] = {}
        """Safetensors' name for the dtype of each array that is only a carrier."""
        self.shared: dict[object, tuple[object, Node]] = {}
        """Memory that is stored already, with its owner, kept alive so that no address recurs."""

    def add(self, where: str, array: Array, dtype_name: str = "") -> str:
        name = where.removeprefix(".") or "value"
        if not name.isprintable():
            name = ascii(name)
        while name in self.arrays or name == "__metadata__":
            name = f"{name}#{len(self.arrays)}"
        self.arrays[name] = array
        if dtype_name in CARRIED:
            self.labels[name] = CARRIED[dtype_name][0]
        return name


def bytes_of(array: Array) -> Array:
    """The array's memory in C order, as flat bytes. A view, if the array is contiguous."""
    if not array.flags.c_contiguous:
        array = np.ascontiguousarray(array)
    return array.reshape(-1).view(np.uint8)


def store(array: Array, where: str, table: Table) -> Node:
    """Put any array without Python objects in the table. Returns the fields that `fetch` needs."""
    dtype = array.dtype
    if dtype in NATIVE:
        return {"array": table.add(where, array)}
    extended = dtype.type.__module__ == "ml_dtypes"
    if extended and dtype.name in CARRIED:
        carrier = array.view(CARRIED[dtype.name][1])
    else:
        carrier = np.frombuffer(array.tobytes(), np.uint8)
    described = {"ml_dtype": dtype.name} if extended else {"dtype": _describe(dtype)}
    return {"array": table.add(where, carrier, dtype.name), "shape": array.shape, **described}


def _describe(dtype: np.dtype[Any]) -> Any:
    if dtype.hasobject:
        raise UnsupportedValueError(f"an array of dtype {dtype}")
    if dtype.subdtype:
        return [_describe(dtype.subdtype[0]), dtype.subdtype[1]]
    if dtype.fields is None or dtype.names is None:
        return dtype.str
    fields = [dtype.fields[name] for name in dtype.names]
    return {
        "names": dtype.names,
        "formats": [_describe(field[0]) for field in fields],
        "offsets": [field[1] for field in fields],
        "titles": [field[2] if len(field) > 2 else None for field in fields],
        "itemsize": dtype.itemsize,
    }


def _dtype(description: Any) -> np.dtype[Any]:
    if isinstance(description, list):
        description = (_dtype(description[0]), tuple(description[1]))
    elif isinstance(description, dict):
        description = description | {"formats": [_dtype(each) for each in description["formats"]]}
    dtype: np.dtype[Any] = np.dtype(description)
    if dtype.hasobject:  # its bytes would be taken for pointers
        raise ValueError(f"the dtype {dtype} holds Python objects")
    return dtype


def fetch(node: Node, arrays: dict[str, Array]) -> Array:
    array = arrays[node["array"]]
    if "shape" not in node:
        return array
    if "ml_dtype" in node:
        importlib.import_module("ml_dtypes")  # teaches NumPy the names
    dtype = _dtype(node.get("ml_dtype") or node["dtype"])
    return np.ndarray(node["shape"], dtype, array)


def generator_state(value: object) -> tuple[str, Any] | None:
    """The kind and state of one of NumPy's or Python's generators."""
    if type(value) is np.random.Generator:
        return "numpy", _bit_generator_state(value.bit_generator)
    if isinstance(value, np.random.BitGenerator):
        return "numpy_bits", _bit_generator_state(value)
    if type(value) is np.random.RandomState:
        return "numpy_legacy", value.get_state(legacy=False)
    if isinstance(value, np.random.SeedSequence):
        return "numpy_seeds", value.state
    if type(value) is random.Random:
        return "python", value.getstate()
    return None


def _bit_generator_state(bits: np.random.BitGenerator) -> dict[str, Any]:
    if type(bits).__name__ not in _BIT_GENERATORS:
        raise UnsupportedValueError(f"a generator built on {type(bits).__name__}")
    # The seed sequence decides what `spawn` gives next.
    return {"state": bits.state, "seeds": getattr(bits.seed_seq, "state", None)}


def generator_from(kind: str, state: Any) -> Any:
    if kind == "python":
        (python := random.Random(0)).setstate(state)
        return python
    if kind == "numpy_seeds":
        return np.random.SeedSequence(**state)
    if kind == "numpy_legacy":
        (legacy := np.random.RandomState(_bits(state["bit_generator"], 0))).set_state(state)
        return legacy
    seeds = np.random.SeedSequence(**state["seeds"]) if state["seeds"] else 0
    bits = _bits(state["state"]["bit_generator"], seeds)
    bits.state = state["state"]
    return bits if kind == "numpy_bits" else np.random.Generator(bits)


def _bits(name: str, seed: Any) -> Any:
    if name not in _BIT_GENERATORS:
        raise ValueError(f"{name!r} is not one of NumPy's bit generators")
    return getattr(np.random, name)(seed)
