"""The tables of what was run: the schedule, the settings, the search, and seeds and versions."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.reporting import wording
from sealegs.analysis.reporting.tables import Cell, Column, Table
from sealegs.analysis.scoring.digest import Digest
from sealegs.analysis.scoring.worlds import grouped, share_a_schedule
from sealegs.analysis.traces.runs import Run
from sealegs.analysis.traces.tuning import Search
from sealegs.phrases import listed, shortened

_MAX_REGIMES = 24
_SECTIONS = ("algorithm", "rollout", "env", "regime", "reward", "evaluation")
_SCHEDULES = ("env.kwargs.schedule", "regime.params.schedule")
_NOT_AXES = ("regime_id", "duration_steps")
_CHECKSUM = re.compile(r"(\$\{env:\w+\})#\w+")


def schedule_tables(study: Comparison) -> Iterator[Table]:
    """A table of regimes for each task and world."""
    worlds = grouped(study.digests, lambda digest: (digest.run.task, digest.run.world))
    for (task, world), digests in worlds.items():
        where = [f"task {task}"] * (task is not None) + [f"world {world}"] * (world > 1)
        yield _schedule(", ".join(["The schedule", *where]), digests)


def _schedule(title: str, digests: Sequence[Digest]) -> Table:
    longest = max(digests, key=lambda digest: digest.end_step)
    schedule = longest.run.schedule if isinstance(longest.run.schedule, Mapping) else {}
    entries = {str(entry.get("regime_id")): entry for entry in schedule.get("regimes") or ()}
    visits = grouped(longest.segments, lambda part: part.segment.label)
    rows = []
    for label, parts in list(visits.items())[:_MAX_REGIMES]:
        entry = entries.get(label, {}).items()
        axes = [f"{k}: {_text(v)}" for k, v in entry if k not in _NOT_AXES and v is not None]
        spans = listed((f"{x.step:,}\N{EN DASH}{x.step + x.steps:,}" for x in parts), 3)
        rows.append((label, "; ".join(axes) or "nothing" * (label in entries), spans))
    shifts = sum(part.segment.shifted_from is not None for part in longest.segments)
    caption = f"{wording.count(shifts, 'shift')} in {longest.end_step:,} steps."
    if mode := schedule.get("shift_mode"):
        caption += f" Shift mode: {mode}."
    if len(visits) > _MAX_REGIMES:
        caption += f" These are the first {_MAX_REGIMES} of {len(visits):,} regimes."
    if not share_a_schedule(digests):
        caption += f" This is the schedule of {longest.run.name}. Other runs met others."
    return _table(title, caption, ("Regime", "What it sets", "In force, in steps"), rows)


def settings_tables(study: Comparison) -> tuple[Table, Table]:
    """The settings in which the families of a task differ, and all the others."""
    arms = grouped((each.run for each in study.digests), lambda run: (run.family, run.task))
    settings = {arm: _settings(runs) for arm, runs in arms.items()}
    tasks = grouped(arms, lambda arm: arm[1]).values()
    by_family = grouped(arms, lambda arm: arm[0])
    differing, shared = [], []
    for path in dict.fromkeys(path for own in settings.values() for path in own):
        holders = grouped(arms, lambda arm: settings[arm].get(path))  # noqa: B023
        differs = any(len({settings[arm].get(path) for arm in task}) > 1 for task in tasks)
        for value, own in holders.items():
            if value is None:
                continue
            shown = shortened(_CHECKSUM.sub(r"\1", value), 400)
            if differs:
                names = (x if set(by_family[x]) <= set(own) else f"{x} ({task})" for x, task in own)
                differing.append((path, shown, listed(names, len(own))))
            else:
                where = f" (in {listed(task for _, task in own)})" * (len(holders) > 1)
                shared.append((path, shown + where))
    caption = "A family that is not listed for a setting does not have it."
    others = "The settings that the families share" if len(by_family) > 1 else "The settings"
    return (
        _table("Where the families differ", caption, ("Setting", "Value", "Families"), differing),
        _table(others, "", ("Setting", "Value"), shared),
    )


def _settings(runs: Sequence[Run]) -> dict[str, str]:
    """One family's settings in one task, as text by dotted path."""
    flat = [dict(_flattened(run)) for run in runs]
    found = {}
    for path in flat[0]:
        values = [own.get(path) for own in flat]
        if values.count(values[0]) == len(values) > 1:
            found[path] = _text(values[0])
        elif path.endswith(".seed") and values == [run.seed for run in runs]:
            found[path] = "the run's seed"
        else:
            found[path] = _text(values[0]) if len(runs) == 1 else "differs by run"
    return found


def _flattened(run: Run) -> Iterator[tuple[str, Any]]:
    def leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
        if path in _SCHEDULES:
            return
        if isinstance(value, Mapping):
            for key, item in value.items():
                yield from leaves(item, f"{path}.{key}")
        else:
            yield path, value

    for section in _SECTIONS:
        yield from leaves(run.setting(section) or {}, section)
    if start := run.setting("run", "start_from"):
        yield "run.start_from", start


def search_sentence(search: Search) -> str:
    """The budget of a search."""
    length = "the whole lifetime" if search.steps is None else f"{search.steps:,} steps"
    return (
        f"Tuned to {search.direction} {search.objective}: {listed(search.families, 12)}, each with "
        f"{wording.count(search.trials, 'trial')} of {length} on "
        f"seed{'s' * (len(search.seeds) > 1)} {_ranges(search.seeds)}."
    )


def search_tables(study: Comparison) -> Iterator[Table]:
    """The settings that each search chose."""
    for search in study.searches:
        rows = [
            (
                family,
                each.path,
                f"{each.value:.4g}" if isinstance(each.value, float) else _text(each.value),
                each.range + " (at its edge)" * each.at_edge,
                f"{tuned.best_trial}" + ("" if tuned.value is None else f" ({tuned.value:.4g})"),
            )
            for family, tuned in search.families.items()
            for each in tuned.settings
        ]
        headings = ("Family", "Setting", "Chosen", "Range", "Best trial (score)")
        yield _table("Tuning", search_sentence(search), headings, rows)


def provenance_table(study: Comparison) -> Table:
    """Seeds, versions and commits. What not all the runs share is followed by its families."""
    runs = [digest.run for digest in study.digests]
    families = grouped(runs, lambda run: run.family)
    seeds = {name: _ranges(run.seed for run in own) for name, own in families.items()}
    facts: dict[str, list[str | None]] = {
        "Seeds": [seeds[run.family] for run in runs],
        "Commit": [run.git_commit for run in runs],
        **{
            name: [run.versions.get(name) for run in runs]
            for name in dict.fromkeys(name for run in runs for name in run.versions)
        },
    }
    rows = []
    for name, values in facts.items():
        holders = grouped(zip(values, runs, strict=True), lambda pair: str(pair[0] or ""))
        for value, own in holders.items():
            whose = f" ({listed(run.family for _, run in own)})" * (len(holders) > 1)
            rows.append((name, (value or "not recorded") + whose))
    caption = "The commit is that of the directory in which the runs were started."
    return _table("Seeds and versions", caption, ("What", "Value"), rows)


def _ranges(seeds: Iterable[int | None]) -> str:
    """Such as `0 to 9, 42`."""
    known = enumerate(sorted({seed for seed in seeds if seed is not None}))
    spans = [[seed for _, seed in own] for own in grouped(known, lambda x: x[1] - x[0]).values()]
    return ", ".join(f"{x[0]} to {x[-1]}" if len(x) > 2 else listed(x) for x in spans)


def _text(value: Any) -> str:
    """A setting as a document would write it. Within a list, what is unset is left out."""
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{k}: {_text(v)}' for k, v in value.items() if v is not None)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _table(
    title: str, caption: str, headings: Sequence[str], rows: Sequence[Sequence[str]]
) -> Table:
    columns = [
        Column(heading, [Cell(row[index]) for row in rows], is_label=True)
        for index, heading in enumerate(headings)
    ]
    return Table(title, caption, columns)
