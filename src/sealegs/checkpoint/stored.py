"""A checkpoint on disk, opened for reading."""

from typing import Any

from sealegs.checkpoint import manifest, payloads
from sealegs.checkpoint.adapters import (
    CheckpointAdapter,
    JSONCheckpointAdapter,
    StateDictCheckpointAdapter,
)
from sealegs.checkpoint.containers import Container
from sealegs.checkpoint.errors import CheckpointError, reason
from sealegs.checkpoint.options import ReadOptions
from sealegs.checkpoint.streams import Source


class Stored:
    """Its manifest has been checked, and no payload has been opened."""

    def __init__(self, container: Container, document: manifest.Manifest) -> None:
        self.path = container.path
        self.container = container
        self.manifest = document
        self.records = manifest.records_of(document, self.path)

    def source(self, name: str) -> Source:
        return self.container.source(self.records[name].path, self.records[name].files)

    def mismatch(self, name: str, adapter: CheckpointAdapter) -> str | None:
        """Why `adapter` cannot read this component, if it cannot."""
        record = self.records[name]
        if record.adapter != adapter.adapter_id:
            return f"it was saved by the adapter {record.adapter!r}, not {adapter.adapter_id!r}"
        if record.adapter_version != adapter.format_version:
            return (
                f"it was saved by version {record.adapter_version} of the adapter "
                f"{record.adapter!r}, not version {adapter.format_version}"
            )
        return None

    def read(self, name: str, like: Any, options: ReadOptions) -> Any:
        """A state dict or a plain value. `like` is the live one that it will replace."""
        return payloads.read(self.source(name), like, options)

    def read_alone(self, name: str, options: ReadOptions) -> Any:
        """The same with no live object, which other adapters' components cannot do without."""
        if not self._holds_value(name):
            record = self.records[name]
            raise CheckpointError(
                f"{name!r} in {self.path} was saved by version {record.adapter_version} of the "
                f"adapter {record.adapter!r}, and needs a live object. Use `load`."
            )
        try:
            return self.read(name, None, options)
        except CheckpointError:
            raise
        except Exception as error:
            problem = reason(error)
            raise CheckpointError(f"Cannot read {name!r} in {self.path}: {problem}.") from error

    def verify(self) -> None:
        for name in self.records:
            self.source(name).verify()

    def read_every_value(self) -> None:
        """The nearest that a format without checksums comes to being verified."""
        for name in filter(self._holds_value, self.records):
            self.read_alone(name, ReadOptions(map_location="cpu"))

    def _holds_value(self, name: str) -> bool:
        adapters = (StateDictCheckpointAdapter(), JSONCheckpointAdapter())
        return any(self.mismatch(name, adapter) is None for adapter in adapters)
