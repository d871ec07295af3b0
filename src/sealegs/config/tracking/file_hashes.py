"""Content hashes of files. A Python file's hash ignores its comments, docstrings and layout."""

import ast
import functools
import hashlib
import os
import stat
import warnings
from pathlib import Path
from typing import NamedTuple

import xxhash

ABSENT = "absent"
"""The hash of a file that does not exist."""


class Stamp(NamedTuple):
    """Identifies one version of a file without reading it."""

    modified_ns: int
    changed_ns: int
    size: int
    inode: int


_hashes: dict[tuple[str, Stamp | None], str] = {}


def stamp_of(path: str) -> Stamp | None:
    """None unless `path` is a regular file."""
    try:
        found = os.stat(path)  # noqa: PTH116 (called for every open, where a Path is slow)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(found.st_mode):
        return None
    return Stamp(found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino)


def current_hash(path: str) -> str:
    """The hash of the file as it is now. Each version of a file is read once per process."""
    if (stamp := stamp_of(path)) is None:
        return ABSENT
    if (path, stamp) not in _hashes:
        try:
            tree = parse_python(path) if path.endswith(".py") else None
            _hashes[path, stamp] = hash_text(ast.unparse(tree)) if tree else hash_bytes(Path(path))
        except OSError:
            return ABSENT
    return _hashes[path, stamp]


def hash_at(path: str, stamp: Stamp | None) -> str:
    """The hash of the version that `stamp` identifies, which may since have been replaced."""
    if stamp == stamp_of(path):
        return current_hash(path)
    return ABSENT if stamp is None else _hashes.get((path, stamp), f"unknown-{stamp.modified_ns}")


def hash_since(path: str, stamp: Stamp | None) -> str:
    """The hash of a file that was loaded at `stamp`, and may still be in memory.

    If it has changed since, either version may be in use, so the result equals neither's hash.
    """
    then, now = hash_at(path, stamp), current_hash(path)
    return now if then == now else f"{then}+{now}"


def hash_text(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode(errors="backslashreplace"))


def hash_bytes(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def parse_python(path: str) -> ast.Module | None:
    """The statements that importing the file runs. None if it is not valid Python."""
    return _parse(path, stamp_of(path))


@functools.lru_cache(maxsize=256)
def _parse(path: str, _: Stamp | None) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # the import has already shown them
            tree = ast.parse(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return None
    for node in ast.walk(tree):
        for name, block in ast.iter_fields(node):
            if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                setattr(node, name, list(filter(_has_effect, block)))
    return tree


def _has_effect(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If) and not statement.orelse:
        return ast.unparse(statement.test) != "__name__ == '__main__'"
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return not is_docstring and not isinstance(statement, ast.Pass)
