"""A sweep's `search`: rounds of trials for each family, and then the plan with the best settings.

A round's proposals depend only on the rounds before it, and the next begins when all of it has
ended. So neither the number of workers nor an interruption changes a trial.
"""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, Protocol

from filelock import FileLock, Timeout

from sealegs.config.documents import Document
from sealegs.config.schemas.sweep import Variant
from sealegs.config.values.plain_data import differences
from sealegs.errors import InputError, RunError, RunStopped
from sealegs.extras import require
from sealegs.phrases import first_lines
from sealegs.records.directory import claimed, clear, write_json
from sealegs.records.layout import SEARCH_NAME, RunPaths
from sealegs.sweeps.directory import writing
from sealegs.sweeps.job_queue import sources
from sealegs.sweeps.jobs import Outcome
from sealegs.sweeps.plan import Cell, Plan, compile_plan
from sealegs.sweeps.sampling import propose, settings_at
from sealegs.sweeps.search_record import (
    Record,
    Trial,
    definition_of,
    describe_family,
    folder_of,
    read_record,
)
from sealegs.sweeps.search_space import FROZEN_PREFIX, direction_of, with_settings

if TYPE_CHECKING:
    from sealegs.analysis.scoring.digest import Digest
    from sealegs.analysis.traces.runs import Source

_log = logging.getLogger(__name__)


class Runner(Protocol):
    """Runs cells on the sweep's workers."""

    def check_trials(self, cells: Sequence[Cell]) -> object: ...

    def train_trials(
        self, cells: Sequence[Cell], trials: range, total: int
    ) -> Mapping[Cell, Outcome]: ...


@dataclass
class _Family:
    variants: Sequence[Variant]
    """One for each task."""
    folder: Path | None
    record: Record
    runs: dict[int, dict[str, "Source"]] = field(default_factory=dict)
    """The runs of each finished trial that this process has met, by name."""

    @property
    def origin(self) -> str:
        return self.variants[0].origin

    @property
    def trials(self) -> list[Trial]:
        return self.record.trials[: self.record.budget]

    @property
    def is_tuned(self) -> bool:
        ended = sum(trial.has_ended for trial in self.trials)
        return ended == self.record.budget and any(x.value is not None for x in self.trials)

    def save(self) -> None:
        if self.folder is not None:
            self.record.save(self.folder)


class Search:
    """Tunes the families that the `chosen` cells belong to."""

    def __init__(self, plan: Plan, chosen: Sequence[Cell], *, overwrite: bool) -> None:
        assert plan.sweep.search is not None
        require("optuna", extra="tune")
        self._plan, self._settings = plan, plan.sweep.search
        self._direction = direction_of(self._settings)
        self._digests: dict[Path, Digest] = {}
        self._families = {
            name: self._new_family(name)
            for name in {x.family: x for x in plan.documents if x.origin in self._settings.ranges}
        }
        counts, whole = (Counter(cell.family for cell in x) for x in (chosen, plan.cells))
        self._chosen = {name: x for name, x in self._families.items() if name in counts}
        self._replaced = {
            name for name in self._chosen if overwrite and counts[name] == whole[name]
        }
        for cell, starts in sources(plan.cells).items():
            if starts and cell.family in self._families:
                raise InputError(
                    f"search: {cell.family} starts from {starts[0].family}, which does not run on "
                    "the tuning seeds. Run that family in a sweep of its own, on both sets of seeds"
                )

    @property
    def cells_per_round(self) -> int:
        variants = sum(len(family.variants) for family in self._chosen.values())
        settings = self._settings
        return variants * len(settings.seeds) * min(settings.batch_size, settings.trials)

    def check(self, runner: Runner) -> None:
        """Refuse to go on from trials of other ranges, other settings or other code."""
        stored: list[tuple[_Family, int]] = []
        for name, family in self._chosen.items():
            if name not in self._replaced:
                self._load(family)
                numbers = [self._best(family)] if family.is_tuned else range(len(family.trials))
                self._refuse_earlier_runs(family)
                stored += [(family, number) for number in numbers if number is not None]
        runner.check_trials([cell for cell in self._cells(stored) if _has_begun(cell)])

    def run(self, runner: Runner) -> Plan:
        """Finish the search, and return the plan with each family's best settings."""
        left = {k: x for k, x in self._chosen.items() if k in self._replaced or not x.is_tuned}
        size, total = self._settings.batch_size, self._settings.trials
        with self._claimed(left):
            for start in range(0, total, size):
                self._run_round(runner, list(left.values()), range(start, min(start + size, total)))
            for family in left.values():
                self._refuse_if_all_failed(family)
        plan = self._plan
        variants = [self._tuned(variant) for variant in plan.documents]
        return compile_plan(plan.sweep, variants, plan.sweep.seeds, plan.directory)

    def summary(self) -> dict[str, Any]:
        """What `search.json` holds."""
        settings, families = self._settings, {}
        for name, family in self._families.items():
            if name not in self._chosen and (
                stored := family.folder and read_record(family.folder)
            ):
                is_same = stored.definition == family.record.definition
                family.record.trials = stored.trials if is_same else []
            if family.is_tuned and (best := self._best(family)) is not None:
                families[name] = describe_family(settings, family.origin, family.trials, best)
        return {
            "objective": settings.objective,
            "direction": self._direction,
            "trials": settings.trials,
            "seeds": list(settings.seeds),
            "steps": settings.steps,
            "families": families,
        }

    def write_summary(self, directory: Path) -> None:
        """The jobs of an array all do, at the same moment."""
        with writing(directory), FileLock(directory / f".{SEARCH_NAME}.lock"):
            write_json(directory / SEARCH_NAME, self.summary())

    def _new_family(self, name: str) -> _Family:
        plan, settings = self._plan, self._settings
        own = [x for x in zip(plan.documents, plan.variants, strict=True) if x[0].family == name]
        steps = {x.task or "run": settings.steps or y.rollout.total_steps for x, y in own}
        definition = definition_of(settings, own[0][0].origin, self._direction, steps)
        folder = plan.directory and folder_of(plan.directory, name)
        return _Family([x for x, _ in own], folder, Record(name, settings.trials, definition))

    def _load(self, family: _Family) -> None:
        if family.folder is None or (stored := read_record(family.folder)) is None:
            return
        changes = list(differences(stored.definition, family.record.definition))
        if changes:
            lines = "".join(f"\n  search.{change}" for change in first_lines(changes))
            raise InputError(
                f"{family.folder} holds a search with other settings:{lines}\nTo tune and run "
                f"this family again, add --cell {family.record.family} --overwrite"
            )
        family.record.trials = stored.trials

    def _refuse_earlier_runs(self, family: _Family) -> None:
        """Say so now, and not after hours of tuning."""
        name = family.record.family
        begun = (cell for cell in self._plan.cells if cell.family == name and _has_begun(cell))
        if not family.is_tuned and (cell := next(begun, None)):
            raise InputError(
                f"{cell.name} was run before this search, which may choose other settings. Move "
                f"the runs of {name} elsewhere, or start it afresh with --cell {name} --overwrite"
            )

    @contextmanager
    def _claimed(self, families: Mapping[str, _Family]) -> Iterator[None]:
        with ExitStack() as stack:
            for name, family in families.items():
                if (folder := family.folder) is None:
                    continue
                with writing(folder):
                    folder.mkdir(parents=True, exist_ok=True)
                    try:
                        stack.enter_context(FileLock(folder / ".lock", blocking=False))
                    except Timeout:
                        raise RunStopped(
                            f"another command is tuning {name}. When it has finished, the same "
                            "command carries on"
                        ) from None
                    if name in self._replaced:
                        self._clear(family, folder)
                self._load(family)  # another command may have gone further since the check
            yield

    def _clear(self, family: _Family, folder: Path) -> None:
        for summary in sorted(folder.glob("trial*/*/summary.json")):
            with claimed(paths := RunPaths.in_directory(summary.parent)):
                clear(paths)
                summary.unlink()
            with suppress(OSError):  # only empty folders go
                paths.checkpoints.rmdir()
            with suppress(OSError):
                paths.directory.rmdir()
                paths.directory.parent.rmdir()
        family.record.trials = []
        family.save()

    def _run_round(self, runner: Runner, families: Sequence[_Family], numbers: range) -> None:
        for family in families:
            if len(trials := family.record.trials) < numbers.stop:
                history = [(x.point, self._score(x)) for x in trials[: numbers.start]]
                ranges, seed = self._settings.ranges[family.origin], self._settings.sampler_seed
                points = propose(ranges, history, len(numbers), seed)
                trials += map(Trial, points[len(trials) - numbers.start :])
                family.save()
        due = [
            (x, number) for x in families for number in numbers if not x.trials[number].has_ended
        ]
        if not due:
            return
        cells = self._cells(due)
        outcomes = runner.train_trials(list(cells), numbers, self._settings.trials)
        for cell, (family, number) in cells.items():
            outcome, trial = outcomes[cell], family.trials[number]
            if outcome.status == "killed":  # which says nothing of its settings
                raise RunError(
                    f"the search cannot go on without {cell.name}: {outcome.error}. The same "
                    "command resumes it"
                )
            trial.error = trial.error or outcome.error
            if outcome.result is not None:
                family.runs.setdefault(number, {})[cell.name] = outcome.result.sources()[0]
            if cell.paths is not None and outcome.digest is not None:
                self._digests[cell.paths.trace] = outcome.digest
        for family in families:
            self._rank(family, numbers.stop)
            family.save()

    def _cells(self, trials: Sequence[tuple[_Family, int]]) -> dict[Cell, tuple[_Family, int]]:
        """The cells of some trials. A trial whose settings do not go together fails here."""
        found: dict[Cell, tuple[_Family, int]] = {}
        sweep, settings = self._plan.sweep, self._settings
        for family, number in trials:
            trial, name = family.trials[number], family.record.family
            values = settings_at(trial.point, settings.ranges[family.origin])
            folder = family.folder and family.folder / f"trial{number}"
            own = {("run", "output_dir"): folder and str(folder), ("run", "trace_path"): None}
            length = {("rollout", "total_steps"): settings.steps} if settings.steps else {}
            changes: dict[Any, Document] = {k: Document(x) for k, x in {**own, **length}.items()}
            variants = [
                with_settings(sweep, x, values, f"{name}-trial{number}").changed(changes)
                for x in family.variants
            ]
            try:
                cells = compile_plan(sweep, variants, settings.seeds, folder).cells
            except InputError as error:
                if not trial.has_ended:
                    _log.warning("Trial %s of %s failed: %s", number, name, error)
                trial.error = str(error)
                continue
            first = len(found)  # so that no two trials share a variant's number
            for cell in cells:
                placed = replace(cell, index=len(found), family=name, variant=first + cell.variant)
                found[placed] = family, number
        return found

    def _rank(self, family: _Family, count: int) -> None:
        """Score the first `count` trials together, since regret needs a common reference."""
        from sealegs.analysis.options import Scoring
        from sealegs.analysis.study import score_study
        from sealegs.analysis.traces.runs import find_runs

        numbers = [n for n, trial in enumerate(family.trials[:count]) if trial.error is None]
        earlier = self._cells([(family, n) for n in numbers if n not in family.runs])
        for cell, (_, n) in earlier.items():
            assert cell.paths is not None  # another command ran it
            family.runs.setdefault(n, {})[cell.name] = cell.paths.directory
        if not numbers:
            return
        runs = find_runs(source for number in numbers for source in family.runs[number].values())
        if lost := next((run for run in runs if run.status != "finished"), None):
            raise RunError(f"the search needs {lost.place}, which is {lost.status}. Restore it")
        study, objective = score_study(runs, Scoring(), self._digests), self._settings.objective
        column = objective.removeprefix(FROZEN_PREFIX)
        table = study.scores if column == objective else study.cycles
        # Of a run's cycles, the last one counts.
        values = dict(table.select("run", column).iter_rows()) if column in table.columns else {}
        if all(value is None for value in values.values()):
            raise RunError(
                f"search.objective: {objective} is undefined in the trials of "
                f"{family.record.family}. Choose another, or a longer search.steps, and add "
                "--overwrite"
            )
        for number in numbers:
            own: list[Any] = [values.get(name) for name in family.runs[number]]
            trial = family.trials[number]
            if all(value is not None and math.isfinite(value) for value in own):
                trial.value = fmean(own)
            else:
                trial.value, trial.error = None, f"{objective} is undefined in one of its runs"

    def _refuse_if_all_failed(self, family: _Family) -> None:
        if self._best(family) is None:
            cause = family.trials[0].error
            family.record.trials = [Trial(trial.point) for trial in family.record.trials]
            family.save()  # so that they are tried again
            raise RunError(f"every trial of {family.record.family} failed. The first: {cause}")

    def _score(self, trial: Trial) -> float | None:
        sign = 1 if self._direction == "maximize" else -1
        return None if trial.value is None else sign * trial.value

    def _best(self, family: _Family) -> int | None:
        scores = {n: x for n, x in enumerate(map(self._score, family.trials)) if x is not None}
        return max(scores, key=scores.__getitem__, default=None)

    def _tuned(self, variant: Variant) -> Variant:
        if (family := self._chosen.get(variant.family)) is None:
            return variant
        best = self._best(family)
        assert best is not None
        values = settings_at(family.trials[best].point, self._settings.ranges[family.origin])
        return with_settings(self._plan.sweep, variant, values)


def _has_begun(cell: Cell) -> bool:
    return cell.paths is not None and cell.paths.config.exists()
