"""What the process that runs a sweep and its workers say to each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from sealegs.sweeps.plan import Cell
from sealegs.sweeps.user_code import UserCode
from sealegs.training.result import RunResult

if TYPE_CHECKING:
    from sealegs.analysis.scoring.digest import Digest


@dataclass(frozen=True)
class Setup:
    """The first thing that a worker is told."""

    code: UserCode
    working_directory: Path
    search_path: Sequence[str]
    """Where this process finds modules."""
    lock_seconds: float = 0
    """As in `Executor`."""


@dataclass(frozen=True, eq=False)
class Check:
    """Build a variant's first cell, and see that the runs already there are of the same variant."""

    cell: Cell
    cells: Sequence[Cell]
    overwrite: bool = False
    allow_code_change: bool = False


@dataclass(frozen=True, eq=False)
class Clear:
    """Remove what an earlier run of a cell wrote."""

    cell: Cell


@dataclass(frozen=True, eq=False)
class Train:
    """Start or resume a cell."""

    cell: Cell
    code: Mapping[str, str] | None
    """The hashes of the user's modules when the variant was checked, if it could be."""
    allow_code_change: bool = False
    fresh_world: bool = False
    digest: bool = False
    """Also read the trace for the report, so that the workers share that work."""


Job = Check | Clear | Train


@dataclass(frozen=True)
class Outcome:
    """How a job ended."""

    status: Literal["finished", "refused", "failed", "stopped", "killed"]
    error: str | None = None
    result: RunResult | None = None
    code: Mapping[str, str] | None = None
    digest: "Digest | None" = None
    by_hook: bool = False
    """Whether it was one of the cell's own hooks that stopped it."""


class Progress(NamedTuple):
    step: int


class Notice(NamedTuple):
    """A warning, or a line of the `sealegs` log."""

    text: str


Message = Outcome | Progress | Notice
