"""The schedule document: which regimes a run meets, for how long, and how they give way."""

import warnings
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from sealegs.config.frozen import freeze
from sealegs.config.settings import Count, DocumentModel, Label, Settings
from sealegs.config.spelling import near_miss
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

    regime_id: Label
    """The label that the trace records."""
    duration_steps: Annotated[Count, Field(le=10**13)] | None = None
    """How long the regime lasts. Only the last entry may leave it out, and then holds."""
    alias_of: Label | None = None
    """Repeat another entry's axes under this new label."""

    @model_validator(mode="before")
    @classmethod
    def _freeze_axes(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and "axes" in data:
            raise SettingError(("axes",), "write the axes beside regime_id, not nested under axes")
        return freeze(data)

    @property
    def axes(self) -> Mapping[str, Any]:
        """The axes written on this entry."""
        axes: Mapping[str, Any] = freeze(self.model_extra)
        return axes


class ScheduleConfig(DocumentModel):
    """The `scheduled` provider's document."""

    regimes: list[RegimeEntry] = Field(min_length=1)
    """The regimes, in order."""
    shift_mode: Literal["abrupt", "cyclic", "linear_drift"] = "abrupt"
    """How one regime gives way to the next."""
    drift_window: Count = 50
    """The steps at the end of a regime over which `linear_drift` eases into the next."""
    wait_for_episode_end: bool = False
    """Hold each shift until the episode ends, so that every episode has one regime."""

    @model_validator(mode="after")
    def _check_entries(self) -> Self:
        for index, entry in enumerate(self.regimes[:-1]):
            if entry.duration_steps is None:
                slips = [name for name in entry.axes if name.startswith(("duration", "steps"))]
                hint = f" Is {slips[0]!r} meant to be it?" if slips else ""
                raise SettingError(
                    ("regimes", index, "duration_steps"),
                    f"is required on every regime but the last.{hint}",
                )
        self.origins()
        for name in dict.fromkeys(name for entry in self.regimes for name in entry.axes):
            if meant := near_miss(name, [*KNOWN_AXES, *RegimeEntry.model_fields]):
                message = f"the schedule sets the axis {name!r}. Did you mean {meant!r}?"
                warnings.warn(message, SealegsWarning, stacklevel=1)
        return self

    def origins(self) -> list[RegimeEntry]:
        """For each entry, the entry that gives its axes: itself, or the end of its aliases."""
        first: dict[str, RegimeEntry] = {}
        for entry in self.regimes:
            first.setdefault(entry.regime_id, entry)
        resolved: dict[str, RegimeEntry] = {}
        origins = []
        for index, entry in enumerate(self.regimes):
            origin = self._follow_aliases(index, first, resolved)
            # Metrics pool steps by label, so a label must always mean the same world.
            earlier = resolved.setdefault(entry.regime_id, origin)
            if earlier is not origin and earlier.axes != origin.axes:
                raise SettingError(
                    ("regimes", index, "regime_id"),
                    f"{entry.regime_id!r} already labels a regime with other axes. "
                    "Give this one a new label, with alias_of if it should repeat the first",
                )
            origins.append(origin)
        return origins

    def _follow_aliases(
        self, index: int, first: dict[str, RegimeEntry], resolved: dict[str, RegimeEntry]
    ) -> RegimeEntry:
        entry, path = self.regimes[index], ("regimes", index, "alias_of")
        if entry.alias_of is not None and entry.axes:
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
    """Refuse a number of steps that the copies of an environment cannot share equally."""
    if steps % num_envs:
        raise SettingError(
            path,
            f"{steps} is not a multiple of rollout.num_envs ({num_envs}), and steps are counted "
            f"over all copies. Try {steps + -steps % num_envs}",
        )
