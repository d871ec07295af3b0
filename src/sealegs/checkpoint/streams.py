"""One component's files, hashed on their way to or from the disk so that bytes pass only once."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import xxhash

from sealegs.checkpoint.errors import damaged

CHUNK_BYTES = 1 << 19
"""Small enough that a chunk is still in the processor's cache for its second use."""

Opener = Callable[[str], AbstractContextManager[IO[bytes]]]


class Fingerprint(NamedTuple):
    bytes: int
    xxh3: str


class Writer:
    def __init__(self, file: IO[bytes], written: Callable[[IO[bytes], int], None]) -> None:
        self._file = file
        self._written = written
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
            self._written(self._file, self._size)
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

    def read(self, size: int) -> bytes:
        """Up to `size` bytes. A size that a file made up allocates no more than the file holds."""
        wanted = min(size, self.remaining)
        data: bytes = self._file.read(wanted)
        if len(data) != wanted:
            raise EOFError("it ends early")
        self._hash.update(data)
        self.remaining -= wanted
        return data

    def fingerprint(self) -> Fingerprint:
        while self.read(CHUNK_BYTES):
            pass
        return Fingerprint(self._size, self._hash.hexdigest())


class Sink:
    """Where one component's files are written. `files` is its part of the manifest."""

    def __init__(
        self, create: Opener, written: Callable[[IO[bytes], int], None] = lambda *_: None
    ) -> None:
        self._create = create
        self._written = written
        self.files: dict[str, Fingerprint] = {}

    @classmethod
    def into(cls, directory: Path) -> Sink:
        return cls(lambda name: create_file(directory / name))

    @contextmanager
    def create(self, name: str) -> Iterator[Writer]:
        with self._create(name) as file:
            writer = Writer(file, self._written)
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
        self._checkpoint = checkpoint
        self._folder = folder
        self._open_file = open_file

    @contextmanager
    def open(self, name: str) -> Iterator[Reader]:
        """Read a file. What was read may be trusted once the block has ended."""
        member = f"{self._folder}/{name}" if self._folder else name
        if name not in self.files:
            raise damaged(self._checkpoint, f"{member} is missing")
        expected = self.files[name]
        try:
            file, size = self._open_file(member)
            with file:
                if expected and size != expected.bytes:
                    problem = f"{member} has {size:,} bytes, and {expected.bytes:,} were saved"
                    raise damaged(self._checkpoint, problem)
                reader = Reader(file, size)
                try:
                    yield reader
                except Exception:
                    # Damage usually shows first as nonsense, so name the cause and not the symptom.
                    self._check(member, reader, expected)
                    raise
                self._check(member, reader, expected)
        except (EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise damaged(self._checkpoint, f"{member} cannot be read: {error}") from error

    def read(self, name: str) -> bytes:
        with self.open(name) as reader:
            return reader.read(reader.remaining)

    def verify(self) -> None:
        for name in self.files:
            with self.open(name):
                pass

    def copy_to(self, directory: Path) -> None:
        for name in self.files:
            with self.open(name) as reader, create_file(directory / name) as copy:
                while chunk := reader.read(CHUNK_BYTES):
                    copy.write(chunk)

    def _check(self, member: str, reader: Reader, expected: Fingerprint | None) -> None:
        if reader.fingerprint() != expected and expected is not None:
            raise damaged(self._checkpoint, f"{member} does not match its checksum")


def create_file(path: Path) -> IO[bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("wb", buffering=1 << 16)
