"""Putting a user's text, and lists of any length, into a message."""

import unicodedata
from collections.abc import Iterable, Sequence

from sealegs.redaction import redact

_DIRECTION_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that none acts on a terminal or a page."""
    if text.isprintable():
        return text
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in ("Cc", "Cs", "Cn") or letter in _DIRECTION_OVERRIDES
        else letter
        for letter in text
    )


def shortened(text: str, most: int = 60) -> str:
    """`text` in at most `most` characters. Credentials go first, since a cut would hide them."""
    text = redact(text)
    return text if len(text) <= most else f"{text[: most - 3]}..."


def listed(names: Iterable[object], most: int = 6) -> str:
    """The first few distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(map(str, names)))
    more = len(distinct) - most
    return ", ".join(distinct[:most]) + (f" and {more:,} more" if more > 0 else "")


def first_lines(lines: Sequence[str], most: int = 10) -> list[str]:
    """The first few lines, and then one that counts the rest."""
    more = len(lines) - most
    return [*lines[:most], *([f"... and {more:,} more"] if more > 0 else [])]
