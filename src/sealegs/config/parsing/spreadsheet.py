"""CSV files as spreadsheets save them: any usual separator, and numbers in either convention."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from sealegs.config.documents import read_text
from sealegs.errors import InputError

Decimal = Literal[".", ","]

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 50
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_SPELLINGS = {
    mark: re.compile(
        rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+|(?=[{mark}][0-9]))"
        rf"(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?"
    )
    for mark, group in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '")
_CURRENCY = r"(?:US|[ACR])?[$\u00a3\u00a5\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR"
_UNIT = re.compile(
    rf"^(?P<sign>[-+(]?)(?P<before>{_CURRENCY}) ?"
    rf"| ?(?P<after>{_CURRENCY}|[\u00b0\u00ba][CF]?)(?=\)?$)"
)


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Without the space around them, and without the empty ones at the end."""


class Sheet(NamedTuple):
    separator: str
    rows: list[Row]
    """Without empty rows, and without comments that start with `#`."""


def read_sheet(path: Path) -> Sheet:
    text, skipped = unicodedata.normalize("NFC", read_text(path)), 0
    if stated := _SEPARATOR_LINE.match(text):
        separator, text, skipped = stated[1], text[stated.end() :], 1
    else:
        sample = [line for line in text.split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS] if line.strip()]
        separator = max(_SEPARATORS, key=lambda each: _regularity(sample, each))
        if separator == "," and _is_one_column(sample):
            separator = ";"
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], skipped + 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if len(cells) != 1 or not cells[0].startswith("# "):
                rows.append(Row(line, cells))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{line}: not valid CSV: {error}. Is a quote left open?") from None
    filled = [row for row in rows if row.cells]
    if filled and all(len(row.cells) == 1 for row in filled):
        # With one column, an empty row is how an empty cell is saved.
        filled = [row for row in rows if filled[0].line <= row.line <= filled[-1].line]
    return Sheet(separator, filled)


def _regularity(lines: Sequence[str], separator: str) -> int:
    """How many lines split into the commonest number of cells. The header outvotes decimals."""
    widths = [re.sub('"[^"]*"', "", line).count(separator) for line in lines]
    return max((widths.count(width) for width in widths if width), default=0)


def _is_one_column(lines: Sequence[str]) -> bool:
    """Whether the commas are all within numbers, under a header that has none."""
    with_commas = [line.strip() for line in lines if "," in line]
    is_headed = bool(with_commas) and "," not in lines[0]
    return is_headed and all(number(line, ",") is not None for line in with_commas)


def number(cell: str, decimal: Decimal) -> int | float | None:
    """What a cell holds if `decimal` is the decimal mark, or None if that makes it no number."""
    text = _UNIT.sub(r"\g<sign>", cell.translate(_TYPOGRAPHY), count=1)
    is_percent, text = text.endswith("%"), text.removesuffix("%").rstrip()
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):  # as accounting programs write it
        text = f"-{text[:-1]}"
    sign, digits = (text[0], text[1:]) if text.startswith(("-", "+")) else ("", text)
    if len(digits) > 100 or not _SPELLINGS[decimal].fullmatch(digits):
        return None
    plain = sign + re.sub(f"[^0-9eE{decimal}+-]", "", digits).replace(",", ".")
    if is_percent:
        return float(f"{float(plain) / 100:.15g}")
    if plain.lstrip("+-").isdecimal():
        return int(plain)
    return float(plain) if math.isfinite(float(plain)) else None


def unit(cell: str) -> str:
    """The currency or the degrees that a number is written with, as in `$0.15`, or else ""."""
    found = _UNIT.search(cell.translate(_TYPOGRAPHY))
    return found["before"] or found["after"] if found else ""


def decimal_marks(cells: Iterable[str]) -> dict[Decimal, str]:
    """Each mark that some cell needs in order to be a number, with the first such cell."""
    found: dict[Decimal, str] = {}
    for cell in cells:
        if "." in cell or "," in cell:
            point, comma = number(cell, "."), number(cell, ",")
            if (point is None) != (comma is None):
                found.setdefault("," if point is None else ".", cell)
    return found
