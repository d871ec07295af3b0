"""Checks that a finished run's row files still hold what the run wrote."""

import gzip
import hashlib
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl
import xxhash

from sealegs.config.tracking.file_hashes import hash_bytes
from sealegs.errors import InputError
from sealegs.records.layout import COMPRESSED_SUFFIX, RunPaths
from sealegs.records.reading import read_columns

ROW_FILES = ("trace", "updates", "evaluations")
"""The attributes of `RunPaths` that name files of rows."""


class Damage(NamedTuple):
    """What is wrong with a finished run's row files."""

    state: Literal["missing", "damaged"]
    reason: str


def hash_rows(paths: RunPaths) -> dict[str, str]:
    """The hash of each row file that has any rows, as a finished run's summary stores them."""
    files = {name: getattr(paths, name) for name in ROW_FILES}
    return {name: hash_bytes(x) for name, x in files.items() if x.exists() and x.stat().st_size}


def find_damage(paths: RunPaths, summary: Mapping[str, Any]) -> Damage | None:
    """None if the row files are whole, or if `summary` does not say that the run finished."""
    if summary.get("status") != "finished":
        return None
    hashes = summary.get("rows")
    if hashes is None:
        return _count_steps(paths.trace, summary.get("steps"))
    for name in ROW_FILES:
        path = getattr(paths, name)
        if name in hashes and not path.is_file():
            return Damage("missing" if name == "trace" else "damaged", f"{path} is missing")
        if name in hashes and not _has_hash(path, hashes[name]):
            return Damage("damaged", f"{path} was cut or altered after the run finished")
    return None


def _has_hash(path: Path, expected: str) -> bool:
    """A trace that was compressed after the run is whole too."""
    with suppress(OSError, EOFError, zlib.error):
        if hash_bytes(path) == expected:
            return True
        if path.suffix == COMPRESSED_SUFFIX:
            with gzip.open(path) as text:
                return hashlib.file_digest(text, xxhash.xxh3_64).hexdigest() == expected
    return False


def _count_steps(trace: Path, expected: int | None) -> Damage | None:
    """The check for a summary that has no hashes."""
    if not expected:
        return None
    if not trace.is_file():
        return Damage("missing", f"{trace} is missing")
    try:
        steps = int(read_columns(trace, {"steps": pl.Int64()})["steps"].fill_null(1).sum())
    except InputError as error:
        return Damage("damaged", str(error).partition(". ")[0])
    if steps != expected:
        return Damage("damaged", f"{trace} holds {steps:,} steps, and the run took {expected:,}")
    return None
