"""Files of rows that only grow, and that a resume can cut back to a checkpoint."""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import xxhash

_TAIL_BYTES = 4096
_MEMBER_BYTES = 1 << 20
_FAST_COMPRESSION = 3


class Rows(ABC):
    """Somewhere to put rows."""

    @abstractmethod
    def append(self, rows: pl.DataFrame) -> None: ...

    @abstractmethod
    def position(self) -> dict[str, Any]:
        """Make the rows so far durable, and describe where they end."""

    @abstractmethod
    def holds(self, position: Mapping[str, Any]) -> bool:
        """Whether the rows up to `position` are here, for a run that must carry on from there."""

    @abstractmethod
    def rewind(self, position: Mapping[str, Any] | None) -> None:
        """Drop the rows after `position`, or all of them."""

    def close(self) -> None:  # noqa: B027
        pass


class MemoryRows(Rows):
    def __init__(self) -> None:
        self._frames: list[pl.DataFrame] = []

    def append(self, rows: pl.DataFrame) -> None:
        self._frames.append(rows.drop("run", strict=False))

    def position(self) -> dict[str, Any]:
        return {"frames": len(self._frames)}

    def holds(self, position: Mapping[str, Any]) -> bool:
        return True  # rows in memory were never expected to outlive their process

    def rewind(self, position: Mapping[str, Any] | None) -> None:
        del self._frames[(position or {}).get("frames", 0) :]

    def frame(self) -> pl.DataFrame:
        return pl.concat(self._frames, how="diagonal_relaxed") if self._frames else pl.DataFrame()


class RowFile(Rows):
    """JSON lines, streamed. The file is created by the first row.

    Compressed, it is a series of gzip members that each hold the same amount of text, so that its
    bytes do not depend on when the rows arrived.
    """

    def __init__(self, path: Path, *, compress: bool = False) -> None:
        self.path = path
        self._compress = compress
        self._file: BinaryIO | None = None
        self._waiting = b""
        self._hashed = xxhash.xxh3_64(), 0
        """The hash of the start of the file, and that part's length."""

    def append(self, rows: pl.DataFrame) -> None:
        if not self._compress:
            rows.write_ndjson(self._open())
            return
        text = self._waiting + rows.write_ndjson().encode()
        whole = len(text) - len(text) % _MEMBER_BYTES
        for start in range(0, whole, _MEMBER_BYTES):
            self._write_member(text[start : start + _MEMBER_BYTES])
        self._waiting = text[whole:]

    def position(self) -> dict[str, Any]:
        if self._file is not None:
            self._file.flush()
            os.fsync(self._file.fileno())
        size = self._size()
        waiting = np.frombuffer(self._waiting, np.uint8)
        return {"size": size, "hash": self._hash(size), "waiting": waiting}

    def holds(self, position: Mapping[str, Any]) -> bool:
        size = position.get("size")
        if size is None or size > self._size():
            return False
        if "tail" in position:  # a checkpoint that hashed only the last rows
            return bool(self._tail(size) == position["tail"])
        self._hashed = xxhash.xxh3_64(), 0
        return bool(self._hash(size) == position["hash"])

    def rewind(self, position: Mapping[str, Any] | None) -> None:
        self._waiting = bytes(position["waiting"]) if position else b""
        size = position["size"] if position else 0
        if self._hashed[1] > size:
            self._hashed = xxhash.xxh3_64(), 0
        if self.path.exists():
            os.truncate(self.path, size)

    def close(self) -> None:
        try:
            if self._waiting:
                self._write_member(self._waiting)
                self._waiting = b""
            self.position()
        finally:
            file, self._file = self._file, None
            if file is not None:
                file.close()

    def _open(self) -> BinaryIO:
        if self._file is None:
            self._file = self.path.open("ab")
        return self._file

    def _write_member(self, text: bytes) -> None:
        self._open().write(zlib.compress(text, _FAST_COMPRESSION, wbits=31))

    def _size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def _hash(self, size: int) -> str:
        """The hash of the first `size` bytes. Only those not hashed before are read."""
        hasher, start = self._hashed
        if start < size:
            with self.path.open("rb") as file:
                file.seek(start)
                for at in range(start, size, _MEMBER_BYTES):
                    hasher.update(file.read(min(_MEMBER_BYTES, size - at)))
            self._hashed = hasher, size
        return hasher.hexdigest()

    def _tail(self, size: int) -> str:
        if not size:
            return ""
        with self.path.open("rb") as file:
            file.seek(start := max(0, size - _TAIL_BYTES))
            return xxhash.xxh3_64_hexdigest(file.read(size - start))
