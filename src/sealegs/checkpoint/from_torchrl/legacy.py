"""What TorchRL's Trainer writes under CKPT_BACKEND=torch, memmap or torchsnapshot.

Each part of the Trainer's state is a component: collector, loss_module, optimizer, state (its
counters), and one for each hook.
"""

import base64
import struct
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sealegs.checkpoint import payloads
from sealegs.checkpoint.adapters import CheckpointAdapter, StateDictCheckpointAdapter, streams
from sealegs.checkpoint.containers import Container
from sealegs.checkpoint.errors import CheckpointError
from sealegs.checkpoint.from_torchrl import tensordicts
from sealegs.checkpoint.options import ReadOptions
from sealegs.checkpoint.stored import Stored
from sealegs.checkpoint.values import torch_values
from sealegs.extras import require

_COUNTERS = "state.json"
_SNAPSHOT_INDEX = ".snapshot_metadata"


def recognise(container: Container, options: ReadOptions) -> Stored | None:
    path = container.path
    if path.is_dir():
        if (path / _SNAPSHOT_INDEX).is_file():
            return _Snapshot(container)
        described = (path / part / "meta.json" for part in ("collector", "loss_module"))
        if (path / _COUNTERS).is_file() and any(file.is_file() for file in described):
            return _Memmap(container)
        return None
    source = container.source("")
    pickles = [name for name in source.files if name.partition("/")[2] == "data.pkl"]
    if pickles and b"collected_frames" in source.read(pickles[0]):
        return _TorchFile(container, options)
    return None


class _Legacy(Stored):
    """These have no manifest, so one is made up from their parts."""

    def __init__(self, container: Container, backend: str, parts: Iterable[str]) -> None:
        adapter = StateDictCheckpointAdapter
        record = {"adapter": adapter.adapter_id, "adapter_version": adapter.format_version}
        document = {
            "format": f"torchrl.trainer.{backend}",
            "container": "directory" if container.path.is_dir() else "archive",
            "metadata": {},
            "components": {part: record | {"path": "-", "files": []} for part in parts},
        }
        super().__init__(container, document)
        self._files = container.source("")

    def mismatch(self, name: str, adapter: CheckpointAdapter) -> str | None:
        if streams(adapter):
            return None
        return (
            "TorchRL's older Trainer files hold state dicts only. Register the object with "
            "adapter=StateDictCheckpointAdapter()"
        )

    def verify(self) -> None:
        self.read_every_value()


class _TorchFile(_Legacy):
    def __init__(self, container: Container, options: ReadOptions) -> None:
        require("torch", extra="torchrl")
        self._state: dict[str, Any] | None = None
        try:
            outline = self._load(container, replace(options, map_location="meta"))
        except ValueError as error:
            raise CheckpointError(f"Cannot read {container.path}: {error}.") from error
        super().__init__(container, "torch", outline)

    def read(self, name: str, like: Any, options: ReadOptions) -> Any:
        if self._state is None:
            self._files.verify()  # the ZIP's CRCs, which torch.load does not look at
            self._state = self._load(self.container, options)
        return self._state[name]

    @staticmethod
    def _load(container: Container, options: ReadOptions) -> dict[str, Any]:
        with container.path.open("rb") as file:
            state = payloads.load_torch(file, options)
        if not isinstance(state, dict):
            raise ValueError("it does not hold a TorchRL Trainer's state")
        return state


class _Memmap(_Legacy):
    def __init__(self, container: Container) -> None:
        parts = sorted(file.parent.name for file in container.path.glob("*/meta.json"))
        super().__init__(container, "memmap", [*parts, "state"])

    def read(self, name: str, like: Any, options: ReadOptions) -> Any:
        if name == "state":
            return self._files.read_json(_COUNTERS)
        require("torch", extra="torchrl")
        state = tensordicts.read_directory(self._files, f"{name}/", options)
        return {key: _placed(value, options) for key, value in state.items()}


class _Snapshot(_Legacy):
    """Its index maps `<rank>/<part>/<key>/...` to a container, a number or a place in a file."""

    def __init__(self, container: Container) -> None:
        index = container.source("", {_SNAPSHOT_INDEX: None}).read_json(_SNAPSHOT_INDEX)
        if not isinstance(index, dict) or not isinstance(index.get("manifest"), dict):
            raise CheckpointError(f"{container.path / _SNAPSHOT_INDEX} lists no entries.")
        self._entries: dict[str, Any] = index["manifest"]
        parts = [key[2:] for key in self._entries if key.startswith("0/") and "/" not in key[2:]]
        super().__init__(container, "torchsnapshot", parts)

    def read(self, name: str, like: Any, options: ReadOptions) -> Any:
        require("torch", extra="torchrl")
        return self._value(f"0/{name}", options)

    def _value(self, place: str, options: ReadOptions) -> Any:
        entry = self._entries[place]
        match kind := entry["type"]:
            case "dict" | "OrderedDict":
                pairs = (
                    (key, self._value(f"{place}/{_escaped(key)}", options)) for key in entry["keys"]
                )
                return dict(pairs) if kind == "dict" else OrderedDict(pairs)
            case "list":
                items: list[Any] = []
                while f"{place}/{len(items)}" in self._entries:
                    items.append(self._value(f"{place}/{len(items)}", options))
                return items
            case "Tensor" | "object":
                return _placed(self._stored_value(entry, options), options)
            case "ChunkedTensor":
                chunks = sorted(entry["chunks"], key=lambda chunk: chunk["offsets"])
                pieces = [self._stored_value(chunk["tensor"], options) for chunk in chunks]
                return _placed(torch_values.library().cat(pieces).reshape(entry["shape"]), options)
            case "int":
                return int(entry["serialized_value"])
            case "bool":
                return entry["serialized_value"] == "True"
            case "str":
                return entry["serialized_value"]
            case "bytes":
                return base64.b64decode(entry["serialized_value"])
            case "float":
                return struct.unpack("d", base64.b64decode(entry["serialized_value"]))[0]
        raise ValueError(f"{place} is a {kind}, which Sealegs does not read")

    def _stored_value(self, entry: dict[str, Any], options: ReadOptions) -> Any:
        if entry["serializer"] == "torch_save":
            return payloads.read_torch(self._files, entry["location"], options)
        if entry["serializer"] != "buffer_protocol":
            raise ValueError(f"Sealegs does not read the serializer {entry['serializer']!r}")
        with self._files.open(entry["location"]) as file:
            start, stop = entry.get("byte_range") or (0, file.remaining)
            file.skip_to(start)
            return tensordicts.read_tensor(file, entry["dtype"], entry["shape"], stop - start)


def _escaped(key: object) -> str:
    return str(key).replace("%", "%25").replace("/", "%2F")


def _placed(value: Any, options: ReadOptions) -> Any:
    if torch_values.is_tensor(value) and value.is_cpu:
        return torch_values.place(value, "cpu", options.map_location)
    return value
