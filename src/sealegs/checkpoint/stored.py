"""A checkpoint on disk, opened for reading."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sealegs.checkpoint import manifest, ownership, payloads
from sealegs.checkpoint.adapters import (
    CheckpointAdapter,
    JSONCheckpointAdapter,
    StateDictCheckpointAdapter,
)
from sealegs.checkpoint.containers import Container
from sealegs.checkpoint.errors import (
    CheckpointNotFoundError,
    DamagedCheckpointError,
    damaged,
    explained,
)
from sealegs.checkpoint.options import ReadOptions
from sealegs.checkpoint.streams import Source


class Stored:
    """One of our own checkpoints. Its manifest is checked, and no payload has been opened."""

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

    def holds_value(self, name: str) -> bool:
        """Whether `read` works: the other components mean nothing without their live object."""
        adapters = (StateDictCheckpointAdapter(), JSONCheckpointAdapter())
        return any(self.mismatch(name, adapter) is None for adapter in adapters)

    def read(self, name: str, like: Any, options: ReadOptions) -> Any:
        return payloads.read(self.source(name), like, options)

    def verify(self) -> None:
        for name in self.records:
            self.source(name).verify()


@contextmanager
def opened(path: Path) -> Iterator[Stored]:
    with explained("read", path):
        if not (path.is_dir() or path.is_file()):
            raise CheckpointNotFoundError(f"There is no checkpoint at {path}.")
        with _container(path) as container:
            yield _identify(container)


def _container(path: Path) -> Container:
    try:
        return Container(path)
    except DamagedCheckpointError:
        if ownership.is_ours(path):
            raise
        raise CheckpointNotFoundError(f"{path} is not a checkpoint.") from None


def _identify(container: Container) -> Stored:
    path = container.path
    try:
        document = manifest.read_json(container)
    except DamagedCheckpointError:
        if ownership.is_ours(path):
            raise
        document = {}
    if document.get("format") == manifest.FORMAT:
        return Stored(container, manifest.current(document, path))
    if ownership.is_ours(path):
        raise damaged(path, f"{manifest.FILE_NAME} names the format {document.get('format')!r}")
    raise CheckpointNotFoundError(f"{path} is not a checkpoint.")
