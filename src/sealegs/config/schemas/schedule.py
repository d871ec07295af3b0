"""The schedule document: which regimes a run meets, for how long, and how they give way."""

import warnings
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from sealegs.config.documents import Document
from sealegs.config.parsing.source import Mark, Source, within
from sealegs.config.parsing.spelling import near_miss
from sealegs.config.schemas.csv_schedule import CsvConfig
from sealegs.config.schemas.generators import Duration, GenerateConfig, ShuffleConfig, check_size
from sealegs.config.settings import Count, DocumentModel, Label, Settings
from sealegs.config.values.frozen import freeze, thaw
from sealegs.errors import SealegsWarning, SettingError, suggest

KNOWN_AXES = (
    "ticket_arrival_rate",
    "chaos_type_distribution",
    "capacity_multiplier",
    "priority_distribution",
    "affected_service_distribution",
    "deadline_tightness_multiplier",
    "demand_surge_multiplier",
    "workforce_capacity",
    "job_duration_distribution",
    "service_level_distribution",
)


class RegimeEntry(Settings):
    """One regime. Every key that is not a field is an axis."""

    model_config = ConfigDict(extra="allow")
    refused_keys = ("axes",)

    regime_id: Label
    """The label that the trace records."""
    duration_steps: Duration | None = None
    """How long the regime lasts. Only the last entry may leave it out, and then holds."""
    alias_of: Label | None = None
    """Repeat another entry's axes under this new label."""

    @model_validator(mode="before")
    @classmethod
    def _freeze_axes(cls, data: Any) -> Any:
        return freeze(data)

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        return "write the axes beside regime_id, not nested under axes"

    @property
    def axes(self) -> Mapping[str, Any]:
        """The axes written on this entry."""
        axes: Mapping[str, Any] = freeze(self.model_extra)
        return axes


class ScheduleConfig(DocumentModel):
    """The `scheduled` provider's document."""

    regimes: list[RegimeEntry] = Field(default_factory=list)
    """The regimes, in order. Required, unless `generate` or `csv` supplies them."""
    shift_mode: Literal["abrupt", "cyclic", "linear_drift"] = "abrupt"
    """How one regime gives way to the next."""
    drift_window: Count = 50
    """The steps at the end of a regime over which `linear_drift` eases into the next."""
    wait_for_episode_end: bool = False
    """Hold each shift until the episode ends, so that every episode has one regime."""
    mixed_labels: bool = False
    """Let regimes with different axes share a label, as the days of one season do."""
    generate: GenerateConfig | None = None
    """Draws or computes the regimes."""
    csv: CsvConfig | None = None
    """Reads the regimes from a file of conditions."""
    shuffle: ShuffleConfig | None = None
    """Puts the regimes in a random order."""

    @field_validator("regimes", mode="before")
    @classmethod
    def _are_not_too_many(cls, regimes: Any) -> Any:
        if isinstance(regimes, list | tuple):
            check_size((), len(regimes))
        return regimes

    @model_validator(mode="after")
    def _has_one_supply(self) -> Self:
        supplies = [key for key in ("regimes", "generate", "csv") if getattr(self, key)]
        if not supplies:
            raise SettingError(
                ("regimes",), "is required: list at least one, or give generate or csv"
            )
        if len(supplies) > 1:
            raise SettingError((supplies[1],), f"cannot be combined with {supplies[0]}")
        for name in self.generate.axes if self.generate else ():
            if name in RegimeEntry.model_fields:
                raise SettingError(("generate", "axes", name), "is not an axis, so leave it out")
        return self

    @model_validator(mode="after")
    def _check_entries(self) -> Self:
        for index, entry in enumerate(self.regimes if self.shuffle else self.regimes[:-1]):
            if entry.duration_steps is None:
                slips = [name for name in entry.axes if name.startswith(("duration", "steps"))]
                hint = f" Is {slips[0]!r} meant to be it?" if slips else ""
                which = "that is shuffled" if self.shuffle else "but the last"
                raise SettingError(
                    ("regimes", index, "duration_steps"),
                    f"is required on every regime {which}.{hint}",
                )
        self.origins()
        for name in dict.fromkeys(name for entry in self.regimes for name in entry.axes):
            if meant := near_miss(name, [*KNOWN_AXES, *RegimeEntry.model_fields]):
                message = f"the schedule sets the axis {name!r}. Did you mean {meant!r}?"
                warnings.warn(message, SealegsWarning, stacklevel=1)
        return self

    @property
    def is_recipe(self) -> bool:
        """Whether the regimes have yet to be generated, read or shuffled."""
        return bool(self.generate or self.csv or self.shuffle)

    def expand(self) -> "ScheduleConfig":
        """The ordinary schedule that `generate`, `csv` and `shuffle` stand for."""
        if not self.is_recipe:
            return self
        with self.source.locating():
            return ScheduleConfig.from_document(self.expanded_document(self.source))

    def expanded_document(
        self, source: Source, total_steps: int | None = None, seed: int | None = None
    ) -> Document:
        """`expand` for a run, before validation. Each regime is marked with where it came from."""
        data: dict[str, Any] = self.to_dict() | dict.fromkeys(["generate", "csv", "shuffle"])
        marks = dict(source.marks)
        if self.generate:
            with within("generate"):
                data["regimes"] = thaw(self.generate.entries(total_steps, seed))
            if mark := marks.get(("generate",)):
                marks["regimes",] = mark
        if self.csv:
            with within("csv", "path"):
                file = source.find(self.csv.path)
            with within("csv"):
                rows = self.csv.entries(file)
            data |= {"regimes": list(rows.values()), "mixed_labels": True}
            marks |= {("regimes", at): Mark(f"{file}:{line}") for at, line in enumerate(rows)}
        if self.shuffle:
            entries: list[dict[str, Any]] = data["regimes"]
            with within("shuffle"):
                widest = max(map(len, entries)) - 2
                check_size(("passes",), len(entries) * self.shuffle.passes, widest)
                order = self.shuffle.order([entry["regime_id"] for entry in entries], seed)
            data["regimes"] = [dict(entries[index]) for index in order]
            places = {at: marks.get(("regimes", index)) for at, index in enumerate(order)}
            marks = {path: x for path, x in marks.items() if "regimes" not in path[:-1]}
            marks |= {("regimes", at): mark for at, mark in places.items() if mark}
        return Document(data, Source(source.directory, marks))

    def origins(self) -> list[RegimeEntry]:
        """For each entry, the entry that gives its axes: itself, or the end of its aliases."""
        first: dict[str, RegimeEntry] = {}
        for entry in self.regimes:
            first.setdefault(entry.regime_id, entry)
        resolved: dict[str, RegimeEntry] = {}
        origins = []
        for index, entry in enumerate(self.regimes):
            origin = self._follow_aliases(index, first, resolved)
            # Metrics pool steps by label, so a label must always mean the same environment.
            earlier = resolved.setdefault(entry.regime_id, origin)
            if not self.mixed_labels and earlier is not origin and earlier.axes != origin.axes:
                raise SettingError(
                    ("regimes", index, "regime_id"),
                    f"{entry.regime_id!r} already labels a regime with other axes. "
                    "Give this one a new label, or set mixed_labels to pool the two",
                )
            origins.append(origin)
        return origins

    def _follow_aliases(
        self, index: int, first: dict[str, RegimeEntry], resolved: dict[str, RegimeEntry]
    ) -> RegimeEntry:
        entry, path = self.regimes[index], ("regimes", index, "alias_of")
        if entry.alias_of is None:
            return entry
        if entry.axes:
            raise SettingError(
                path,
                f"an alias repeats its origin, so it cannot also set {', '.join(entry.axes)}. "
                "Remove those axes, or remove alias_of",
            )
        seen = set()
        while (name := entry.alias_of) is not None:
            if name not in first:
                raise SettingError(path, f"no regime is called {name!r}. {suggest(name, first)}")
            if name in seen:
                raise SettingError(path, f"the aliases go round in a circle through {name!r}")
            seen.add(name)
            entry = resolved.get(name, first[name])
        return entry


def check_multiple(path: tuple[str | int, ...], steps: int, num_envs: int) -> None:
    """Refuse a number of steps that `num_envs` environments cannot share equally."""
    if steps % num_envs:
        raise SettingError(
            path,
            f"{steps} is not a multiple of rollout.num_envs ({num_envs}), and steps are counted "
            f"over all environments. Try {steps + -steps % num_envs}",
        )
