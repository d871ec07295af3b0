"""Owning a run directory: locking it, telling whose it is, and writing its documents."""

import itertools
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sealegs.checkpoint import CheckpointRotation, ownership
from sealegs.config.python.codegen import python_file
from sealegs.config.values.plain_data import writable
from sealegs.errors import InputError
from sealegs.records.integrity import ROW_FILES
from sealegs.records.layout import FORMAT_VERSION, TRACE_NAMES, RunPaths
from sealegs.records.reading import read_first_row, read_json
from sealegs.records.replacing import replace_file

_READABLE_CHARACTERS = 100_000
_ROW_START = b'{"step":'

SavedAs = tuple[Mapping[str, Any], Mapping[str, Any]]
"""The names that total_config.py and formatted_total_config.py define, with their values."""


@contextmanager
def claimed(paths: RunPaths) -> Iterator[None]:
    """Keep other writers out of a run directory. If nothing is written, nothing is left behind."""
    created = [x for x in (paths.directory, *paths.directory.parents) if not x.exists()]
    lock = FileLock(paths.lock, blocking=False)
    try:
        paths.directory.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"{paths.directory}: another process is running this run") from None
    except OSError as error:
        raise InputError(f"{paths.directory}: cannot be written to: {error.strerror}") from None
    try:
        yield
    finally:
        is_unused = not paths.summary.exists()
        lock.release()
        if is_unused:
            with suppress(OSError):
                paths.lock.unlink(missing_ok=True)
                for directory in created:
                    directory.rmdir()


def run_files(paths: RunPaths) -> list[Path]:
    """The files that a run may write, besides its summary and its checkpoints."""
    documents = [paths.config, paths.total_config, paths.formatted_config]
    traces = [paths.trace, *(paths.directory / name for name in TRACE_NAMES)]
    return [*documents, *traces, paths.updates, paths.evaluations, paths.tensorboard]


def clear(paths: RunPaths) -> None:
    """Remove what a run wrote, and nothing else. Its summary stays, to show whose the place is."""
    if read_summary(paths) is None:
        return
    for path in _own_files(paths):
        path.unlink()
    CheckpointRotation(paths.checkpoints, keep_last=1).clear()
    if ownership.is_removable(paths.best_checkpoint):
        ownership.remove(paths.best_checkpoint)
    for path in (paths.tensorboard, paths.best_checkpoint):
        with suppress(OSError):
            path.parent.rmdir()  # which only an empty one allows


def check_replaceable(paths: RunPaths) -> None:
    """Refuse to overwrite a run if someone else's file has the name of one of its files."""
    if read_summary(paths) is not None:
        for path in {getattr(paths, name) for name in ROW_FILES} - set(_own_files(paths)):
            if path.exists():
                raise InputError(
                    f"{path} does not hold a run's rows. Move it, or send the run somewhere else"
                )


def set_aside(paths: RunPaths) -> Path:
    """Copy a run into a new folder inside its directory, before any of it is trained again."""
    folders = (paths.directory / f"before-rebuild-{number}" for number in itertools.count(1))
    folder = next(x for x in folders if not x.exists())
    folder.mkdir()
    for path in (paths.summary, paths.config, *(getattr(paths, name) for name in ROW_FILES)):
        if path.is_file():
            name = TRACE_NAMES[path.suffix == ".gz"] if path == paths.trace else path.name
            shutil.copy2(path, folder / name)
    for path in (paths.checkpoints, paths.best_checkpoint):
        if path.is_dir():
            shutil.copytree(path, folder / path.relative_to(paths.directory), symlinks=True)
    return folder


def stored_checkpoints(paths: RunPaths) -> dict[int, Path]:
    """The run's checkpoints by step, oldest first."""
    found = CheckpointRotation(paths.checkpoints, keep_last=1).checkpoints()
    return {int(path.name.partition("-")[2].partition(".")[0]): path for path in found}


def _own_files(paths: RunPaths) -> list[Path]:
    """The existing files that a run wrote, besides its summary and its checkpoints."""
    files = {path for path in run_files(paths) if path.is_file()}
    plain, compressed = (paths.directory / name for name in TRACE_NAMES)
    if plain in files and paths.trace != compressed:
        files.discard(compressed)  # a run writes one or the other, so this is the user's copy
    rows = {plain, compressed, *(getattr(paths, name) for name in ROW_FILES)}
    return sorted(path for path in files if path not in rows or _holds_rows(path))


def _holds_rows(path: Path) -> bool:
    with path.open("rb") as file:
        if _ROW_START.startswith(file.read(len(_ROW_START))):
            return True
    with suppress(InputError):
        row = read_first_row(path)
        return "step" in row if row else path.suffix == ".gz"
    return False


def read_summary(paths: RunPaths) -> dict[str, Any] | None:
    """The summary of the run that is here, or None if there is none.

    A run writes its summary first, so files without one are someone else's, and are refused.
    """
    summary = read_json(paths.summary)
    if "status" in summary and type(summary.get("format_version")) is int:
        if summary["format_version"] > FORMAT_VERSION:
            raise InputError(f"{paths.directory} was written by a later version of Sealegs")
        return summary
    for path in [paths.summary, *run_files(paths), *stored_checkpoints(paths).values()]:
        if path.exists() and (path.is_dir() or path.stat().st_size):
            raise InputError(
                f"{path} exists, and {paths.summary} does not show that a run wrote it. "
                "Move it, or send the run somewhere else"
            )
    return None


def write_summary(paths: RunPaths, summary: Mapping[str, Any]) -> None:
    write_json(paths.summary, {"format_version": FORMAT_VERSION, **summary})


def write_configuration(
    paths: RunPaths, experiment: Mapping[str, Any], plugins: list[str], saved_as: SavedAs | None
) -> None:
    """Save the compiled experiment: twice as Python that reruns it, and last of all as data."""
    create_config = {
        "env": {"type": experiment["env"]["id"]},
        "policy": {"type": experiment["algorithm"]["name"]},
    }
    total, formatted = saved_as or (
        {"exp_config": experiment},
        {"main_config": experiment, "create_config": create_config},
    )
    purpose = "The compiled configuration. To rerun it: sealegs run --config THIS_FILE"
    replace_file(paths.total_config, python_file(purpose, total, plugins).encode())
    replace_file(paths.formatted_config, python_file(purpose, formatted, plugins).encode())
    write_json(paths.config, experiment)


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    plain = writable(data)
    text = json.dumps(plain, ensure_ascii=False)
    if len(text) < _READABLE_CHARACTERS:  # indenting is slow, and only people need it
        text = json.dumps(plain, indent=2, ensure_ascii=False)
    replace_file(path, f"{text}\n".encode())
