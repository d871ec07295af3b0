"""The phases of a sweep: check its variants, clear its cells if asked to, and train them."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle, groupby, islice
from typing import Any

from sealegs.sweeps.directory import record_failure, saved_steps
from sealegs.sweeps.foreman import Watcher
from sealegs.sweeps.job_queue import JobQueue
from sealegs.sweeps.jobs import Check, Clear, Job, Notice, Outcome, Progress, Train
from sealegs.sweeps.plan import Cell, refuse
from sealegs.sweeps.pool import Pool
from sealegs.sweeps.vmapping import Vmapping

_log = logging.getLogger(__name__)

_MAX_DIGESTED_STEPS = 2_000_000
"""Reading a trace takes memory in proportion to it, so longer ones are read one at a time."""


class Scheduler:
    """Hands a pool its jobs, and deals with how each one ends."""

    def __init__(
        self, pool: Pool, watcher: Watcher, cells: Sequence[Cell], attempts: int, vmapping: Vmapping
    ) -> None:
        self._pool, self._watcher, self._cells, self._attempts = pool, watcher, cells, attempts
        self._vmapping, self._vmappable = vmapping, set[int]()
        self._by_index = {cell.index: cell for cell in cells}
        self._noticed: set[str] = set()
        self._code: dict[int, Mapping[str, str] | None] = {}

    def check(self, **permissions: bool) -> None:
        """Refuse the sweep if any variant is at fault."""
        variants = [list(group) for _, group in groupby(self._cells, lambda cell: cell.variant)]
        checks = [
            Check(cells[0], cells, sibling=self._vmapping.sibling(cells[0]), **permissions)
            for cells in variants
        ]
        # A spare worker builds a variant too, so that it has imported and compiled what it needs.
        spares = islice(cycle(variants), max(0, len(self._pool) - len(variants)))
        outcomes = self._all([*checks, *(Check(cells[0], ()) for cells in spares)])
        _refuse_any((job, x) for job, x in outcomes if x.status == "refused")
        # Old runs make way only for a variant that can be built.
        replacing = set[Job](x for x in checks if x.overwrite and any(map(_has_run, x.cells)))
        _refuse_any((job, x) for job, x in outcomes if job in replacing and x.error is not None)
        whole = set[Job](checks)
        self._code = {job.cell.variant: x.code for job, x in outcomes if job in whole}
        self._vmappable = {
            job.cell.variant for job, x in outcomes if job in whole and x.is_vmappable
        }

    def clear(self) -> None:
        """Remove the old runs before any new one begins, so that the two are never mixed."""
        outcomes = self._all(map(Clear, filter(_has_run, self._cells)))
        _refuse_any((job, x) for job, x in outcomes if x.error is not None)

    def train(self, *, digest: bool, last: bool, **permissions: Any) -> dict[Cell, Outcome]:
        """Train every cell. If these are the `last`, idle workers are dismissed."""
        self._watcher.on_start(self._cells, len(self._pool))
        jobs = (
            Train(
                cell,
                self._code.get(cell.variant),
                digest=digest and cell.total_steps <= _MAX_DIGESTED_STEPS,
                **permissions,
            )
            for cell in self._cells
        )
        queue = JobQueue(self._vmapping.grouped(jobs, self._vmappable))
        outcomes, losses = {}, Counter[tuple[Cell, int]]()
        for job, outcome in self._outcomes(queue, last=last):
            assert isinstance(job, Train)
            cell = job.cell
            if outcome.status == "killed":
                losses[place := (cell, saved_steps(cell))] += 1
                if losses[place] < self._attempts:
                    _log.warning(
                        "%s goes on from its last checkpoint: %s", cell.name, outcome.error
                    )
                    queue.retry(job)
                    continue
            queue.end(job)
            for cell in (member.cell for member in job.members):
                outcomes[cell] = own = outcome.by_cell.get(cell.index, outcome)
                if own.error is not None:
                    record_failure(cell, own.error)
                self._watcher.on_end(cell, own)
        return outcomes

    def _all(self, jobs: Iterable[Job]) -> list[tuple[Job, Outcome]]:
        queue, outcomes = JobQueue(jobs), []
        for job, outcome in self._outcomes(queue):
            queue.end(job)
            outcomes.append((job, outcome))
        return sorted(outcomes, key=lambda pair: pair[0].cell.index)

    def _outcomes(self, queue: JobQueue, *, last: bool = False) -> Iterator[tuple[Job, Outcome]]:
        for job, message in self._pool.work(queue, last=last):
            if isinstance(message, Progress):
                self._watcher.on_steps(self._by_index[message.cell_index], message.step)
            elif isinstance(message, Notice):
                if message.text not in self._noticed:
                    self._noticed.add(message.text)
                    _log.warning("%s: %s", job.cell.name, message.text)
            else:
                yield job, message


def _has_run(cell: Cell) -> bool:
    return cell.paths is not None and cell.paths.summary.exists()


def _refuse_any(faults: Iterable[tuple[Job, Outcome]]) -> None:
    problems: dict[str, list[str]] = {}
    for job, outcome in faults:
        problems.setdefault(str(outcome.error), []).append(job.cell.family)
    if problems:
        refuse(problems)
