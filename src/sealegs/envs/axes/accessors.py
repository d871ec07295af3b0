"""How an axis is set and read on one Gymnasium environment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sealegs.envs.axes.kinds import Axis


class Accessor(NamedTuple):
    """An axis, and the functions that set it and read it on one environment."""

    axis: Axis
    write: Callable[[Any], object]
    read: Callable[[], Any] | None = None


@dataclass(frozen=True)
class KnownAxes:
    """The axes that one of Gymnasium's own environments offers."""

    accessors: Mapping[str, Accessor] = field(default_factory=dict)
    refused: Mapping[str, str] = field(default_factory=dict)
    """Attributes that would do nothing even in a subclass, each with the reason."""
