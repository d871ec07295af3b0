"""Writing components and their manifest into a draft."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from sealegs.checkpoint import manifest, ownership, to_torchrl, watchdog
from sealegs.checkpoint.adapters import ValueAdapter, streams
from sealegs.checkpoint.component import Component
from sealegs.checkpoint.containers import is_inside
from sealegs.checkpoint.errors import UnsupportedTypeError, explained
from sealegs.checkpoint.manifest import Record
from sealegs.checkpoint.options import ArchiveCompression, CheckpointFormat
from sealegs.checkpoint.publishing import Draft, publish
from sealegs.checkpoint.values.arrays import UnsupportedValueError


def save(
    path: Path,
    components: Sequence[Component],
    format: CheckpointFormat,
    compression: ArchiveCompression,
    metadata: Mapping[str, Any],
) -> None:
    plain_metadata = manifest.plain_metadata(metadata)
    if format.startswith("torchrl"):
        components = list(map(to_torchrl.converted, components))

    def fill(draft: Draft, checkpoint_id: str) -> bytes:
        records = {}
        for index, component in enumerate(components):
            label = re.sub(r"[^A-Za-z0-9_-]", "_", component.name)[:64]
            folder = f"{ownership.generation_name(checkpoint_id)}/{index:04d}-{label}"
            try:
                records[component.name] = _write(component, draft, folder)
            except UnsupportedValueError as error:
                raise UnsupportedTypeError(
                    f"Cannot save {component.name!r} to {path}: {error}."
                ) from None
        return manifest.render(format, checkpoint_id, plain_metadata, records)

    with explained("save", path), watchdog.saving():
        publish(path, format, compression, fill)


def _write(component: Component, draft: Draft, folder: str) -> Record:
    adapter = component.adapter
    args, kwargs = component.save_arguments
    empty: tuple[str, ...] = ()
    if streams(adapter):
        sink = draft.sink(folder)
        cast(ValueAdapter, adapter).write(component.value, sink, args, kwargs)
    else:
        directory = draft.root / folder
        directory.parent.mkdir(exist_ok=True)
        adapter.save(component.value, directory, args=args, kwargs=kwargs)
        empty = _survey(directory)
        sink = draft.adopt(folder)
    return Record(adapter.adapter_id, adapter.format_version, folder, sink.files, empty)


def _survey(directory: Path) -> tuple[str, ...]:
    """Refuse now what a load would refuse later, and list the empty directories."""
    if directory.is_file():
        raise UnsupportedValueError("its adapter must write files below `path`, not to `path`")
    empty = []
    for entry in directory.rglob("*"):
        name = entry.relative_to(directory).as_posix()
        if entry.is_symlink() or not is_inside(name):
            raise UnsupportedValueError(f"it wrote {name!r}: a link, or a name with '\\' or ':'")
        if entry.is_dir() and not any(entry.iterdir()):
            empty.append(name)
    return tuple(empty)
