"""A sweep's output directory: the list of its cells, its lock, and how far each cell is."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock, Timeout

from sealegs.errors import InputError
from sealegs.records.directory import claimed, read_summary, write_json, write_summary
from sealegs.records.integrity import find_damage
from sealegs.records.layout import FORMAT_VERSION, SWEEP_NAME, RunPaths
from sealegs.records.reading import read_json
from sealegs.sweeps.plan import Cell, Plan

State = Literal["finished", "running", "stopped", "failed", "waiting", "damaged", "missing"]

_LOCK_NAME = ".sweep.lock"


class CellStatus(NamedTuple):
    """What the directory says of one cell."""

    name: str
    family: str
    state: State
    steps: int
    total_steps: int
    error: str | None


@contextmanager
def claimed_sweep(directory: Path) -> Iterator[None]:
    """Keep out another command that would run the whole sweep. Each cell has its own lock too."""
    with ExitStack() as stack:
        with writing(directory):
            directory.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(directory / _LOCK_NAME, blocking=False))
            except Timeout:
                raise InputError(
                    f"{directory}: another command is running this sweep. "
                    f"To follow it: sealegs status {directory}"
                ) from None
        yield


def write_cells(plan: Plan, directory: Path) -> None:
    """Write `sweep.json`. The jobs of an array all do, at the same moment."""
    cells = [
        {
            "name": cell.name,
            "folder": os.path.relpath(cell.paths.directory, directory),
            "family": cell.family,
            "task": cell.task,
            "seed": cell.seed,
            "total_steps": cell.total_steps,
        }
        for cell in plan.cells
        if cell.paths is not None
    ]
    path, listing = directory / SWEEP_NAME, {"format_version": FORMAT_VERSION, "cells": cells}
    with writing(directory):
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / f".{SWEEP_NAME}.lock"):
            if (path.exists() and _read_listing(path)) != listing:
                write_json(path, listing)


def record_failure(cell: Cell, error: str | None) -> None:
    """Say in a cell's summary that it failed, unless it is finished or is another process's."""
    if cell.paths is None:
        return
    # The cause, a full disk for one, may well keep it from being written down.
    with suppress(InputError, OSError), claimed(cell.paths):
        summary = read_summary(cell.paths) or {"steps": 0, "total_steps": cell.total_steps}
        if summary.get("status") != "finished":
            write_summary(cell.paths, summary | {"status": "failed", "error": error})


def read_status(directory: Path) -> list[CellStatus]:
    """Each cell of the sweep in `directory`, in order, or else the one run that is there."""
    if (path := directory / SWEEP_NAME).is_file():
        return [
            _status(directory / cell["folder"], cell["name"], cell["family"], cell["total_steps"])
            for cell in _read_listing(path)["cells"]
        ]
    if not (config := read_json(RunPaths.in_directory(directory).config)):
        raise InputError(f"{directory}: holds no sweep or run. Give a sweep's output_dir")
    run = config["run"]
    return [_status(directory, run["name"], run["algorithm_id"], config["rollout"]["total_steps"])]


def saved_steps(cell: Cell) -> int:
    """The step of a cell's last checkpoint."""
    return int(read_json(cell.paths.summary).get("steps", 0)) if cell.paths else 0


def _read_listing(path: Path) -> dict[str, Any]:
    listing = read_json(path)
    cells, needed = listing.get("cells"), {"name", "folder", "family", "total_steps"}
    if not isinstance(cells, list) or not all(
        isinstance(x, dict) and needed <= {*x} for x in cells
    ):
        raise InputError(f"{path} is not a list of cells that a sweep wrote. Move it elsewhere")
    return listing


def _status(folder: Path, name: str, family: str, total_steps: int) -> CellStatus:
    paths = RunPaths.in_directory(folder)
    summary = read_json(paths.summary)
    state: State = summary.get("status", "waiting")
    if damage := find_damage(paths, summary):
        return CellStatus(name, family, damage.state, summary["steps"], total_steps, damage.reason)
    was_killed = state == "running" and not is_held(paths)
    if was_killed or (state == "finished" and summary["total_steps"] < total_steps):
        state = "stopped"
    return CellStatus(
        name, family, state, summary.get("steps", 0), total_steps, summary.get("error")
    )


def is_held(paths: RunPaths) -> bool:
    try:
        with FileLock(paths.lock, blocking=False):
            return False
    except OSError:  # held, or someone else's directory, where the summary is all there is to go by
        return True


@contextmanager
def writing(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{directory}: cannot be written to: {error.strerror}") from None
