"""Telling what kind of checkpoint a path holds, and reading it while others may write."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sealegs.checkpoint import from_torchrl, manifest, ownership
from sealegs.checkpoint.containers import Container
from sealegs.checkpoint.errors import (
    CheckpointNotFoundError,
    DamagedCheckpointError,
    damaged,
    explained,
)
from sealegs.checkpoint.options import ReadOptions
from sealegs.checkpoint.stored import Stored

T = TypeVar("T")


def read_from(path: Path, action: Callable[[Stored], T], options: ReadOptions | None = None) -> T:
    """Open the checkpoint and apply `action`, again if a save replaced it in the meantime."""
    with explained("read", path):
        while True:
            with _container(path) as container:
                stored = _identify(container, options or ReadOptions())
                try:
                    return action(stored)
                except DamagedCheckpointError:
                    if not path.exists():
                        raise _not_found(path) from None
                    present = ownership.stated(path).get("checkpoint_id")
                    if present in (None, stored.manifest.get("checkpoint_id")):
                        raise


def _container(path: Path) -> Container:
    if not (path.is_dir() or path.is_file()):
        raise _not_found(path)
    try:
        return Container(path)
    except DamagedCheckpointError:
        if zipfile.is_zipfile(path) or ownership.is_ours(path):
            raise
        raise _not_found(path) from None


def _identify(container: Container, options: ReadOptions) -> Stored:
    path = container.path
    try:
        document = manifest.read_json(container)
    except DamagedCheckpointError:
        if ownership.is_ours(path):
            raise
        document = {}
    if document.get("format") == manifest.FORMAT:
        return Stored(container, manifest.current(document, path))
    if document.get("format") != manifest.TORCHRL_FORMAT and ownership.is_ours(path):
        raise damaged(path, f"{manifest.FILE_NAME} names the format {document.get('format')!r}")
    if foreign := from_torchrl.recognise(container, document, options):
        return foreign
    raise _not_found(path)


def _not_found(path: Path) -> CheckpointNotFoundError:
    if not path.exists():
        return CheckpointNotFoundError(f"There is no checkpoint at {path}.")
    return CheckpointNotFoundError(
        f"{path} is not a checkpoint: that is a directory or a ZIP archive with a "
        f"{manifest.FILE_NAME} from Sealegs or TorchRL, or a TorchRL Trainer's file. "
        "For a directory of numbered checkpoints, name one of them."
    )
