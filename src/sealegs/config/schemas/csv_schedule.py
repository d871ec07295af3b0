"""A schedule from a CSV file of conditions, with a row for each regime."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from sealegs.config.parsing.spelling import folded
from sealegs.config.parsing.spreadsheet import (
    Decimal,
    Row,
    Sheet,
    decimal_marks,
    number,
    read_sheet,
    unit,
)
from sealegs.config.schemas.generators import Duration, check_size
from sealegs.config.settings import Count, Label, PathText, Settings
from sealegs.errors import InputError, SettingError, suggest

_LABEL, _DURATION = "regime_id", "duration_steps"
_FLAGS = {"true": True, "false": False, "yes": True, "no": False}
_TOTALS = ("total", "totals", "grand total", "sum", "average", "mean")
_HEADER_ROWS = 50
_HEADING_UNIT = re.compile(r"(?<=\S)\s*[(\[](?![0-9]+[)\]])[^()\[\]]*[)\]]$|\s+(?:[$€£%]|°[CF]?)$")


def _names_as_mapping(value: Any) -> Any:
    is_names = isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)
    return {name: name for name in value} if is_names else value


class CsvConfig(Settings):
    """Regimes from the rows of a CSV file."""

    path: PathText
    """The file: beside the document that names it, or else in the working directory."""
    steps_per_row: Duration | None = None
    """How long each row lasts. When unset, a column `duration_steps` says."""
    label_column: Label | None = None
    """The column of labels. When unset, `regime_id` if there is one."""
    axes: Annotated[dict[Label, Label], BeforeValidator(_names_as_mapping)] | None = None
    """Each axis and its column, or a list of names that are both. When unset, all other columns."""
    first_row: Count = 1
    """The first row to use. The one below the header is 1, and empty rows do not count."""
    last_row: Count | None = None
    """The last row to use. When unset, the file's last."""
    decimal: Decimal | None = None
    """The decimal mark. When unset, the one that the numbers show."""
    empty_cells: Literal["refuse", "hold", "starting_value"] = "refuse"
    """Whether an empty cell is an error, repeats the value above, or leaves its axis out."""

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, data: Any) -> Any:
        return {"path": data} if isinstance(data, str | Path) else data

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.last_row is not None and self.last_row < self.first_row:
            raise SettingError(("last_row",), f"comes before first_row, which is {self.first_row}")
        return self

    def entries(self, file: Path) -> dict[int, dict[str, Any]]:
        """The regimes, each under its line in the file."""
        table = _Table(file, read_sheet(file), self)
        label_at = (
            table.find(self.label_column, ("label_column",))
            if self.label_column
            else table.optional(_LABEL)
        )
        duration_at = table.optional(_DURATION)
        if (duration_at is None) == (self.steps_per_row is None):
            raise SettingError(
                ("steps_per_row",), f"give either this or a column {_DURATION!r} in {file.name}"
            )
        if self.axes is None:
            own = (x for at, x in enumerate(table.header) if at not in (label_at, duration_at))
            columns = {}
            for heading in filter(None, own):
                at, axis = table.find(heading, ()), _axis_name(heading)
                if axis in columns:
                    raise SettingError((), f"{file.name} has 2 columns called {axis!r}")
                columns[axis] = at
                table.refuse_bare_percentages(at)
        else:
            columns = {axis: table.find(name, ("axes", axis)) for axis, name in self.axes.items()}
        check_size(("last_row",), len(table.rows), len(columns))
        table.choose_decimal([*columns.values(), *([] if duration_at is None else [duration_at])])

        values = {axis: table.values(at) for axis, at in columns.items()}
        durations = None if duration_at is None else table.values(duration_at)
        labels: dict[str, str] = {}
        entries = {}
        for index, row in enumerate(table.rows):
            axes = _nested({axis: x[index] for axis, x in values.items() if x[index] is not None})
            label = labels.setdefault(repr(axes), f"row_{self.first_row + index}")
            entries[row.line] = {
                **axes,
                _LABEL: label if label_at is None else table.label(row, label_at),
                _DURATION: self.steps_per_row if durations is None else durations[index],
            }
        return entries


class _Table:
    """A sheet's header, and the rows that the settings select."""

    def __init__(self, file: Path, sheet: Sheet, settings: CsvConfig) -> None:
        self._file, self._settings, self._separator = file, settings, sheet.separator
        if len(sheet.rows) < 2:
            raise InputError(f"{file}: expected a header, and rows of conditions below it")
        start = _header_position(sheet.rows, settings)
        self.header = sheet.rows[start].cells
        if all(
            number(name, ".") is not None or number(name, ",") is not None for name in self.header
        ):
            line = sheet.rows[start].line
            raise InputError(
                f"{file}:{line}: expected a header that names the columns, got numbers"
            )
        body = [row for row in sheet.rows[start + 1 :] if row.cells != self.header]
        for key, wanted in (("first_row", settings.first_row), ("last_row", settings.last_row)):
            if wanted is not None and wanted > len(body):
                raise SettingError(
                    (key,), f"{file.name} has only {len(body):,} rows, not {wanted:,}"
                )
        self.rows = body[settings.first_row - 1 : settings.last_row]
        self._above = body[: settings.first_row - 1]
        self._positions: dict[str, list[int]] = {}
        for at, name in enumerate(self.header):
            self._positions.setdefault(folded(name), []).append(at)
        exact = set(self._positions)
        for at, name in enumerate(self.header):
            if (without_unit := folded(_axis_name(name))) not in exact:
                self._positions.setdefault(without_unit, []).append(at)
        self._decimal = settings.decimal
        for row in self.rows:
            if len(row.cells) > len(self.header):
                raise InputError(
                    f"{file}:{row.line}: {len(row.cells)} cells under a header of "
                    f"{len(self.header)}. Name every column, and put quotes around a value with "
                    f"{sheet.separator!r} in it"
                )
        last = self.rows[-1]
        if settings.last_row is None and folded(_cell(last, 0)).rstrip(":") in _TOTALS:
            raise InputError(
                f"{file}:{last.line}: {last.cells[0]!r} looks like a row of totals. To leave it "
                f"out, set last_row: {len(body) - 1}. To use it, set last_row: {len(body)}"
            )

    def optional(self, name: str) -> int | None:
        return self.find(name, ()) if folded(name) in self._positions else None

    def find(self, name: str, path: tuple[str, ...]) -> int:
        """The position of a column, whatever the case and spacing of its name, and its unit."""
        found = self._positions.get(folded(name), [])
        if not found:
            hint = suggest(name, filter(None, self.header))
            raise SettingError(path, f"{self._file.name} has no column {name!r}. {hint}")
        if len(found) > 1:
            raise SettingError(path, f"{self._file.name} has {len(found)} columns called {name!r}")
        return found[0]

    def choose_decimal(self, columns: Sequence[int]) -> None:
        """A file has one decimal mark, which any of its numbers can give away."""
        if self._decimal is not None:
            return
        marks = decimal_marks(_cell(row, at) for row in self.rows for at in columns)
        if len(marks) > 1:
            raise InputError(
                f"{self._file}: {marks['.']!r} has a decimal point, and {marks[',']!r} a decimal "
                "comma. Write all numbers one way"
            )
        # Where commas part the cells, a spreadsheet writes points.
        self._decimal = next(iter(marks), "." if self._separator == "," else None)

    def refuse_bare_percentages(self, at: int) -> None:
        """Under `Rate (%)`, a 5 may be meant as 5 or as 0.05."""
        for row in self.rows if "%" in self.header[at] else ():
            if (cell := _cell(row, at)) and not cell.endswith("%"):
                problem = (
                    f"{cell!r} may or may not be a percentage. Write {cell}% for hundredths, or "
                    "name the column under axes to use its numbers as they are"
                )
                raise self._error(row, at, problem)

    def label(self, row: Row, at: int) -> str:
        if not (text := _cell(row, at)):
            raise self._error(row, at, "the label is empty. Fill it in")
        return text

    def values(self, at: int) -> list[Any]:
        """A column as numbers, flags or text. None stands for an axis that is left out."""
        rule, values = self._settings.empty_cells, []
        above = (row for row in reversed(self._above) if _cell(row, at))
        source = next(above, None)
        for row in self.rows:
            if _cell(row, at) or rule != "hold" or source is None:
                source = row
            if not _cell(source, at) and rule != "starting_value":
                advice = (
                    "set empty_cells to hold or starting_value"
                    if rule == "refuse"
                    else "start lower"
                )
                raise self._error(row, at, f"the cell is empty. Fill it in, or {advice}")
            values.append(self._value(source, at) if _cell(source, at) else None)
        is_text = [isinstance(value, str) for value in values if value is not None]
        if any(is_text) and not all(is_text):
            row = next(row for row, x in zip(self.rows, values, strict=True) if isinstance(x, str))
            raise self._error(
                row, at, f"{_cell(row, at)!r} is text among numbers. Write a plain number"
            )
        if not any(is_text):
            self._refuse_mixed_units(at)
        return values

    def _refuse_mixed_units(self, at: int) -> None:
        first = ""
        for row in self.rows:
            own = unit(_cell(row, at))
            if own and own != (first := first or own):
                problem = f"{_cell(row, at)!r} is not in {first}, as the rows above are. Convert it"
                raise self._error(row, at, problem)

    def _value(self, row: Row, at: int) -> Any:
        cell = _cell(row, at)
        value = number(cell, self._decimal or ".")
        if self._decimal is None and value != number(cell, ","):
            problem = f"{cell!r} is {value} or {number(cell, ',')}. Set decimal to '.' or ','"
            raise self._error(row, at, problem)
        return _FLAGS.get(cell.lower(), cell) if value is None else value

    def _error(self, row: Row, at: int, problem: str) -> InputError:
        return InputError(f"{self._file}:{row.line}: column {self.header[at]!r}: {problem}")


def _header_position(rows: Sequence[Row], settings: CsvConfig) -> int:
    """Titles and notes may come first. They lack the named columns, and have fewer cells."""
    top = rows[:_HEADER_ROWS]
    named = [settings.label_column or _LABEL, _DURATION, *(settings.axes or {}).values()]
    matches = [len({*map(folded, named)} & {*_keys(row)}) for row in top]
    if any(matches):
        return matches.index(max(matches))
    usual = Counter(len(row.cells) for row in top).most_common(1)[0][0]
    return next(at for at, row in enumerate(top) if len(row.cells) >= usual)


def _cell(row: Row, at: int) -> str:
    return row.cells[at] if at < len(row.cells) else ""


def _keys(row: Row) -> list[str]:
    return [folded(name) for cell in row.cells for name in (cell, _axis_name(cell))]


def _axis_name(heading: str) -> str:
    """`Holding Cost ($)` as `holding_cost`. A name such as `T_out` or `cfg.t_mean` is kept."""
    name = _HEADING_UNIT.sub("", heading)
    axis, dot, key = name.partition(".")
    return folded(axis) + dot + key if len(axis.split()) > 1 else name


def _nested(axes: Mapping[str, Any]) -> dict[str, Any]:
    """`mix.a` and `mix.b` as the keys of one axis, `mix`. A deeper name stays dotted."""
    nested: dict[str, Any] = {}
    for name, value in axes.items():
        axis, dot, key = name.partition(".")
        is_deeper = "." in key and all(map(str.isidentifier, key.split(".")))
        if dot and key and axis not in axes and not is_deeper:
            nested.setdefault(axis, {})[key] = value
        else:
            nested[name] = value
    return nested
