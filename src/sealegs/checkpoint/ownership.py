"""Which paths Sealegs wrote, and so may replace or delete. All others are left alone.

A checkpoint is known by more than its manifest, so that a damaged one can still be cleared away.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from sealegs.checkpoint import disk, manifest
from sealegs.checkpoint.containers import Container
from sealegs.checkpoint.errors import CheckpointError

ARCHIVE_MARK = "sealegs-checkpoint"
"""The name of an archive's first, empty entry."""

_ZIP_NAME_OFFSET = 30
_GENERATION = re.compile(r"components-[0-9a-f]{16}")
_LEFTOVER = re.compile(r"\.(.+)\.sealegs-[0-9a-f]{16}", re.DOTALL)
_FILE_BROWSER_LITTER = (".DS_Store", "Thumbs.db")
_LONGEST_STEM = 220  # bytes, which leaves room for the rest within a file name's 255


def new_id() -> str:
    return os.urandom(8).hex()


def generation_name(checkpoint_id: object) -> str:
    """The folder with one save's components. An overwrite adds a second, then drops the first."""
    return f"components-{checkpoint_id}"


def generations(directory: Path) -> list[Path]:
    return [path for path in directory.iterdir() if _GENERATION.fullmatch(path.name)]


def contents(directory: Path) -> set[Path]:
    return {path for path in directory.iterdir() if path.name not in _FILE_BROWSER_LITTER}


def scratch_beside(path: Path) -> Path:
    """A hidden name for a checkpoint on its way in or out."""
    return path.with_name(f".{_stem(path)}.sealegs-{new_id()}")


def _stem(path: Path) -> str:
    return os.fsdecode(os.fsencode(path.name)[:_LONGEST_STEM])


def discard_leftovers(directory: Path, belongs: Callable[[str], bool]) -> None:
    """Delete what killed saves left of the names that `belongs` accepts. Hold the lock."""
    for name in os.listdir(directory):  # noqa: PTH208 (no Path for each of many entries)
        if (leftover := _LEFTOVER.fullmatch(name)) and belongs(leftover[1]):
            disk.discard(directory / name)


def discard_leftovers_of(path: Path) -> None:
    discard_leftovers(path.parent, lambda stem: stem == _stem(path))


def stated(path: Path) -> manifest.Manifest:
    """What the manifest at `path` says, unchecked. Empty if there is none to read."""
    try:
        with Container(path) as container:
            return manifest.read_json(container)
    except CheckpointError:
        return {}


def is_ours(path: Path) -> bool:
    if path.is_dir():
        if generations(path):
            return True
    elif path.is_file():
        with path.open("rb") as file:
            head = file.read(_ZIP_NAME_OFFSET + len(ARCHIVE_MARK))
        if head[_ZIP_NAME_OFFSET:] == ARCHIVE_MARK.encode():
            return True
    else:
        return False
    return stated(path).get("format") == manifest.FORMAT


def is_removable(path: Path) -> bool:
    return not path.is_symlink() and is_ours(path)


def remove(path: Path) -> None:
    """Delete our checkpoint in one step. Files that someone else put in its directory stay."""
    if not is_removable(path):
        raise CheckpointError(f"{path} is not a checkpoint that Sealegs wrote, so it is kept.")
    if not path.is_dir():
        path.unlink()
        return
    own = [path / manifest.FILE_NAME, *generations(path)]
    if contents(path) <= set(own):
        disk.discard(path.rename(scratch_beside(path)))
        return
    own[0].unlink(missing_ok=True)
    for generation in own[1:]:
        disk.discard(generation)
