"""Where the configurations of some runs differ, other than by their seeds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sealegs.errors import KeyPath, dotted


def differing_leaves(
    settings: Sequence[Mapping[KeyPath, Any]], seeds: list[int | None]
) -> list[str]:
    """The dotted paths at which `settings` disagree, other than by holding each run's seed."""
    differing = []
    for path in dict.fromkeys(path for own in settings for path in own):
        values = [own.get(path) for own in settings]
        is_seed = str(path[-1]).endswith("seed")
        if is_seed or values == seeds or values.count(values[0]) == len(values):
            continue
        if not _name_their_seeds(values, seeds):
            differing.append(dotted(path))
    return differing


def _name_their_seeds(values: Sequence[Any], seeds: Sequence[int | None]) -> bool:
    """Whether the values are one text with each run's seed in it, as `policies/seed3` is."""
    if not all(isinstance(value, str) for value in values):
        return False
    words = [re.split(r"(\d+)", value) for value in values]
    return len(set(map(len, words))) == 1 and all(
        len(set(column)) == 1 or column == tuple(map(str, seeds))
        for column in zip(*words, strict=True)
    )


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
