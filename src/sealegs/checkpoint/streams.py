"""One component's files, hashed on their way to or from the disk so that bytes pass only once."""

from __future__ import annotations

import io
import json
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import xxhash

from sealegs.checkpoint import disk
from sealegs.checkpoint.errors import DamagedCheckpointError, damaged

CHUNK_BYTES = 1 << 19
"""Small enough that a chunk is still in the processor's cache for its second use."""

WRITEBACK_BYTES = 8 << 20

Opener = Callable[[str], AbstractContextManager[IO[bytes]]]


class Fingerprint(NamedTuple):
    bytes: int
    xxh3: str


class Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._is_on_disk = isinstance(file, io.BufferedWriter)  # as opposed to in an archive
        self._sent = 0
        self._hash = xxhash.xxh3_128()
        self._size = 0

    def write(self, data: Any) -> int:
        """Append `data`, a flat buffer of bytes."""
        view = memoryview(data)
        for start in range(0, len(view), CHUNK_BYTES):
            chunk = view[start : start + CHUNK_BYTES]
            self._hash.update(chunk)
            self._file.write(chunk)
            self._size += len(chunk)
            if self._is_on_disk and self._size - self._sent >= WRITEBACK_BYTES:
                disk.start_writing(self._file, self._sent, self._size)
                self._sent = self._size
        return len(view)

    def flush(self) -> None:
        self._file.flush()

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self._size, self._hash.hexdigest())


class Reader:
    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file: Any = file
        self._hash = xxhash.xxh3_128()
        self._size = size
        self.remaining = size

    def fill(self, buffer: Any) -> None:
        """Fill `buffer`, a flat buffer of bytes, to its end."""
        view = memoryview(buffer)
        for start in range(0, len(view), CHUNK_BYTES):
            chunk = view[start : start + CHUNK_BYTES]
            if self._file.readinto(chunk) != len(chunk):
                raise EOFError("it ends early")
            self._hash.update(chunk)
            self.remaining -= len(chunk)

    def read(self, size: int = sys.maxsize) -> bytes:
        """Up to `size` bytes. A size that a file made up allocates no more than the file holds."""
        wanted = min(size, self.remaining)
        data: bytes = self._file.read(wanted)
        if len(data) != wanted:
            raise EOFError("it ends early")
        self._hash.update(data)
        self.remaining -= wanted
        return data

    def skip_to(self, offset: int) -> None:
        """Go to a place in a file that has no checksum."""
        if not 0 <= offset <= self._size:
            raise EOFError("it ends early")
        self._file.seek(offset)
        self.remaining = self._size - offset

    def fingerprint(self) -> Fingerprint:
        while self.read(CHUNK_BYTES):
            pass
        return Fingerprint(self._size, self._hash.hexdigest())


class Sink:
    """Where one component's files are written. `files` is its part of the manifest."""

    def __init__(self, create: Opener) -> None:
        self._create = create
        self.files: dict[str, Fingerprint] = {}

    @classmethod
    def into(cls, directory: Path) -> Sink:
        return cls(lambda name: create_file(directory / name))

    @contextmanager
    def create(self, name: str) -> Iterator[Writer]:
        with self._create(name) as file:
            writer = Writer(file)
            yield writer
        self.files[name] = writer.fingerprint()

    def write(self, name: str, data: bytes) -> None:
        with self.create(name) as writer:
            writer.write(data)


class Source:
    """One component's files. A file with no fingerprint, as TorchRL's have none, goes unchecked."""

    def __init__(
        self,
        checkpoint: Path,
        folder: str,
        files: Mapping[str, Fingerprint | None],
        open_file: Callable[[str], tuple[IO[bytes], int]],
    ) -> None:
        self.files = files
        self.checkpoint = checkpoint
        self._folder = folder
        self._open_file = open_file

    @contextmanager
    def open(self, name: str) -> Iterator[Reader]:
        """Read a file. What was read may be trusted once the block has ended."""
        member = self._member(name)
        if name not in self.files:
            raise self.damaged(f"{member} is missing")
        expected = self.files[name]
        try:
            file, size = self._open_file(member)
            with file:
                if expected and size != expected.bytes:
                    problem = f"{member} has {size:,} bytes, and {expected.bytes:,} were saved"
                    raise self.damaged(problem)
                reader = Reader(file, size)
                try:
                    yield reader
                except Exception:
                    # Damage usually shows first as nonsense, so name the cause and not the symptom.
                    self._check(member, reader, expected)
                    raise
                self._check(member, reader, expected)
        except (EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise self.damaged(f"{member} cannot be read: {error}") from error

    def read(self, name: str) -> bytes:
        with self.open(name) as reader:
            return reader.read()

    def read_json(self, name: str, *, max_bytes: int | None = None) -> Any:
        with self.open(name) as reader:
            if max_bytes is not None and reader.remaining > max_bytes:
                raise self.damaged(f"{self._member(name)} is over {max_bytes >> 20} MiB")
            text = reader.read()
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise self.damaged(f"{self._member(name)} is not JSON ({error})") from error

    def verify(self) -> None:
        for name in self.files:
            with self.open(name) as reader:
                reader.fingerprint()  # read to its end, a ZIP entry checks its own CRC as well

    def copy_to(self, directory: Path) -> None:
        for name in self.files:
            with self.open(name) as reader, create_file(directory / name) as copy:
                while chunk := reader.read(CHUNK_BYTES):
                    copy.write(chunk)

    def damaged(self, problem: str) -> DamagedCheckpointError:
        return damaged(self.checkpoint, problem)

    def _member(self, name: str) -> str:
        return f"{self._folder}/{name}" if self._folder else name

    def _check(self, member: str, reader: Reader, expected: Fingerprint | None) -> None:
        if expected is not None and reader.fingerprint() != expected:
            raise self.damaged(f"{member} does not match its checksum")


def create_file(path: Path) -> IO[bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("wb", buffering=1 << 16)
