"""TensorDict's files: a memory-mapped directory, the same in a ZIP, or one consolidated file."""

import io
import json
import math
import pickle
from collections import OrderedDict
from typing import Any
from urllib.parse import unquote

import numpy as np

from sealegs.checkpoint.options import ReadOptions
from sealegs.checkpoint.streams import Reader, Source
from sealegs.checkpoint.values import torch_values

_TRAILER_BYTES = 8
_TENSOR_BUILDERS = ("_rebuild_tensor_v2", "_rebuild_tensor_v3", "_rebuild_parameter")
_PLAIN_BUILTINS = ("set", "frozenset", "complex", "slice", "range", "bytearray")


def read_tensor(file: Reader, dtype: str, shape: list[int], size: int) -> Any:
    """The next `size` bytes as a tensor. Having no checksums, a size is all there is to check."""
    expected = math.prod(shape) * torch_values.dtype_named(dtype).itemsize
    if size != expected or size > file.remaining:
        raise EOFError(f"it has {min(size, file.remaining):,} of a tensor's {expected:,} bytes")
    memory = np.empty(size, np.uint8)
    file.fill(memory)
    return torch_values.from_bytes(memory, dtype, shape)


def read_directory(source: Source, folder: str, options: ReadOptions) -> Any:
    """What `TensorDict.dumps` wrote below `folder`, which is empty or ends with a slash."""
    below = (name.removeprefix(folder) for name in source.files if name.startswith(folder))
    spelled = {unquote(stem): stem for name in below if (stem := name.partition("/")[0])}
    description = source.read_json(f"{folder}meta.json")
    if description.get("_is_non_tensor"):
        if "data" in description:
            return description["data"]
        pickled = source.read(f"{folder}other.pickle")
        return _DataUnpickler(pickled, options).load()["data"]
    state = {}
    for key, entry in description.items():
        if not isinstance(entry, dict):
            continue
        if "dtype" not in entry:
            if key not in spelled:
                raise source.damaged(f"{folder}{key} is missing")
            state[key] = read_directory(source, f"{folder}{spelled[key]}/", options)
        elif entry.get("is_nested"):
            raise ValueError(f"{key} is a nested tensor, which Sealegs does not read")
        elif 0 in entry["shape"]:  # these get no file
            state[key] = torch_values.from_bytes(np.empty(0), entry["dtype"], entry["shape"])
        else:
            name = spelled.get(f"{key}.memmap", f"{key}.memmap")
            with source.open(f"{folder}{name}") as file:
                state[key] = read_tensor(file, entry["dtype"], entry["shape"], file.remaining)
    return state


def read_consolidated(source: Source, name: str) -> dict[str, Any]:
    """The tensors' bytes, then a JSON index, then the index's length."""
    data = source.read(name)
    index_bytes = int.from_bytes(data[-_TRAILER_BYTES:], "little")
    try:
        leaves = json.loads(data[-_TRAILER_BYTES - index_bytes : -_TRAILER_BYTES])["leaves"]
        file = Reader(io.BytesIO(data), len(data) - _TRAILER_BYTES - index_bytes)
        tensors = {}
        for key, (dtype, shape, start, stop, padding) in sorted(
            leaves.items(), key=lambda leaf: leaf[1][2:4]
        ):
            file.skip_to(start)
            tensors[key] = read_tensor(file, dtype, shape, stop - start - padding)
    except (ValueError, EOFError) as error:
        raise source.damaged(f"{name} cannot be read: {error}") from error
    return tensors


class _DataUnpickler(pickle.Unpickler):
    """Builds containers and tensors, and nothing else unless the caller allows its module.

    PyTorch's `weights_only` reader cannot serve: it knows only `torch.save`'s own framing.
    """

    def __init__(self, data: bytes, options: ReadOptions) -> None:
        super().__init__(io.BytesIO(data))
        self._options = options

    def find_class(self, module: str, name: str) -> Any:
        torch = torch_values.library()
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch.storage", "_load_from_bytes"):
            return lambda data: torch.load(io.BytesIO(data), self._place, weights_only=True)
        if module == "torch._utils" and name in _TENSOR_BUILDERS:
            # Wrapped, as a pickle can set attributes on whatever it is handed.
            return lambda *arguments: getattr(torch._utils, name)(*arguments)
        if module == "torch" and name in ("Size", "device"):
            return getattr(torch, name)
        if module == "torch" and isinstance(vars(torch).get(name), torch.dtype):
            return getattr(torch, name)
        if module == "builtins" and name in _PLAIN_BUILTINS:
            return super().find_class(module, name)
        if self._options.allows(module) and "." not in name:
            return super().find_class(module, name)
        raise ValueError(
            f"it holds a pickle that would run {module}.{name}. If you trust the file, pass "
            f"allow_modules=[{module.partition('.')[0]!r}]"
        )

    def _place(self, storage: Any, device: str) -> Any:
        target = torch_values.target_device(storage, device, self._options.map_location)
        return (
            storage if target == "cpu" else storage.to(device=torch_values.library().device(target))
        )
