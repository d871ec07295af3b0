"""A sweep's `search` section: which settings are tuned, over what ranges, and on what budget."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from sealegs.config.settings import Count, Label, Natural, Real, Settings
from sealegs.errors import KeyPath, SettingError

_EDGE_SHARE = 0.05
"""How much of a range, at each end, counts as its edge."""


def _is_pair(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f"give [low, high], not {value!r}")
    return value


_Reals = Annotated[list[Real], BeforeValidator(_is_pair)]
_Integers = Annotated[list[int], BeforeValidator(_is_pair)]


class Range(Settings):
    """The values that one setting may take. Give exactly one."""

    uniform: _Reals | None = None
    """`[low, high]`"""
    log_uniform: _Reals | None = None
    """`[low, high]`, both above 0."""
    int_uniform: _Integers | None = None
    """`[low, high]`, for whole numbers."""
    int_log_uniform: _Integers | None = None
    """`[low, high]`, for whole numbers above 0."""
    choice: Annotated[list[Any], Field(min_length=1)] | None = None
    """Values of any kind."""

    @model_validator(mode="before")
    @classmethod
    def _names_its_kind(cls, data: Any) -> Any:
        if isinstance(data, list | tuple | int | float | str):
            raise ValueError(
                "say what kind of range it is, as in {log_uniform: [1e-4, 1e-2]} or "
                "{choice: [32, 64]}"
            )
        return data

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"give exactly one of {', '.join(type(self).model_fields)}")
        if self.choice is None:
            low, high = self.values
            if not 0 < high - low < math.inf:
                raise SettingError((self.kind,), f"low must be below high, got {low} and {high}")
            if self.is_log and low <= 0:
                raise SettingError((self.kind,), f"low must be above 0 on a log scale, got {low}")
        return self

    @property
    def kind(self) -> str:
        return next(name for name, value in self if value is not None)

    @property
    def is_log(self) -> bool:
        return "log" in self.kind

    @property
    def values(self) -> Sequence[Any]:
        """Its two ends, or its choices."""
        return next(value for _, value in self if value is not None)  # type: ignore[no-any-return]

    def is_at_edge(self, value: Any) -> bool:
        """Whether a better value may well lie outside the range."""
        if self.choice is not None:
            is_ordered = len(self.choice) > 1 and all(type(x) in (int, float) for x in self.choice)
            return is_ordered and value in (min(self.choice), max(self.choice))
        low, high, at = (math.log(x) if self.is_log else x for x in (*self.values, value))
        return bool(min(at - low, high - at) <= _EDGE_SHARE * (high - low))


class SearchConfig(Settings):
    """Tunes each family, which then runs with its best settings on the sweep's seeds."""

    ranges: Annotated[
        dict[Label, Annotated[dict[Label, Range], Field(min_length=1)]], Field(min_length=1)
    ]
    """For each family that is tuned, dotted paths and their ranges."""
    trials: Annotated[Count, Field(le=10_000)] = 20
    """How many settings each of those families tries."""
    seeds: Annotated[list[Natural], Field(min_length=1)] = Field(default=[1000, 1001])
    """Each trial runs on all of these. None may be one of the sweep's own."""
    objective: Label = "lifetime_reward"
    """The metric whose mean over a trial's runs ranks it."""
    direction: Literal["maximize", "minimize"] | None = None
    """When unset, the direction in which the metric is better."""
    steps: Count | None = None
    """Trials run only this many steps. When unset, the whole lifetime."""
    batch_size: Count = 4
    """Trials of a family that are proposed together, and so can run at once."""
    sampler_seed: Natural = 0
    """Seeds the proposals."""

    @field_validator("seeds", mode="before")
    @classmethod
    def _seeds_are_listed(cls, seeds: Any) -> Any:
        if isinstance(seeds, int | str):
            raise ValueError(f"give a list of the seeds themselves, as in [1000], not {seeds!r}")
        return seeds

    @model_validator(mode="after")
    def _check_paths(self) -> Self:
        for family, ranges in self.ranges.items():
            for key in ranges:
                path = key_path(key)
                if path[0] == "run" or path in (("rollout",), ("rollout", "total_steps")):
                    problem = "a run's identity and length cannot be tuned"
                    raise SettingError(("ranges", family, key), problem)
        return self


def key_path(key: str) -> KeyPath:
    """The place that a dotted path names."""
    return tuple(int(step) if step.isdecimal() else step for step in key.split("."))
