"""From a sweep document to its cells, each compiled and given a place."""

import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from sealegs.config.documents import Document
from sealegs.config.parsing.source import Mark, Source
from sealegs.config.schemas.sweep import SweepConfig, Variant, read_sweep
from sealegs.config.values.credentials import anonymous
from sealegs.config.values.frozen import thaw
from sealegs.config.values.plain_data import as_json_data
from sealegs.errors import InputError, SettingError, suggest
from sealegs.phrases import first_lines
from sealegs.records.layout import RunPaths, default_directory, folder_name
from sealegs.sweeps.user_code import pack
from sealegs.training.setup.resolve import CompiledExperiment, compile_experiment
from sealegs.training.setup.schedules import SCHEDULE_PATHS, inline_schedule

SweepLike = SweepConfig | Mapping[str, Any] | str | Path

_UNSEEDED = {"regimes", "csv", "shift_mode", "drift_window"}
"""The keys of a schedule into which compiling draws nothing."""


class Hardware(NamedTuple):
    """What a process fixes as JAX starts, so that a worker serves one kind only."""

    threads: int
    device: str


@dataclass(frozen=True, eq=False)
class Cell:
    """One run of a sweep."""

    index: int
    name: str
    family: str
    task: str | None
    seed: int
    variant: int
    """Cells with the same number differ in their seed alone, and so share compiled programs."""
    total_steps: int
    hardware: Hardware
    start_from: str | None
    paths: RunPaths | None
    """None for a cell that writes nothing."""
    packed: bytes = field(repr=False)
    packed_first: bytes | None = field(default=None, repr=False)
    """The variant's first experiment, if this one's schedule is kept there alone."""

    def experiment(self) -> CompiledExperiment:
        """A worker must have installed the user's code before it asks."""
        config: CompiledExperiment = pickle.loads(self.packed)
        if self.packed_first is None:
            return config
        first: CompiledExperiment = pickle.loads(self.packed_first)
        return first.model_copy(update={name: x for name, x in config if name != "regime"})


@dataclass(frozen=True)
class Plan:
    """A sweep whose every cell is a valid document. Nothing has been built or written."""

    cells: Sequence[Cell]
    variants: Sequence[CompiledExperiment]
    """The first cell's experiment of each variant."""
    directory: Path | None
    vmap_seeds: int | None = None

    def select(self, choices: Sequence[str | int] | str | int) -> list[Cell]:
        """The cells that names, positions, families or patterns choose, in the sweep's order."""
        several = [choices] if isinstance(choices, str | int) else choices
        chosen = {cell for choice in several for cell in self._matching(str(choice))}
        return [cell for cell in self.cells if cell in chosen]

    def _matching(self, choice: str) -> Sequence[Cell]:
        if choice.isdecimal():
            if int(choice) >= len(self.cells):
                raise InputError(f"there is no cell {choice}: give 0 to {len(self.cells) - 1}")
            return [self.cells[int(choice)]]
        found = [cell for cell in self.cells if choice in (cell.name, cell.family)]
        if found := found or [cell for cell in self.cells if fnmatchcase(cell.name, choice)]:
            return found
        names = [cell.name for cell in self.cells]
        raise InputError(f"there is no cell {choice!r}. {suggest(choice, names)}")


def plan_sweep(
    sweep: SweepLike,
    assignments: Sequence[str] = (),
    seed: int | None = None,
    *,
    default_name: str | None = None,
) -> Plan:
    """Compile every cell, and report the mistakes of all of them together.

    Args:
        sweep: A model, a mapping, or the path of a document.
        assignments: `--set`s. One that starts with a field of the sweep changes the sweep, and any
            other changes every cell.
        seed: Replaces `seeds`.
        default_name: With it, a sweep that names no directory gets one under `runs/`.
    """
    document, for_cells = _as_document(sweep), []
    for assignment in assignments:
        if assignment.partition("=")[0].partition(".")[0].strip() in SweepConfig.model_fields:
            document.assign(assignment)
        else:
            for_cells.append(assignment)
    if seed is not None:
        document.put(("seeds",), Document([seed], Source(marks={(): Mark("--seed")})))
    config = SweepConfig.from_document(document)

    variants = list(config.variants(for_cells))
    named = {str(variant.document.at(("run", "output_dir")) or "") for variant in variants}
    directory = Path(*named).expanduser() if len(named) == 1 and "" not in named else None
    if directory is None and default_name is not None:
        directory = _default_directory(default_name, config, for_cells)

    cells: list[Cell] = []
    firsts: list[CompiledExperiment] = []
    problems: dict[str, list[str]] = {}
    for number, variant in enumerate(variants):
        try:
            firsts.append(compile_experiment(variant.cell(config.seeds[0])))
            cells.append(first := _cell(len(cells), number, firsts[-1], directory))
            if len(config.seeds) > 1:
                rest, shares_schedule = _for_other_seeds(variant, firsts[-1])
                for other in config.seeds[1:]:
                    experiment = compile_experiment(rest.cell(other))
                    cell = _cell(len(cells), number, experiment, directory)
                    cells.append(
                        replace(cell, packed_first=first.packed) if shares_schedule else cell
                    )
        except InputError as error:
            problems.setdefault(str(error), []).append(variant.family)
    if problems:
        refuse(problems)
    _check_places(cells, firsts)
    return Plan(cells, firsts, directory, config.vmap_seeds)


def refuse(problems: Mapping[str, Sequence[str]]) -> NoReturn:
    """Refuse a sweep, given each problem and the families that have it."""
    lines = []
    for problem, families in problems.items():
        first, *others = dict.fromkeys(families)
        lines.append(f"{problem} (family {first}{f' and {len(others)} more' * bool(others)})")
    lines = first_lines(lines)
    if any("--overwrite" in line for line in lines):
        lines.append(
            "--overwrite replaces every cell. For one family alone, add --cell FAMILY. After a "
            "change to the environment, that family is not compared with the others"
        )
    raise InputError("\n".join(lines))


def _as_document(sweep: SweepLike) -> Document:
    if isinstance(sweep, SweepConfig):
        return sweep.to_document()
    return Document(thaw(sweep)) if isinstance(sweep, Mapping) else read_sweep(sweep)


def _for_other_seeds(variant: Variant, first: CompiledExperiment) -> tuple[Variant, bool]:
    """The variant with its schedule read, or left out if every seed has the first one's.

    Reading, checking and holding a long schedule would be most of each seed's cost.
    """
    document = Document(thaw(variant.document.data), variant.document.source.copy())
    compiled = first.to_document()
    for path in SCHEDULE_PATHS:
        if isinstance(compiled.at(path), Mapping):
            inline_schedule(document, path)
    schedule = document.at(SCHEDULE_PATHS[0])
    is_shared = (
        first.regime.provider == "scheduled"
        and isinstance(schedule, Mapping)
        and schedule.keys() <= _UNSEEDED
        and all(path[0] != "regime" for path in variant.seed_paths)
    )
    if is_shared:
        document.put(("regime",), Document({}))
    return replace(variant, document=document), is_shared


def _cell(index: int, variant: int, config: CompiledExperiment, directory: Path | None) -> Cell:
    run, paths = config.run, config.paths()
    if paths is None and directory is not None:
        folder = directory / folder_name(run.name)
        paths = RunPaths.in_directory(folder, compress=config.trace.compress)
    assert run.algorithm_id is not None
    assert run.seed is not None
    return Cell(
        index,
        run.name,
        run.algorithm_id,
        run.task,
        run.seed,
        variant,
        config.rollout.total_steps,
        Hardware(run.threads, run.device),
        run.start_from,
        paths,
        pack(config),
    )


def _check_places(cells: Sequence[Cell], variants: Sequence[CompiledExperiment]) -> None:
    owners: dict[Path, Cell] = {}
    for cell in cells:
        if cell.paths is None or variants[cell.variant].run.trace_path is None:
            continue
        if (other := owners.setdefault(cell.paths.trace.resolve(), cell)) is not cell:
            with variants[cell.variant].source.locating():
                raise SettingError(
                    ("run", "trace_path"),
                    f"{other.name} and {cell.name} would both write {cell.paths.trace}. "
                    "Remove it, and give the sweep an output_dir",
                )


def _default_directory(name: str, sweep: SweepConfig, assignments: Sequence[str]) -> Path:
    """It depends on `base` alone, less its length, so that a sweep can grow where it is."""
    shared = Document(thaw(sweep.base))
    for assignment in assignments:
        with suppress(InputError):  # it may reach into something that a family supplies
            shared.assign(assignment)
    directory = default_directory(name, _without_length(anonymous(shared.data)))
    # Version 0.1 named the directory after the credentials too.
    older = default_directory(name, _without_length(shared.data))
    return older if older.exists() and not directory.exists() else directory


def _without_length(base: Any) -> Any:
    data = as_json_data(base)
    data.pop("checkpoint", None)
    if isinstance(rollout := data.setdefault("rollout", {}), dict):
        rollout.pop("total_steps", None)
    return data
