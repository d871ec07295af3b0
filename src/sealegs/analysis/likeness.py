"""Where the configurations of some runs differ, other than by their seeds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sealegs.analysis.runs import Run
from sealegs.errors import KeyPath, dotted

_ABSENT = object()


def differing_settings(runs: Sequence[Run], *section: str) -> list[str]:
    """The dotted paths under `section` at which the runs that have it disagree.

    Schedules are left out: `worlds` compares those.
    """
    runs = [run for run in runs if run.setting(*section) is not None]
    settings = [dict(_leaves(run.setting(*section), section)) for run in runs]
    seeds = [run.seed for run in runs]
    differing = []
    for path in dict.fromkeys(path for own in settings for path in own):
        values = [own.get(path, _ABSENT) for own in settings]
        is_seed = str(path[-1]).endswith("seed") or values == seeds
        if not is_seed and values.count(values[0]) < len(values):
            differing.append(dotted(path))
    return differing


def _leaves(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            if key != "schedule":
                yield from _leaves(item, (*path, key))
    else:
        yield path, value
