"""What `torchrl.checkpoint.Checkpoint` writes, and what `format="torchrl"` does."""

import base64
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sealegs.checkpoint import ownership, payloads
from sealegs.checkpoint.adapters import (
    DumpLoadCheckpointAdapter,
    JSONCheckpointAdapter,
    StateDictCheckpointAdapter,
)
from sealegs.checkpoint.containers import Container
from sealegs.checkpoint.errors import CheckpointError
from sealegs.checkpoint.from_torchrl import tensordicts
from sealegs.checkpoint.manifest import FORMAT_VERSION, Manifest, current
from sealegs.checkpoint.options import ReadOptions
from sealegs.checkpoint.stored import Stored
from sealegs.checkpoint.streams import Source
from sealegs.checkpoint.values import torch_values
from sealegs.extras import require

EXACT = "sealegs"
"""The folder in which Sealegs keeps a plain value with its types, beside TorchRL's JSON."""

_OUR_ADAPTERS = {
    "torchrl.state_dict": StateDictCheckpointAdapter.adapter_id,
    "torchrl.json": JSONCheckpointAdapter.adapter_id,
    "torchrl.dump_load": DumpLoadCheckpointAdapter.adapter_id,
}
_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


class Unified(Stored):
    def __init__(self, container: Container, document: Manifest) -> None:
        if ownership.is_ours(container.path):
            current(document, container.path)  # for its checksum
        if (version := document.get("format_version")) != FORMAT_VERSION:
            raise CheckpointError(
                f"{container.path} has version {version!r} of TorchRL's format, and Sealegs reads "
                f"version {FORMAT_VERSION}."
            )
        super().__init__(container, document)
        self.records = {
            name: replace(record, adapter=_OUR_ADAPTERS.get(record.adapter, record.adapter))
            for name, record in self.records.items()
        }

    def read(self, name: str, like: Any, options: ReadOptions) -> Any:
        source = self.source(name)
        if self.records[name].adapter == JSONCheckpointAdapter.adapter_id:
            files = {x.removeprefix(f"{EXACT}/"): y for x, y in source.files.items() if "/" in x}
            if files:
                folder = f"{self.records[name].path}/{EXACT}"
                return payloads.read(self.container.source(folder, files), like, options)
            return _as_array_like(source.read_json("value.json"), like)
        require("torch", extra="torchrl")
        if "state.pt" in source.files:
            return payloads.read_torch(source, "state.pt", options)
        structure = source.read_json("state.json")
        return _Decoder(_tensors(source, options), options).decode(structure)

    def verify(self) -> None:
        super().verify()
        if "checksum" not in self.manifest:
            self.read_every_value()


def _tensors(source: Source, options: ReadOptions) -> Any:
    if "state.tdc" in source.files:
        return tensordicts.read_consolidated(source, "state.tdc")
    if "state.tdz" in source.files:
        return tensordicts.read_directory(payloads.unzipped(source, "state.tdz"), "", options)
    return tensordicts.read_directory(source, "state/", options)


def _as_array_like(value: Any, like: Any) -> Any:
    """TorchRL stores a bare array or tensor as JSON numbers, without its dtype."""
    is_tensor = torch_values.is_tensor(like)
    if not (is_tensor or isinstance(like, np.ndarray)):
        return value
    array = (torch_values.library().tensor if is_tensor else np.array)(value, dtype=like.dtype)
    if not np.array_equal(array.tolist(), value, equal_nan=True):
        raise ValueError(f"the saved numbers do not fit the dtype {like.dtype}")
    single = array.ndim == 0 and np.prod(like.shape) == 1  # and one number without its shape
    return array.reshape(like.shape) if single else array


class _Decoder:
    """Follows state.json, in which every value is `{"kind": ...}`."""

    def __init__(self, tensors: dict[str, Any], options: ReadOptions) -> None:
        self._tensors = tensors
        self._options = options

    def decode(self, node: dict[str, Any]) -> Any:
        torch = torch_values.library()
        match kind := node["kind"]:
            case "value":
                return node["value"]
            case "tensor":
                tensor = self._tensors[node["key"]]
                return torch_values.place(tensor, node["device"], self._options.map_location)
            case "numpy":
                return self._tensors[node["key"]].numpy()
            case "numpy_scalar":
                return np.array(node["value"], node["dtype"])[()]
            case "dict" | "ordered_dict":
                mapping: Any = {} if kind == "dict" else OrderedDict()
                mapping.update((self.decode(key), self.decode(item)) for key, item in node["items"])
                if node.get("metadata") is not None:
                    mapping._metadata = self.decode(node["metadata"])
                return mapping
            case _ if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](map(self.decode, node["items"]))
            case "slice":
                return slice(*map(self.decode, node["items"]))
            case "range":
                return range(*node["items"])
            case "complex":
                return complex(node["real"], node["imag"])
            case "bytes":
                return base64.b64decode(node["value"])
            case "bytearray":
                return bytearray(base64.b64decode(node["value"]))
            case "path":
                return Path(node["value"])
            case "ellipsis":
                return ...
            case "torch_size":
                return torch.Size(node["items"])
            case "torch_device":
                return torch.device(node["value"])
            case "torch_dtype":
                return torch_values.dtype_named(node["value"])
        raise ValueError(f"{kind!r} is not a kind of value that TorchRL 0.15 writes")
