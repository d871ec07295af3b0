"""Putting a new checkpoint in place with one rename, once all of it is on the disk.

A new directory, or any archive, is written under a hidden name and renamed as a whole. No portable
call swaps two directories, so an existing one is given a second generation of components, and the
rename is that of the manifest. At every instant the path holds the old checkpoint or the new one.
"""

import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Protocol

from sealegs.checkpoint import disk, manifest, ownership
from sealegs.checkpoint.containers import Container, expands_too_far
from sealegs.checkpoint.errors import CheckpointError
from sealegs.checkpoint.options import ArchiveCompression, CheckpointFormat, is_archive
from sealegs.checkpoint.streams import CHUNK_BYTES, Sink


class Draft(Protocol):
    """A checkpoint that is being written."""

    @property
    def root(self) -> Path:
        """A real directory, below which adapters may write files of their own."""

    def sink(self, folder: str) -> Sink: ...

    def adopt(self, folder: str) -> Sink:
        """Take in the files that an adapter wrote below `root / folder`."""


Fill = Callable[[Draft, str], bytes]
"""Writes the components of the checkpoint with this id into a draft, and returns the manifest."""


def publish(
    path: Path, container: CheckpointFormat, compression: ArchiveCompression, fill: Fill
) -> None:
    path = path.resolve()
    disk.make_directories(path.parent)
    with disk.locked(path.parent):
        _refuse_to_replace(path, container)
        ownership.discard_leftovers_of(path)
        if path.is_dir():
            _replace_manifest(path, fill)
            return
        with _scratch(path) as scratch:
            if is_archive(container):
                _write_archive(scratch, compression, fill).replace(path)
            else:
                _write_generation(scratch, ownership.new_id(), scratch, fill)
                scratch.rename(path)
            disk.sync(path.parent, directory=True)


def _refuse_to_replace(path: Path, container: CheckpointFormat) -> None:
    if not path.exists():
        return
    if not (ownership.is_ours(path) or (path.is_dir() and not ownership.contents(path))):
        raise CheckpointError(
            f"{path} exists and is not a checkpoint that Sealegs wrote, so it is not replaced. "
            "Save to a new path."
        )
    if path.is_dir() == is_archive(container):
        present = "a directory" if path.is_dir() else "an archive"
        raise CheckpointError(
            f"{path} is {present}, which format={container!r} cannot replace in one safe step. "
            "Save to a new path."
        )


@contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    scratch = ownership.scratch_beside(path)
    try:
        scratch.mkdir()
        yield scratch
    finally:
        disk.discard(scratch)


def _replace_manifest(path: Path, fill: Fill) -> None:
    def published() -> Path:
        return path / ownership.generation_name(ownership.stated(path).get("checkpoint_id"))

    older = ownership.generations(path)
    if len(older) > 1 and (in_use := published()) in older:
        for abandoned in set(older) - {in_use}:  # a killed save's files may be what fills the disk
            disk.discard(abandoned)
    checkpoint_id = ownership.new_id()
    new = path / ownership.generation_name(checkpoint_id)
    try:
        _write_generation(path, checkpoint_id, new, fill)
        disk.sync(path, directory=True)
        (new / manifest.FILE_NAME).replace(path / manifest.FILE_NAME)
    except BaseException:
        # Ctrl-C can land just after the rename, so only the disk knows which one is in use.
        if published() != new:
            disk.discard(new)
        raise
    disk.sync(path, directory=True)
    for generation in older:
        disk.discard(generation)


def _write_generation(root: Path, checkpoint_id: str, unpublished: Path, fill: Fill) -> None:
    """Write components below `root` and their manifest in `unpublished`, and flush the latter."""
    (root / ownership.generation_name(checkpoint_id)).mkdir()
    # Opened first and looked for afterwards: a save that no lock keeps out (from a signal handler,
    # or over NFS) may clear these files away, and then the rest must not be published.
    with (unpublished / manifest.FILE_NAME).open("wb") as file:
        file.write(fill(_DirectoryDraft(root), checkpoint_id))
    (unpublished / manifest.FILE_NAME).stat()
    disk.sync_tree(unpublished)


def _write_archive(scratch: Path, compression: ArchiveCompression, fill: Fill) -> Path:
    path = scratch / "archive"
    method = zipfile.ZIP_DEFLATED if compression == "deflate" else zipfile.ZIP_STORED
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr(ownership.ARCHIVE_MARK, b"", zipfile.ZIP_STORED)
        text = fill(_ArchiveDraft(scratch, archive), ownership.new_id())
        archive.writestr(manifest.FILE_NAME, text)
    if expands_too_far(archive, path.stat().st_size):
        path = _without_compression(path)
    disk.sync(path, directory=False)
    return path


def _without_compression(path: Path) -> Path:
    """Never write an archive that a load would refuse."""
    stored = path.with_suffix(".stored")
    with zipfile.ZipFile(path) as packed, zipfile.ZipFile(stored, "w") as archive:
        for name in packed.namelist():
            with packed.open(name) as entry, archive.open(name, "w", force_zip64=True) as copy:
                shutil.copyfileobj(entry, copy, CHUNK_BYTES)
    return stored


class _DirectoryDraft:
    def __init__(self, root: Path) -> None:
        self.root = root

    def sink(self, folder: str) -> Sink:
        return Sink.into(self.root / folder)

    def adopt(self, folder: str) -> Sink:
        sink = self.sink(folder)
        source = Container(self.root).source(folder)
        for name in source.files:
            with source.open(name) as reader:
                sink.files[name] = reader.fingerprint()
        return sink


class _ArchiveDraft:
    def __init__(self, root: Path, archive: zipfile.ZipFile) -> None:
        self.root = root
        self._archive = archive

    def sink(self, folder: str) -> Sink:
        def create(name: str) -> IO[bytes]:
            return self._archive.open(f"{folder}/{name}", "w", force_zip64=True)

        return Sink(create)

    def adopt(self, folder: str) -> Sink:
        sink = self.sink(folder)
        source = Container(self.root).source(folder)
        for name in source.files:
            with source.open(name) as reader, sink.create(name) as writer:
                while chunk := reader.read(CHUNK_BYTES):
                    writer.write(chunk)
        return sink
