"""Reads a run's files. A last line cut by a kill is skipped; any other damage is an error."""

import codecs
import json
import logging
import os
import zlib
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from sealegs.errors import InputError

Columns = Mapping[str, pl.DataType]

_log = logging.getLogger(__name__)
_BLOCK_BYTES = 1 << 22  # Larger blocks are slower: each would be fresh memory.
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_READ_BYTES = 1 << 16


def read_trace(path: Path) -> pl.DataFrame:
    """Every row of a trace, at either level, compressed or not, without the first row's `run`."""
    trace = _read(path, None).drop("run", strict=False)
    # A column of nulls has no type to infer.
    return trace.cast({name: pl.String for name in ("regime_origin",) if name in trace.columns})


def read_rows(path: Path) -> pl.DataFrame:
    """The rows of `updates.jsonl` or `evaluations.jsonl`. A file that is absent has none."""
    return _read(path, None) if path.is_file() else pl.DataFrame()


def read_columns(path: Path, columns: Columns) -> pl.DataFrame:
    """Only the given fields, null where a row lacks one. Faster and smaller than all of them."""
    return _read(path, columns)


def read_first_row(path: Path) -> dict[str, Any] | None:
    """The first row of a file, or None if it has no whole row."""
    for block in _blocks(path, size=_GZIP_READ_BYTES):
        for line in block.split(b"\n"):
            if line.strip():
                return _parse(line, path, 0)
    return None


def read_json(path: Path) -> dict[str, Any]:
    """The mapping in a JSON file. A file that is absent gives an empty one."""
    if not path.is_file():
        return {}
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as JSON: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected a JSON object, found {type(document).__name__}.")
    return document


def locate_row(path: Path, row: int) -> str:
    """`file:line` for a row counted from 0. Blank lines hold no row."""
    lines = (line for block in _blocks(path) for line in block.removesuffix(b"\n").split(b"\n"))
    numbers = (number for number, line in enumerate(lines, start=1) if line.strip())
    return f"{path}:{next(islice(numbers, row, None))}"


def _read(path: Path, columns: Columns | None) -> pl.DataFrame:
    frames: list[pl.DataFrame] = []
    for block in _blocks(path, announce_cut=True):
        if block.isspace():
            continue
        try:
            frames.append(pl.read_ndjson(block, schema=columns, infer_schema_length=None))
        except pl.exceptions.PolarsError:
            frames.append(_read_by_line(block, columns, path, sum(map(len, frames))))
    return pl.concat(frames, how="diagonal_relaxed") if frames else pl.DataFrame(schema=columns)


def _read_by_line(block: bytes, columns: Columns | None, path: Path, first: int) -> pl.DataFrame:
    """Name the damaged line, or else accept what Python writes and Polars refuses, such as NaN."""
    rows = []
    for index, line in enumerate(filter(bytes.strip, block.split(b"\n")), start=first):
        row = _parse(line, path, index)
        if columns is not None:
            try:
                row = {name: _convert(row.get(name), kind, name) for name, kind in columns.items()}
            except TypeError as error:
                raise InputError(f"{locate_row(path, index)}: {error}") from None
        rows.append(row)
    return pl.DataFrame(rows, schema=columns, infer_schema_length=None, strict=False)


def _parse(line: bytes, path: Path, row: int) -> dict[str, Any]:
    try:
        parsed = json.loads(line.decode())
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise InputError(
            f"{locate_row(path, row)}: this line is not a JSON object: {repr(line[:60])[1:]}. "
            "The file must hold one object a line, in UTF-8. If it did, restore it or rerun."
        )
    return parsed


def _convert(value: Any, kind: Any, name: str) -> Any:
    if value is None:
        return None
    if isinstance(kind, pl.Struct) and isinstance(value, dict):
        return {f.name: _convert(value.get(f.name), f.dtype, f.name) for f in kind.fields}
    if isinstance(kind, pl.List) and isinstance(value, list):
        return [_convert(item, kind.inner, name) for item in value]
    if kind in (pl.String, pl.Categorical):
        return value if isinstance(value, str) else json.dumps(value)
    if isinstance(value, int | float):
        if kind == pl.Float64:
            return float(value)
        if kind == pl.Boolean:
            return bool(value)
        if kind == pl.Int64 and value % 1 == 0 and abs(value) < 2**63:
            return int(value)
    wanted = {pl.Int64: "a whole number", pl.Float64: "a number", pl.Boolean: "true or false"}
    expected = wanted.get(kind.base_type(), "a list" if kind == pl.List else "a mapping")
    raise TypeError(f"{name} must be {expected}, not {json.dumps(value)[:60]}.")


def _blocks(path: Path, *, size: int = _BLOCK_BYTES, announce_cut: bool = False) -> Iterator[bytes]:
    """The file as blocks of whole lines."""
    rest, cut = b"", False
    try:
        with path.open("rb") as file:
            head = file.peek(len(codecs.BOM_UTF8))
            file.seek(len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0)
            for data in (_inflate if head.startswith(_GZIP_MAGIC) else _slices)(file, size):
                end = data.rfind(b"\n") + 1
                if end:
                    yield rest + data if end == len(data) else rest + data[:end]
                rest = data[end:] if end else rest + data
    except EOFError:
        cut = True
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if rest.strip():
        try:
            json.loads(rest)
        except (ValueError, RecursionError):
            cut = True
        else:
            yield rest
    if cut and announce_cut:
        _log.warning("%s: the last line was cut short, as by a kill, and is ignored.", path)


def _slices(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Slices that end at a line's end where they can, which saves copying them."""
    while True:
        start = file.tell()
        file.seek(size, os.SEEK_CUR)
        length = size + len(file.readline())
        file.seek(start)
        if not (data := file.read(length)):
            return
        yield data


def _inflate(file: BinaryIO, size: int) -> Iterator[bytes]:
    """The text of concatenated gzip members. Raises EOFError after a last one that is cut."""
    member, started = zlib.decompressobj(wbits=31), False
    text, lines = bytearray(), 0
    while data := file.read(_GZIP_READ_BYTES):
        while data:
            try:
                text += member.decompress(data)
            except zlib.error as error:
                line = lines + text.count(b"\n") + 1
                raise InputError(
                    f"{file.name}:{line}: the compressed data is damaged at or after this line "
                    f"({error}). Restore the file or rerun."
                ) from None
            data, started = member.unused_data, not member.eof
            if member.eof:
                member = zlib.decompressobj(wbits=31)
        if len(text) >= size:
            lines += text.count(b"\n")
            yield bytes(text)
            text.clear()
    yield bytes(text)
    if started:
        raise EOFError
