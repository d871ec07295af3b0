"""Which job a free worker takes next."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from sealegs.sweeps.jobs import Job, Train
from sealegs.sweeps.plan import Cell


class JobQueue:
    """Hands out the families in order, so that an interrupted sweep leaves whole ones.

    Within a family a worker keeps to one variant for as long as it lasts, so that it compiles only
    once, and then joins the one with the most to do. A cell waits for those that it starts from.
    """

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._waiting: dict[int, deque[Job]] = {}
        for job in jobs:
            self._waiting.setdefault(job.cell.variant, deque()).append(job)
        self._running = Counter[int]()
        cells = [cell for queue in self._waiting.values() for x in queue for cell in _trained(x)]
        self._unended = set(cells)
        self._sources = sources(cells)

    def __bool__(self) -> bool:
        """Whether any job is still to be taken."""
        return bool(self._waiting)

    def take(self, variant: int | None) -> Job | None:
        """A job for the worker whose last one was of `variant`, if any can begin now."""
        if (number := self._choose(variant)) is None:
            return None
        job = self._waiting[number].popleft()
        if not self._waiting[number]:
            del self._waiting[number]
        self._running[number] += 1
        return job

    def end(self, job: Job) -> None:
        self._running -= Counter([job.cell.variant])
        self._unended.difference_update(_trained(job))

    def retry(self, job: Job) -> None:
        """Put a job that was taken back at the head of its line."""
        self._running -= Counter([job.cell.variant])
        self._waiting.setdefault(job.cell.variant, deque()).appendleft(job)
        self._waiting = dict(sorted(self._waiting.items()))

    def _choose(self, own: int | None) -> int | None:
        ready = filter(self._is_ready, self._waiting)
        families = groupby(ready, lambda number: self._waiting[number][0].cell.family)
        for _, numbers in families:
            first = list(numbers)
            if own in first:
                return own
            unbegun = (number for number in first if not self._running[number])
            return next(unbegun, max(first, key=self._share))
        # Cells that start from each other: each one then says that its source is missing.
        return None if self._running else next(iter(self._waiting), None)

    def _share(self, variant: int) -> float:
        return len(self._waiting[variant]) / (self._running[variant] + 1)

    def _is_ready(self, variant: int) -> bool:
        cells = _trained(self._waiting[variant][0])
        return all(self._unended.isdisjoint(self._sources.get(cell, ())) for cell in cells)


def _trained(job: Job) -> list[Cell]:
    return [member.cell for member in job.members] if isinstance(job, Train) else []


def sources(cells: Sequence[Cell]) -> dict[Cell, list[Cell]]:
    """For each cell with `run.start_from`, those among `cells` that it may mean."""
    starters = [cell for cell in cells if cell.start_from is not None]
    at: dict[tuple[Path, int | None], list[Cell]] = {}
    for cell in cells if starters else ():
        if cell.paths is not None:
            folder = cell.paths.directory.resolve()
            at.setdefault((folder, None), []).append(cell)
            at.setdefault((folder.parent / cell.family, cell.seed), []).append(cell)
            if cell.start_from is None:
                at.setdefault((folder.parent, cell.seed), []).append(cell)
    places = {cell: Path(str(cell.start_from)).expanduser().resolve() for cell in starters}
    return {
        cell: at.get((place, None)) or at.get((place, cell.seed), [])
        for cell, place in places.items()
    }
