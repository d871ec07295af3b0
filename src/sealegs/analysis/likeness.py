"""Where the configurations of some runs differ, other than by their seeds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sealegs.analysis.runs import Run
from sealegs.errors import KeyPath, dotted


def differing_settings(runs: Sequence[Run], *section: str) -> list[str]:
    """The dotted paths under `section` at which the runs that have it disagree.

    Schedules are left out: `comparability` compares those.
    """
    runs = [run for run in runs if run.setting(*section) is not None]
    settings = [leaves(run.setting(*section), section) for run in runs]
    return differing_leaves(settings, [run.seed for run in runs])


def differing_leaves(
    settings: Sequence[Mapping[KeyPath, Any]], seeds: list[int | None]
) -> list[str]:
    """The dotted paths at which `settings` disagree, other than by holding each run's seed."""
    differing = []
    for path in dict.fromkeys(path for own in settings for path in own):
        values = [own.get(path) for own in settings]
        is_seed = str(path[-1]).endswith("seed")
        if not (is_seed or values == seeds) and values.count(values[0]) < len(values):
            differing.append(dotted(path))
    return differing


def leaves(section: Any, path: KeyPath) -> dict[KeyPath, Any]:
    """The values in a section, by path, without its schedule."""
    return dict(_leaves(section, path))


def _leaves(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            if (*path, key) != ("env", "kwargs", "schedule"):
                yield from _leaves(item, (*path, key))
    else:
        yield path, value
