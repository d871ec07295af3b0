"""Fits long labels into little room, and keeps them distinct."""

import re
from collections.abc import Sequence

from sealegs.phrases import printable

_PARTS = re.compile(r"[^,/ -]*(?:(?<=\de)-\d+|-(?<==-)[\d.]+)*[,/ -]*")
_WORDS = re.compile(r"[^,/ _=-]*[,/ _=-]*")


def short_labels(labels: Sequence[str], width: int) -> dict[str, str]:
    """By label: a long one has an ellipsis for the parts that all the long ones share.

    A grid's families are such labels. The first part, which is the family's name, stays.
    """
    shown = {label: printable(label) for label in labels}
    long = {k: list(filter(None, _PARTS.findall(x))) for k, x in shown.items() if len(x) > width}
    if len(long) < 2:
        return shown
    shared = set.intersection(*map(set, long.values()))
    short = dict(shown)
    for label, (first, *parts) in long.items():
        text = "".join("…" if part in shared else part for part in parts)
        short[label] = first + re.sub("…+", "…", text)
    return short if len(set(short.values())) == len(short) else shown


def wrapped_labels(labels: Sequence[str], width: int) -> dict[str, str]:
    """The short labels, broken into lines of at most `width` characters."""
    return {label: wrapped(text, width) for label, text in short_labels(labels, width).items()}


def wrapped(text: str, width: int) -> str:
    """`text` in lines, broken after punctuation where it can be. No character is lost."""
    lines = [""]
    for word in _WORDS.findall(text):
        for start in range(0, len(word), width):
            piece = word[start : start + width]
            if len(lines[-1]) + len(piece) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(lines)
