"""Which cells train together, as the lanes of one vmapped program."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sealegs.errors import InputError
from sealegs.records.directory import read_summary
from sealegs.sweeps.jobs import Train
from sealegs.sweeps.plan import Cell

_DEFAULT_WIDTH = {"cpu": 1, "gpu": 128}


class Vmapping:
    """A cell's lane and its program's width follow from the plan, whichever cells are to run.

    A cell that has begun keeps both, since its bytes depend on them.
    """

    def __init__(self, planned: Iterable[Cell], limit: int | None) -> None:
        self._limit = limit
        self._variants: dict[int, list[Cell]] = defaultdict(list)
        for cell in planned:
            self._variants[cell.variant].append(cell)

    def sibling(self, cell: Cell) -> Cell:
        """Another seed of the variant, if it has one. The two must compile to one program."""
        cells = self._variants[cell.variant]
        return cells[cell.index - cells[0].index - 1] if self._planned_lane(cell) else cell

    def grouped(self, jobs: Iterable[Train], vmappable: Container[int]) -> list[Train]:
        """`jobs`, with those that share a program joined. `vmappable` holds variants."""
        groups: list[dict[int, Train]] = []
        open_groups: dict[tuple[int, int], list[dict[int, Train]]] = defaultdict(list)
        for job in jobs:
            cell = job.cell
            summary = _summary(cell) if cell.variant in vmappable else None
            lane = None if summary is None else self._lane(cell, summary)
            index, width = lane or (0, 1)
            # A finished cell has nothing to wait for, and nothing to lose with the others' worker.
            is_done = summary and summary.get("steps") == cell.total_steps
            candidates = open_groups[cell.variant, width] if lane and not is_done else []
            group = next((x for x in candidates if index not in x), None)
            if group is None:
                groups.append(group := {})
                candidates.append(group)
            group[index] = replace(job, lane=lane)
        members = (list(group.values()) for group in groups)
        return [replace(first, others=tuple(others)) for first, *others in members]

    def _lane(self, cell: Cell, summary: Mapping[str, Any]) -> tuple[int, int] | None:
        machine = summary.get("machine") or {}
        if summary.get("steps") and machine.get("device") == cell.hardware.device:
            index, width = machine.get("lane", (0, 1))
            if width <= (self._limit or width):
                return (index, width) if width > 1 else None
        return self._planned_lane(cell)

    def _planned_lane(self, cell: Cell) -> tuple[int, int] | None:
        cells = self._variants[cell.variant]
        programs = math.ceil(len(cells) / (self._limit or _DEFAULT_WIDTH[cell.hardware.device]))
        width = math.ceil(len(cells) / programs)
        return ((cell.index - cells[0].index) % width, width) if width > 1 else None


def _summary(cell: Cell) -> Mapping[str, Any]:
    with suppress(InputError):  # the cell's own job will meet it again, and say so
        return (cell.paths and read_summary(cell.paths)) or {}
    return {}
