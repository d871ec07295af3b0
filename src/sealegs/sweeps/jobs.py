"""What the process that runs a sweep and its workers say to each other."""

import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from sealegs.sweeps.plan import Cell
from sealegs.sweeps.user_code import UserCode
from sealegs.training.result import RunResult

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)


@dataclass(frozen=True)
class Setup:
    """The first thing that a worker is told."""

    code: UserCode
    working_directory: Path


@dataclass(frozen=True, eq=False)
class Check:
    """Build a variant's first cell, and see that the runs already there are of the same variant."""

    cells: Sequence[Cell]
    permissions: Mapping[str, bool]

    @property
    def cell(self) -> Cell:
        return self.cells[0]


@dataclass(frozen=True, eq=False)
class Train:
    """Start or resume a cell."""

    cell: Cell
    permissions: Mapping[str, bool]
    code: Mapping[str, str]
    """The hashes of the user's modules when the variant was checked."""
    attempt: int = 1


Job = Check | Train


@dataclass(frozen=True)
class Outcome:
    """How a job ended."""

    status: Literal["finished", "refused", "failed", "stopped", "killed"]
    error: str | None = None
    result: RunResult | None = None
    code: Mapping[str, str] = field(default_factory=dict)


class Progress(NamedTuple):
    step: int


class Notice(NamedTuple):
    """A warning, or a line of the `sealegs` log."""

    text: str


Message = Outcome | Progress | Notice
