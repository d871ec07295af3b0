"""Writes results, without leaving half a file or replacing one that Sealegs did not write."""

import os
from collections.abc import Callable
from pathlib import Path

from sealegs.errors import InputError
from sealegs.records.replacing import replace_file


def check_suffix(path: Path, *suffixes: str) -> None:
    """Refuse a name that another kind of file would have, since that file would be lost."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name of this output must end in {suffixes[0]}.")


def read_existing(path: Path) -> bytes:
    """A file's content. Empty if there is no such file."""
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def check_replaceable(path: Path, kind: str, is_ours: Callable[[bytes], bool]) -> None:
    """Refuse a path that holds anything but an empty file or an earlier output of this kind."""
    content = read_existing(path)
    if (content and not is_ours(content)) or (os.path.lexists(path) and not path.is_file()):
        raise InputError(f"{path} exists and is not a {kind}. Move it, or name another output.")


def write_file(path: Path, content: bytes) -> None:
    """Write `path` whole or not at all."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
