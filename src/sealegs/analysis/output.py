"""Writes results, without leaving half a file or replacing a run's own."""

from pathlib import Path

from sealegs.errors import InputError
from sealegs.records.replacing import replace_file


def check_suffix(path: Path, *suffixes: str) -> None:
    """Refuse a name that another kind of file would have, since that file would be lost."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name of this output must end in {suffixes[0]}.")


def write_file(path: Path, content: bytes) -> None:
    """Write `path` whole or not at all."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
