"""The sweep document: a matrix of experiments."""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from sealegs.config.documents import Document, read_document, read_text
from sealegs.config.parsing.source import SettingErrors, Source
from sealegs.config.schemas.experiment import ExperimentConfig, read_recorded_variables
from sealegs.config.schemas.generators import SEED
from sealegs.config.schemas.inline import refuse_unknown_inline_keys
from sealegs.config.schemas.search import SearchConfig, key_path
from sealegs.config.settings import Count, DocumentModel, FreeForm, Label, Natural, PathText
from sealegs.config.values.credentials import CHECKSUMS, CREDENTIAL, anonymous, remember_credentials
from sealegs.config.values.frozen import thaw
from sealegs.config.values.plain_data import writable
from sealegs.config.values.variables import expand_all, expand_publicly
from sealegs.errors import InputError, KeyPath, SettingError, dotted, suggest
from sealegs.redaction import REFERENCE

MAX_CELLS = 20_000


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key) if type(key) is int else key: item for key, item in value.items()}
    return {} if value is None else value


_Overrides = Annotated[dict[Label, FreeForm], BeforeValidator(_with_text_keys)]
_Values = Annotated[list[Any], Field(min_length=1)]


@dataclass(frozen=True)
class Variant:
    """One family on one task: cells that differ in their seed alone."""

    family: str
    task: str | None
    document: Document
    """The merged experiment, with `${seed}` still in it."""
    seed_paths: Sequence[KeyPath]
    origin: str
    """Its family as the document names it, whatever its point of the grid."""

    def changed(self, settings: Mapping[KeyPath, Document], family: str | None = None) -> Self:
        """The variant with other values at some paths, and perhaps as another family."""
        document = Document(thaw(self.document.data), self.document.source.copy())
        family = family or self.family
        for path, value in {**settings, ("run", "algorithm_id"): Document(family)}.items():
            try:
                document.put(path, value)
            except SettingError as error:
                with value.source.locating():
                    raise SettingError((), f"{dotted(path)} cannot be set: {error}") from None
        paths = list(_seed_paths(document.data))
        return replace(self, family=family, document=document, seed_paths=paths)

    def name(self, seed: int) -> str:
        return "-".join(filter(None, [self.family, self.task, f"seed{seed}"]))

    def cell(self, seed: int) -> Document:
        """The experiment of one cell."""
        document = Document(thaw(self.document.data), self.document.source.copy())
        for path in self.seed_paths:
            document.data = _replaced(document.data, path, seed)
        document.data["run"] |= {"name": self.name(seed), "seed": seed}
        return document


class SweepConfig(DocumentModel):
    """A matrix of experiments: each family, on each task, with each seed."""

    base: FreeForm
    """What every cell shares: an experiment document, less whatever the axes supply."""
    families: _Overrides = Field(default_factory=dict)
    """Each arm's name, and its overrides. Without any there is one, named after the algorithm."""
    seeds: Annotated[list[Natural], Field(min_length=1)] = Field(default_factory=lambda: [0])
    """Each becomes `run.seed`, and replaces every value that is exactly `${seed}`."""
    tasks: _Overrides = Field(default_factory=dict)
    """A list of labels, or each task's name and its overrides."""
    grid: Annotated[dict[Label, _Values], BeforeValidator(_with_text_keys)] = Field(
        default_factory=dict
    )
    """Dotted paths, each with values to try. Every combination is a family of its own."""
    search: SearchConfig | None = None
    """Tunes the families first, on seeds of its own."""
    output_dir: PathText | None = None
    """Where every cell writes `<cell name>/traces.jsonl`."""
    vmap_seeds: Count | None = None
    """The most seeds in one vmapped program. When unset, 128 on a GPU and 1 on a CPU."""

    @classmethod
    def from_yaml_file(cls, path: str | Path) -> Self:
        return cls.from_document(read_sweep(path))

    @classmethod
    def from_document(cls, document: Document) -> Self:
        remember_credentials(document.data)
        with document.source.locating():
            document.data = expand_all(document.data, _read_own_variables)
        if isinstance(tasks := document.at(("tasks",)), list):
            # A label such as `no` or `1.10` is taken as it was typed.
            spellings = (document.source.spelling(("tasks", at)) for at in range(len(tasks)))
            document.data["tasks"] = [text or x for text, x in zip(spellings, tasks, strict=True)]
        return super().from_document(document)

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        if key in ExperimentConfig.model_fields:
            return "unknown key here. Put it under base, or run a single experiment with --config"
        return super().explain_unknown(key)

    @field_validator("tasks", mode="before")
    @classmethod
    def _labels_change_nothing(cls, tasks: Any) -> Any:
        if isinstance(tasks, Mapping | None):
            return tasks
        if not isinstance(tasks, list | tuple) or not all(isinstance(x, str | int) for x in tasks):
            raise ValueError("give a list of names, or a mapping from each name to its overrides")
        _refuse_repeats(tasks)
        return {str(task): {} for task in tasks}

    @field_validator("seeds", mode="before")
    @classmethod
    def _seeds_are_few(cls, seeds: Any) -> Any:
        if isinstance(seeds, int | str):
            raise ValueError(f"give a list of the seeds themselves, as in [0, 1, 2], not {seeds!r}")
        if isinstance(seeds, Sized):
            _refuse_too_many(len(seeds))
        return seeds

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        """Each part is less than an experiment, so its other faults wait for the cells."""
        parts: dict[KeyPath, Mapping[str, Any]] = {("base",): self.base}
        parts |= {("families", name): part for name, part in self.families.items()}
        parts |= {("tasks", name): part for name, part in self.tasks.items()}
        unknown = []
        for path, part in parts.items():
            try:
                ExperimentConfig.refuse_unknown_keys({k: part[k] for k in part if k != CHECKSUMS})
                refuse_unknown_inline_keys(Document(thaw(part)))
            except SettingErrors as error:
                unknown += [SettingError((*path, *x.path), x.problem) for x in error.errors]
        if unknown:
            raise SettingErrors(unknown)
        return self

    @model_validator(mode="after")
    def _check_search(self) -> Self:
        if (search := self.search) is None:
            return self
        _refuse_repeats(search.seeds, "search", "seeds")
        if shared := sorted({*search.seeds} & {*self.seeds}):
            raise SettingError(
                ("search", "seeds"),
                f"{shared[0]} is also one of the sweep's seeds, and a result on a tuning seed "
                "flatters its settings. Give the search other seeds",
            )
        names = self.families or [_default_family(Document(self.base))]
        for family, ranges in search.ranges.items():
            if family not in names:
                problem = f"is not a family. {suggest(family, names)}"
                raise SettingError(("search", "ranges", family), problem)
            in_grid = self._grid_paths(family).values()
            for key in ranges:
                if key_path(key) in in_grid:
                    problem = "is in the grid too. Remove it from one of them"
                    raise SettingError(("search", "ranges", family, key), problem)
        return self

    @model_validator(mode="after")
    def _check_axes(self) -> Self:
        _refuse_repeats(self.seeds, "seeds")
        points = sum(
            math.prod(len(self.grid[key]) for key in self._grid_paths(family))
            for family in self.families or [None]
        )
        _refuse_too_many(points * (len(self.tasks) or 1) * len(self.seeds))
        for key, values in self.grid.items():
            _refuse_repeats(list(map(spelt, values)), "grid", key)
            if not any(key in self._grid_paths(family) for family in self.families or [None]):
                advice = suggest(key.split(".")[1], self.families)
                raise SettingError(("grid", key), f"names no family's setting. {advice}")
        return self

    def expand(self) -> list[ExperimentConfig]:
        """Every cell's experiment: by family, then by task, then by seed. No search is run."""
        return [
            ExperimentConfig.from_document(variant.cell(seed))
            for variant in self.variants()
            for seed in self.seeds
        ]

    def variants(self, assignments: Sequence[str] = ()) -> Iterator[Variant]:
        """Each family on each task, in order. `assignments` change every one, as `--set` does."""
        owners: dict[str, Variant] = {}
        sources = _part_sources(self.source)
        for family in self.families or [None]:
            paths = self._grid_paths(family)
            points = itertools.product(*(range(len(self.grid[key])) for key in paths))
            for point, task in itertools.product(points, self.tasks or [None]):
                variant = self._variant(
                    family, dict(zip(paths, point, strict=True)), task, assignments, sources
                )
                name = variant.name(self.seeds[0])
                if (other := owners.setdefault(name, variant)) is not variant:
                    with self.source.locating():
                        raise SettingError(
                            ("families", variant.family),
                            f"two cells would be named {name!r}, one of this family and one of "
                            f"{other.family!r}. Rename a family or a task",
                        )
                yield variant

    def _variant(
        self,
        family: str | None,
        point: dict[str, int],
        task: str | None,
        assignments: Sequence[str],
        sources: Mapping[KeyPath, Source],
    ) -> Variant:
        document = Document(thaw(self.base), sources["base",].copy())
        if family is not None:
            _merge(document, self.families[family], sources["families", family])
        if task is not None:
            _merge(document, self.tasks[task], sources["tasks", task])
        paths = self._grid_paths(family)
        for key, index in point.items():
            value = Document(thaw(self.grid[key][index]), sources["grid", key, str(index)])
            try:
                document.put(paths[key], value)
            except SettingError as error:
                with self.source.locating():
                    raise SettingError(("grid", key), str(error)) from None
        for assignment in assignments:
            document.assign(assignment)
        read_recorded_variables(document)

        chosen = {
            paths[key]: _public_spelling(key, self.grid[key][index], index)
            for key, index in point.items()
        }
        label = "-".join([family or _default_family(document), *_labels(chosen)])
        identity = {"algorithm_id": label, "task": task, "output_dir": self.output_dir}
        with document.source.locating():
            document.put(("run", "name"), Document(label))
            for key, text in identity.items():
                if text is not None:
                    document.put(("run", key), Document(text))
        origin = family or _default_family(Document(self.base))
        return Variant(label, task, document, list(_seed_paths(document.data)), origin)

    def _grid_paths(self, family: str | None) -> dict[str, KeyPath]:
        """The grid's keys that apply to a family, each with the place that it sets."""
        own = {key: key.removeprefix(f"families.{family}.") for key in self.grid}
        return {key: key_path(x) for key, x in own.items() if not x.startswith("families.")}


def read_sweep(path: str | Path) -> Document:
    """`read_document`, with advice on the one piece of YAML that only sweeps trip over."""
    try:
        return read_document(path)
    except InputError as error:
        if "not valid YAML" in str(error) and f" {SEED}" in read_text(Path(path)):
            advice = f'Inside braces or brackets, write "{SEED}" in quotes'
            raise InputError(f"{error}. {advice}") from None
        raise


def _default_family(document: Document) -> str:
    return str(document.at(("algorithm", "name")) or "run")


def _part_sources(source: Source) -> Mapping[KeyPath, Source]:
    """The origins of `base`, each family and task, and each value of the grid, in one pass."""
    parts = defaultdict[KeyPath, Source](lambda: Source(source.directory))
    for path, mark in source.marks.items():
        depth = {"base": 1, "grid": 3}.get(dotted(path[:1]), 2)
        parts[tuple(map(str, path[:depth]))].marks[path[depth:]] = mark
    return parts


def _merge(document: Document, overrides: Mapping[str, Any], source: Source) -> None:
    """Section by section, one level deep: a deeper merge could not remove a key."""
    for section, value in thaw(overrides).items():
        is_bare = source.spelling((section,)) == ""
        if value is None and not is_bare:
            document.data.pop(section, None)
        elif isinstance(document.data.get(section), dict) and (is_bare or isinstance(value, dict)):
            for key, item in (value or {}).items():
                document.put((section, key), Document(item, source.under(section, key)))
        else:
            document.put((section,), Document(value, source.under(section)))


def _seed_paths(value: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _seed_paths(item, (*path, key))
    elif isinstance(value, str) and value == SEED:
        yield path


def _replaced(value: Any, path: KeyPath, new: Any) -> Any:
    if not path:
        return new
    holder: Any = list(value) if isinstance(value, tuple) else value
    holder[path[0]] = _replaced(holder[path[0]], path[1:], new)
    return tuple(holder) if isinstance(value, tuple) else holder


def _labels(point: Mapping[KeyPath, str]) -> Iterator[str]:
    """`name=value` for each setting, with as much of its path as tells it from the others."""
    for path, value in point.items():
        ends = (path[-length:] for length in range(1, len(path) + 1))
        unique = (end for end in ends if sum(x[-len(end) :] == end for x in point) == 1)
        name = next((end for end in unique if isinstance(end[0], str)), path)
        yield f"{'.'.join(map(str, name))}={value}"


def public_value(key: str, value: Any) -> Any:
    """The value of the setting at a dotted path, without any credential."""
    *_, group, name = "", *key.split(".")
    return anonymous({group: {name: value}})[group][name]


def _public_spelling(key: str, value: Any, index: int) -> str:
    """A grid's value in a cell's name: a credential by its position, a variable by its name."""
    text = spelt(public_value(key, value))
    return REFERENCE.sub(r"\1", text).replace(CREDENTIAL, f"credential{index + 1}")


def _read_own_variables(text: str, path: KeyPath) -> Any:
    return expand_publicly(text, path) if path[0] in ("seeds", "output_dir") else text


def spelt(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(writable(value), separators=(",", "="), ensure_ascii=False).replace('"', "")


def _refuse_repeats(values: Sequence[Any], *path: str) -> None:
    seen = set()
    for index, value in enumerate(values):
        if value in seen:
            raise SettingError((*path, index), f"{value} is listed twice")
        seen.add(value)


def _refuse_too_many(cells: int) -> None:
    if cells > MAX_CELLS:
        raise SettingError(
            (), f"{cells:,} cells are more than the limit of {MAX_CELLS:,}. Split the sweep"
        )
