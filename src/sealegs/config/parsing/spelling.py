"""Telling a misspelt name from a new one."""

import unicodedata
from collections.abc import Iterable


def folded(name: str) -> str:
    """A name without its case, and with underscores for spaces and hyphens."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().replace("-", " ").split())


def near_miss(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is a slip of the fingers away from, if there is one."""
    known = list(known)
    if name in known:
        return None
    typed = name.lower().replace("-", "_").replace(" ", "_")
    near = [
        (distance, candidate)
        for candidate in known
        if abs(len(candidate) - len(typed)) <= (slack := _slack(candidate))
        and (distance := _edit_distance(typed, candidate.lower())) <= slack
    ]
    return min(near)[1] if near else None


def _slack(name: str) -> int:
    """Short names lie close to each other by accident: `g` is no misspelling of `m`."""
    return 0 if len(name) < 4 else 1 if len(name) < 8 else 2


def _edit_distance(a: str, b: str) -> int:
    """Insertions, deletions, substitutions and swaps of neighbours, each counting one."""
    rows = [list(range(len(b) + 1))]
    for i, x in enumerate(a, 1):
        row = [i]
        for j, y in enumerate(b, 1):
            cost = min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (x != y))
            if i > 1 and j > 1 and x == b[j - 2] and y == a[i - 2]:
                cost = min(cost, rows[-2][j - 2] + 1)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]
