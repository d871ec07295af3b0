"""Tables for the terminal, Markdown, LaTeX and HTML. In each, a user's labels stay text."""

import html
import re
import textwrap
from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Group, JustifyMethod, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from sealegs.analysis.reporting.tables import Cell, Column, Table
from sealegs.phrases import printable

_ARROWS = {+1: "\N{NO-BREAK SPACE}↑", -1: "\N{NO-BREAK SPACE}↓", 0: ""}
_LATEX_ARROWS = {+1: r" $\uparrow$", -1: r" $\downarrow$", 0: ""}
_LATEX_ESCAPES = str.maketrans(
    {
        **{letter: f"\\{letter}" for letter in "&%$#_{}"},
        # After a row's \\, LaTeX would take these for its arguments.
        **{letter: f"{{{letter}}}" for letter in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "†": r"\dag{}",
    }
)
_COLUMN_GAP = 3


def terminal(tables: Sequence[Table], cautions: Sequence[str], width: int) -> RenderableType:
    """For Rich. A table that is wider than `width` is split, so that no figure is cut or folded."""
    parts: list[RenderableType] = []
    for table in tables:
        parts.append(Text(printable(table.title), style="bold"))
        for columns in _fitting(table.columns, width):
            grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for column in columns:
                side: JustifyMethod = "left" if column.is_label else "right"
                room = min(_width(column), width // 2)
                heading = textwrap.fill(printable(_heading(column)), room, break_on_hyphens=False)
                grid.add_column(Text(heading), justify=side, overflow="fold", width=room)
            for row in Table("", "", columns).rows():
                grid.add_row(*map(_terminal_cell, row))
            parts += [grid, Text()]
        parts += [Text(printable(table.caption), style="dim"), Text()]
    parts += [Text.assemble(("caution: ", "yellow"), printable(text)) for text in cautions]
    return Group(*parts)


def markdown(tables: Sequence[Table], cautions: Sequence[str]) -> str:
    blocks = []
    for table in tables:
        rows = [
            [_markdown_text(_heading(column)) for column in table.columns],
            [":--" if column.is_label else "--:" for column in table.columns],
            *([_markdown_cell(cell) for cell in row] for row in table.rows()),
        ]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        blocks += [f"### {_markdown_text(table.title)}", grid, _markdown_text(table.caption)]
    blocks += [f"**Caution:** {_markdown_text(text)}" for text in cautions]
    return "\n\n".join(blocks) + "\n"


def latex(tables: Sequence[Table], cautions: Sequence[str]) -> str:
    lines = ["% Needs the booktabs and graphicx packages."]
    lines += [f"% Caution: {_latex_text(text)}" for text in cautions]
    for table in tables:
        rows = [
            [_latex_cell(cell, column) for cell, column in zip(row, table.columns, strict=True)]
            for row in table.rows()
        ]
        sides = "".join("l" if column.is_label else "r" for column in table.columns)
        lines += [
            "",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex_text(f'{table.title}. {table.caption}')}}}",
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{sides}}}",
            r"\toprule",
            " & ".join(map(_latex_heading, table.columns)) + r" \\",
            r"\midrule",
            "\n\\addlinespace\n".join(" & ".join(row) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def html_table(table: Table) -> str:
    sides = ['style="text-align:left"' if c.is_label else 'class="number"' for c in table.columns]
    headings = "".join(
        f'<th scope="col" {side}>{html_text(_heading(column))}</th>'
        for column, side in zip(table.columns, sides, strict=True)
    )
    rows = "".join(f"<tr>{''.join(map(_html_cell, row, sides))}</tr>\n" for row in table.rows())
    return (
        f'<h3>{html_text(table.title)}</h3>\n<div class="scroll"><table>\n'
        f"<thead><tr>{headings}</tr></thead>\n<tbody>\n{rows}</tbody></table></div>\n"
        f'<p class="caption">{html_text(table.caption)}</p>\n'
    )


def html_cautions(cautions: Sequence[str]) -> str:
    items = "".join(f"<li>{html_text(text)}</li>\n" for text in cautions)
    return f'<ul class="cautions">\n{items}</ul>\n' if cautions else ""


def html_text(text: str) -> str:
    return html.escape(printable(text))


def _heading(column: Column) -> str:
    return column.title + _ARROWS[column.better] + "†" * column.approximate


def _width(column: Column) -> int:
    """Wide enough for any line of a cell, and for any word of the heading."""
    words = _heading(column).split(" ")
    lines = [line for cell in column.cells for line in (cell.text, *cell.details)]
    return max(cell_len(printable(text)) for text in (*words, *lines, " "))


def _fitting(columns: Sequence[Column], width: int) -> Iterator[list[Column]]:
    labels = [column for column in columns if column.is_label]
    part: list[Column] = []
    for column in columns:
        if column.is_label:
            continue
        needed = sum(_width(each) + _COLUMN_GAP for each in (*labels, *part, column))
        if part and needed - _COLUMN_GAP > width:
            yield labels + part
            part = []
        part.append(column)
    yield labels + part


def _terminal_cell(cell: Cell) -> Text:
    details = ((f"\n{printable(line)}", "dim") for line in cell.details)
    return Text.assemble(printable(cell.text), *details)


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", printable(text))


def _markdown_cell(cell: Cell) -> str:
    remarks = (line if line.startswith("[") else f"({line})" for line in cell.details)
    return " ".join([_markdown_text(cell.text), *remarks])


def _latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(_LATEX_ESCAPES))


def _latex_cell(cell: Cell, column: Column) -> str:
    lines = [_latex_text(line) for line in (cell.text, *cell.details)]
    if not column.is_label:
        lines = [line.replace("-", "$-$") for line in lines]
    return _latex_stack(
        [lines[0], *(rf"{{\scriptsize {line}}}" for line in lines[1:])], column, "t"
    )


def _latex_heading(column: Column) -> str:
    lines = textwrap.wrap(
        printable(column.title), 11, break_long_words=False, break_on_hyphens=False
    )
    lines = list(map(_latex_text, lines)) or [""]
    lines[-1] += _LATEX_ARROWS[column.better] + r"\dag{}" * column.approximate
    return _latex_stack(lines, column, "b")


def _latex_stack(lines: Sequence[str], column: Column, anchor: str) -> str:
    if len(lines) == 1:
        return lines[0]
    side, stack = "l" if column.is_label else "r", r" \\[-2pt] ".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{stack}\end{{tabular}}"


def _html_cell(cell: Cell, side: str) -> str:
    details = "".join(f"<br><small>{html_text(line)}</small>" for line in cell.details)
    return f"<td {side}>{html_text(cell.text)}{details}</td>"
