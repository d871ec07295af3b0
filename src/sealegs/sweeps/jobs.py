"""What the process that runs a sweep and its workers say to each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
    sibling: Cell | None = None
    """A cell that must compile to the same program, if the variant is to be vmapped."""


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
    lane: tuple[int, int] | None = None
    """The cell's index in a vmapped program, and that program's width."""
    others: "tuple[Train, ...]" = ()
    """The jobs of the program's other lanes."""

    @property
    def members(self) -> "tuple[Train, ...]":
        return self, *self.others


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
    is_vmappable: bool = False
    by_cell: "Mapping[int, Outcome]" = field(default_factory=dict)
    """For a vmapped job: how each cell ended, by its index."""


class Progress(NamedTuple):
    step: int
    cell_index: int


class Notice(NamedTuple):
    """A warning, or a line of the `sealegs` log."""

    text: str


Message = Outcome | Progress | Notice
