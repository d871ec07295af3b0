"""Finds the runs of a study, on disk or in memory, and says what each of them is."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from sealegs.config.values.credentials import resolved_for_comparison
from sealegs.errors import InputError
from sealegs.records.inputs import World
from sealegs.records.integrity import find_damage
from sealegs.records.layout import (
    FORMAT_VERSION,
    SEARCH_FOLDER,
    SEARCH_NAME,
    SWEEP_NAME,
    TRACE_NAMES,
    RunPaths,
)
from sealegs.records.reading import read_columns, read_first_row, read_json, read_rows

_log = logging.getLogger(__name__)
_CELL_NAME = re.compile(r"(?P<family>.+)[-_]seed(?P<seed>[0-9]+)")
_TRACE_SUFFIXES = (".jsonl", ".jsonl.gz", ".ndjson")
_NOT_TRACES = ("updates.jsonl", "evaluations.jsonl")
_FOUND_WHILE_RUNNING = ("labels_only", "inert_axes", "equivalent_regimes")
"""Fields of the trace's header on which the summary has the last word."""
_STATUSES = {"finished": "finished", "failed": "failed"}


@dataclass(frozen=True)
class MemoryRun:
    """A run that is held in memory. Only the trace is needed."""

    trace: pl.DataFrame
    updates: pl.DataFrame = field(default_factory=pl.DataFrame)
    evaluations: pl.DataFrame = field(default_factory=pl.DataFrame)
    config: Mapping[str, Any] = field(default_factory=dict)
    """What config.json would hold."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """What `run` on the trace's first row would hold."""
    status: str = "finished"
    """As in summary.json."""


Source = str | os.PathLike[str] | MemoryRun


@dataclass(frozen=True, eq=False)
class Run:
    """One run of a study, whether or not it has anything to score."""

    name: str
    family: str
    task: str | None
    seed: int | None
    status: str
    """`finished`, `unfinished`, `failed`, `damaged`, `missing`, or `repeated` for a copy."""
    source: RunPaths | MemoryRun
    first_row: Mapping[str, Any] | None
    """None if the run has no step yet, or is damaged."""
    metadata: Mapping[str, Any]
    config: Mapping[str, Any]
    inputs: World
    """The environment's and the reward's modules, and the files that they read."""
    world: int = 1
    """Which of its task's worlds it ran in. Only runs of one world are compared or pooled."""
    mismatches: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By kind, what kept it out of another world of its task."""
    other_settings: Sequence[str] = ()
    """The learner's settings or code that split it from the family that it was named after."""
    versions: Mapping[str, Any] = field(default_factory=dict)
    """Of Sealegs, Python and the libraries that it ran with."""
    git_commit: str | None = None
    damage: str | None = None
    """What is wrong with the files of a finished run."""

    @property
    def place(self) -> str:
        """What to call the run in an error."""
        return self.name if isinstance(self.source, MemoryRun) else str(self.source.trace)

    @property
    def release(self) -> str | None:
        """The version of Sealegs that stored it."""
        return self.versions.get("sealegs")

    @property
    def labels_only(self) -> bool:
        return bool(self.metadata.get("labels_only"))

    @property
    def schedule(self) -> Any:
        """The schedule in its configuration. As in a run, an environment's own wins."""
        setting = self.setting
        return setting("env", "kwargs", "schedule") or setting("regime", "params", "schedule")

    def canonical_regime(self, origin: str) -> str:
        """One label for all the regimes that are the same world as `origin`."""
        if self.labels_only and self.first_row:
            return str(self.first_row.get("regime_origin") or self.first_row.get("regime_id"))
        return self._equivalents.get(origin, origin)

    @cached_property
    def _equivalents(self) -> dict[str, str]:
        groups = self.metadata.get("equivalent_regimes") or ()
        return {origin: group[0] for group in groups for origin in group}

    @property
    def grants(self) -> list[str]:
        return list(map(str, self.metadata.get("grants") or ()))

    @property
    def restarts(self) -> bool:
        """Whether the learner starts afresh at each true shift."""
        methods = self.setting("algorithm", "params", "methods")
        entries = [
            method if isinstance(method, Mapping) else {"name": method}
            for method in (methods if isinstance(methods, list | tuple) else ())
        ]
        resets = any(x.get("name") == "reset" and not x.get("keep_weights") for x in entries)
        return resets and "boundaries" in self.grants

    def updates(self) -> pl.DataFrame:
        updates = self.source.updates
        return read_rows(updates) if isinstance(updates, Path) else updates

    def evaluations(self) -> pl.DataFrame:
        evaluations = self.source.evaluations
        return read_rows(evaluations) if isinstance(evaluations, Path) else evaluations

    def setting(self, *path: str) -> Any:
        """A value of the configuration. Another tool's run has none."""
        value: Any = self.config
        for key in path:
            value = value.get(key) if isinstance(value, Mapping) else None
        return value


def find_runs(sources: Iterable[Source]) -> list[Run]:
    """The runs that `sources` hold, each once, in the order of their sweep or else by name."""
    runs: list[Run] = []
    seen: set[Path] = set()
    for source in sources:
        if isinstance(source, MemoryRun):
            runs.append(_in_memory(source))
            continue
        path = Path(source).expanduser()
        try:
            found = list(_search(path))
        except OSError as error:
            raise InputError(f"{error.filename}: cannot be read: {error.strerror}.") from None
        if not found:
            raise InputError(
                f"{path}: holds no runs. Give a trace, a run directory, or a folder of either."
            )
        for paths, cell in found:
            if (identity := paths.trace.resolve()) not in seen:
                seen.add(identity)
                runs.append(_on_disk(paths, cell))
    if not runs:
        raise InputError("There are no runs to score: the list is empty.")
    return _with_unique_names(runs)


def _with_unique_names(runs: list[Run]) -> list[Run]:
    counts, seen = Counter(run.name for run in runs), Counter[str]()
    renamed = []
    for run in runs:
        seen[run.name] += 1
        shared = counts[run.name] > 1
        renamed.append(replace(run, name=f"{run.name} #{seen[run.name]}") if shared else run)
    return renamed


def _search(path: Path) -> Iterator[tuple[RunPaths, Mapping[str, Any]]]:
    if path.is_file():
        yield RunPaths.of_trace(path), {}
        return
    here = RunPaths.in_directory(path)
    if here.trace.is_file() or _summary(here):
        yield here, {}
        return
    for cell in _cells(path / SWEEP_NAME):
        yield RunPaths.in_directory(path / cell["folder"]), cell
    for child in sorted(path.iterdir()):
        if child.name.startswith(".") or _holds_trials(child):
            continue
        if child.is_dir():
            if not path.resolve().is_relative_to(child.resolve()):  # A link may point back up.
                yield from _search(child)
        elif child.name.endswith(_TRACE_SUFFIXES) and child.name not in _NOT_TRACES:
            if {"step", "regime_id"} <= (read_first_row(child) or {}).keys():
                yield RunPaths.of_trace(child), {}
            else:
                _log.warning("%s: is not a trace, and is ignored.", child)


def _holds_trials(folder: Path) -> bool:
    """Whether a folder has a sweep's tuning trials, which are no runs of its families."""
    return folder.name == SEARCH_FOLDER and (
        folder.with_name(SEARCH_NAME).is_file() or any(folder.glob("*/trials.json"))
    )


def _summary(paths: RunPaths) -> dict[str, Any]:
    """The run's summary. Another tool's file of that name means something else."""
    summary = read_json(paths.summary)
    return summary if {"status", "format_version"} <= summary.keys() else {}


def _cells(path: Path) -> list[Mapping[str, Any]]:
    cells = read_json(path).get("cells", [])
    if not isinstance(cells, list) or not all(
        isinstance(cell, dict) and isinstance(cell.get("folder"), str) for cell in cells
    ):
        raise InputError(f"{path}: cells must be a list of mappings that each name a folder.")
    return cells


def _on_disk(paths: RunPaths, cell: Mapping[str, Any]) -> Run:
    summary, config = _summary(paths), read_json(paths.config)
    damage = find_damage(paths, summary)
    first_row = read_first_row(paths.trace) if paths.trace.is_file() and not damage else None
    status: str
    if damage:
        status = damage.state
    elif summary:
        status = _STATUSES.get(summary["status"], "unfinished")
    elif first_row is None:
        status = "unfinished" if paths.trace.is_file() else "missing"
    elif _falls_short(paths, config):
        status = "unfinished"
    else:
        status = "finished"  # Another tool's trace, or a trace that was copied alone.

    planned = {key: cell.get(key) for key in ("name", "task", "seed")}
    metadata = planned | {"algorithm_id": cell.get("family")} | _header(first_row, config)
    metadata |= {key: summary[key] for key in _FOUND_WHILE_RUNNING if key in summary}
    if isinstance(version := metadata.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(
            f"{paths.trace}: has format version {version}, and this Sealegs reads up to "
            f"{FORMAT_VERSION}. Upgrade Sealegs."
        )
    named_by_folder = paths.trace.name in TRACE_NAMES
    name = paths.directory.resolve().name if named_by_folder else paths.trace.stem
    run = _describe(paths, name.removesuffix(".jsonl"), status, first_row, metadata, config)
    return replace(
        run,
        inputs=World.of(summary, config),
        versions=summary.get("versions") or {},
        git_commit=summary.get("git_commit"),
        damage=damage.reason if damage else None,
    )


def _falls_short(paths: RunPaths, config: Mapping[str, Any]) -> bool:
    """Whether a trace that has lost its summary holds fewer steps than its configuration asks."""
    rollout = config.get("rollout")
    if not isinstance(rollout, Mapping) or not isinstance(total := rollout.get("total_steps"), int):
        return False
    return read_columns(paths.trace, {"steps": pl.Int64()})["steps"].fill_null(1).sum() < total


def _in_memory(run: MemoryRun) -> Run:
    first_row = run.trace.row(0, named=True) if len(run.trace) else None
    metadata = _header(first_row, run.config) | dict(run.metadata)
    status = _STATUSES.get(run.status, "unfinished")
    return _describe(run, "run", status, first_row, metadata, run.config)


def _header(first_row: Mapping[str, Any] | None, config: Mapping[str, Any]) -> dict[str, Any]:
    """The run's own account of itself. Other tools put such fields on the row itself."""
    row = first_row or {}
    header = {key: row.get(key) for key in ("algorithm_id", "task", "seed")}
    header["name"] = row.get("run_id")
    for section in (config.get("run"), row.get("run")):
        header |= section if isinstance(section, Mapping) else {}
    return {key: value for key, value in header.items() if value is not None}


def _describe(
    source: RunPaths | MemoryRun,
    default_name: str,
    status: str,
    first_row: Mapping[str, Any] | None,
    metadata: Mapping[str, Any],
    config: Mapping[str, Any],
) -> Run:
    name = str(metadata.get("name") or default_name)
    algorithm = config.get("algorithm")
    backend = algorithm.get("name") if isinstance(algorithm, Mapping) else None
    family, task, seed = (
        metadata.get("algorithm_id") or backend,
        metadata.get("task"),
        metadata.get("seed"),
    )
    if not family and (cell := _CELL_NAME.fullmatch(name)):
        family, seed = cell["family"], int(cell["seed"])
    return Run(
        name=name,
        family=str(family or name),
        task=None if task is None else str(task),
        seed=seed if isinstance(seed, int) and abs(seed) < 2**63 else None,
        status="unfinished" if first_row is None and status == "finished" else status,
        source=source,
        first_row=first_row,
        metadata=metadata,
        config=resolved_for_comparison(config),
        inputs=World.of(metadata, config),
    )
