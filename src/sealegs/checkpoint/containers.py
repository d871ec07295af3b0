"""Reading the files of a directory or a ZIP archive, and nothing outside it."""

from __future__ import annotations

import os
import stat
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Self

from sealegs.checkpoint.errors import CheckpointError, damaged
from sealegs.checkpoint.streams import Fingerprint, Source

FREE_EXPANSION_BYTES = 1 << 30
MAX_EXPANSION_RATIO = 100
"""An archive may unpack to the larger of `FREE_EXPANSION_BYTES` and this many times its size."""


def is_inside(name: object) -> bool:
    """Whether `name` is a relative path that stays below its directory, on any system."""
    return (
        isinstance(name, str)
        and "\\" not in name
        and "\0" not in name
        and name[1:2] != ":"
        and {"", ".", ".."}.isdisjoint(name.split("/"))
    )


def expands_too_far(archive: zipfile.ZipFile, packed_bytes: int) -> bool:
    unpacked_bytes = sum(member.file_size for member in archive.infolist())
    return unpacked_bytes > max(FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO * packed_bytes)


def open_zip(file: IO[bytes], checkpoint: Path) -> zipfile.ZipFile:
    """Open an archive, unless it points outside itself or would unpack past the limit."""
    packed_bytes = file.seek(0, os.SEEK_END)
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise damaged(checkpoint, f"its ZIP index cannot be read ({error})") from error
    for member in archive.infolist():
        if not is_inside(member.filename.removesuffix("/")):
            raise damaged(checkpoint, f"the entry {member.filename!r} points outside the archive")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise damaged(checkpoint, f"{member.filename} is neither stored nor deflated")
    if expands_too_far(archive, packed_bytes):
        raise damaged(
            checkpoint,
            f"it would unpack to more than {FREE_EXPANSION_BYTES >> 30} GiB and "
            f"{MAX_EXPANSION_RATIO} times its size. If you trust it, unzip it and load the "
            "directory",
        )
    return archive


class Container:
    """An open directory or archive."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: IO[bytes] | None = None
        self._archive: zipfile.ZipFile | None = None
        self._plain_folders = {""}
        if not path.is_dir():
            self._file = path.open("rb")
            try:
                self._archive = open_zip(self._file, path)
            except BaseException:
                self._file.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            self._file.close()

    def names(self, folder: str = "") -> list[str]:
        """Every file below `folder`, relative to it."""
        if self._archive is None:
            root = self.path / folder
            found = (path for path in root.rglob("*") if not path.is_dir())
            return sorted(path.relative_to(root).as_posix() for path in found)
        prefix = f"{folder}/" if folder else ""
        members = (name for name in self._archive.namelist() if not name.endswith("/"))
        return [name.removeprefix(prefix) for name in members if name.startswith(prefix)]

    def source(self, folder: str, files: Mapping[str, Fingerprint | None] | None = None) -> Source:
        """The given files below `folder`, or else whichever are there, unchecked."""
        listed = dict.fromkeys(self.names(folder)) if files is None else files
        return Source(self.path, folder, listed, self._open)

    def _open(self, member: str) -> tuple[IO[bytes], int]:
        try:
            if self._archive is None:
                return self._open_file(member)
            return self._open_entry(self._archive, member)
        except (FileNotFoundError, NotADirectoryError, KeyError) as error:
            raise damaged(self.path, f"{member} is missing") from error

    def _open_entry(self, archive: zipfile.ZipFile, member: str) -> tuple[IO[bytes], int]:
        entry = archive.getinfo(member)
        try:
            return archive.open(entry), entry.file_size
        except (RuntimeError, ValueError, OSError) as error:
            raise damaged(self.path, f"{member} cannot be unpacked ({error})") from error

    def _open_file(self, member: str) -> tuple[IO[bytes], int]:
        folder = member.rpartition("/")[0]
        while folder not in self._plain_folders:
            self._require(folder, stat.S_IFDIR)
            self._plain_folders.add(folder)
            folder = folder.rpartition("/")[0]
        size = self._require(member, stat.S_IFREG)
        return open(f"{self.path}/{member}", "rb", buffering=1 << 16), size  # noqa: PTH123 (hot)

    def _require(self, member: str, kind: int) -> int:
        status = os.lstat(f"{self.path}/{member}")
        if stat.S_IFMT(status.st_mode) != kind:
            raise CheckpointError(
                f"The checkpoint {self.path} points outside itself: {member} is a link or a "
                "special file. If you trust it, copy it with `cp -rL` and load the copy."
            )
        return status.st_size
