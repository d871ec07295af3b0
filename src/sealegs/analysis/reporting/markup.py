"""Tables for the terminal, Markdown, LaTeX and HTML. In each, a user's labels stay text."""

import html
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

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
_COLUMN_GAP = 2
_PRINTED_WIDTH, _PRINTED_LABEL_WIDTH = 124, 26
"""The characters that fit across a sheet of A4, and those that a label gets before it wraps."""


def terminal(
    tables: Sequence[Table], cautions: Sequence[str], width: int, finding: Sequence[str] = ()
) -> RenderableType:
    """For Rich. A table that is wider than `width` is split, so that no figure is cut or folded."""
    parts: list[RenderableType] = []
    if finding:
        first, *rest = map(printable, finding)
        parts.append(Text(" ").join([Text(first, style="bold"), *map(Text, rest)]))
    parts += [Text.assemble(("caution: ", "yellow"), printable(text)) for text in cautions]
    for table in tables:
        parts += [Text()] * bool(parts) + [Text(printable(table.title), style="bold")]
        for index, columns in enumerate(_fitting(table.columns, width, width // 3)):
            parts += [Text()] * bool(index) + [_terminal_grid(columns, width)]
        parts.append(Text(printable(_caption(table, "*")), style="dim"))
    return Group(*parts)


def first_part(table: Table, width: int) -> Table:
    """A table with as many of its columns as a terminal of this width shows side by side."""
    return replace(table, columns=next(_fitting(table.columns, width, width // 3)))


def _terminal_grid(columns: Sequence[Column], width: int) -> RichTable:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    all_text = all(column.is_label for column in columns)
    for column in columns:
        side: JustifyMethod = "left" if column.is_label else "right"
        room = _width(column, width // 3)
        heading = textwrap.fill(printable(_heading(column)), room, break_on_hyphens=False)
        grid.add_column(
            Text(heading), justify=side, overflow="fold", width=None if all_text else room
        )
    for row in Table("", "", columns).rows():
        grid.add_row(*map(_terminal_cell, row))
    return grid


def markdown(tables: Sequence[Table], cautions: Sequence[str], finding: Sequence[str]) -> str:
    blocks = [f"**Finding:** {_markdown_text(' '.join(finding))}"]
    blocks += [f"**Caution:** {_markdown_text(text)}" for text in cautions]
    for table in tables:
        rows = [
            [_markdown_text(_heading(column)) for column in table.columns],
            [":--" if column.is_label else "--:" for column in table.columns],
            *([_markdown_cell(cell) for cell in row] for row in table.rows()),
        ]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        caption = _markdown_text(_caption(table, "Bold"))
        blocks += [f"### {_markdown_text(table.title)}", grid, caption]
    return "\n\n".join(blocks) + "\n"


def latex(tables: Sequence[Table], cautions: Sequence[str], finding: Sequence[str]) -> str:
    lines = ["% Needs the booktabs and graphicx packages.", f"% {_latex_text(' '.join(finding))}"]
    lines += [f"% Caution: {_latex_text(text)}" for text in cautions]
    for table in tables:
        rows = [
            [_latex_cell(cell, column) for cell, column in zip(row, table.columns, strict=True)]
            for row in table.rows()
        ]
        caption = f"{table.title}. {_caption(table, 'Bold')}"
        sides = "".join("l" if column.is_label else "r" for column in table.columns)
        lines += [
            "",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex_text(caption)}}}",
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
    """For a notebook, or for the report, whose script makes it sortable."""
    parts = list(_fitting(table.columns, _PRINTED_WIDTH, _PRINTED_LABEL_WIDTH))
    grids = [("scroll", table.columns)]
    if len(parts) > 1:
        grids = [("scroll on-screen", table.columns), *(("on-paper", part) for part in parts)]
    terms = "".join(
        f"<div><dt>{html_text(x.title)}</dt> <dd>{html_text(x.definition)}</dd></div>"
        for x in table.columns
        if x.definition
    )
    return (
        f'<div class="table"><h3>{html_text(table.title)}</h3>\n'
        + "".join(
            f'<div class="{kind}"{" hidden" * (kind == "on-paper")}>{_html_grid(columns)}</div>\n'
            for kind, columns in grids
        )
        + f'<p class="caption">{html_text(_caption(table, "Bold"))}</p>\n'
        + (terms and f"<details><summary>What the columns mean</summary><dl>{terms}</dl></details>")
        + "</div>\n"
    )


def _html_grid(columns: Sequence[Column]) -> str:
    sides = ['class="label"' if column.is_label else 'class="number"' for column in columns]
    headings = "".join(
        f'<th scope="col" {side} data-better="{column.better}" '
        f'data-definition="{html_text(column.definition)}">{html_text(_heading(column))}</th>'
        for column, side in zip(columns, sides, strict=True)
    )
    rows = "".join(
        f"<tr>{''.join(map(_html_cell, row, sides))}</tr>\n"
        for row in Table("", "", columns).rows()
    )
    return f"<table>\n<thead><tr>{headings}</tr></thead>\n<tbody>\n{rows}</tbody></table>"


def html_cautions(cautions: Sequence[str]) -> str:
    items = "".join(f"<li>{html_text(text)}</li>\n" for text in cautions)
    return f'<ul class="cautions">\n{items}</ul>\n' if cautions else ""


def html_text(text: str) -> str:
    return html.escape(printable(text))


def _heading(column: Column) -> str:
    return column.title + _ARROWS[column.better] + "†" * column.approximate


def _caption(table: Table, mark: str) -> str:
    has_best = any(cell.is_best for column in table.columns for cell in column.cells)
    return table.caption + f" {mark} marks the best." * has_best


def _width(column: Column, most: int) -> int:
    """Wide enough for any number. Beyond `most`, a label or a word of the heading is folded."""
    words = _heading(column).split(" ")
    lines = [x for cell in column.cells for x in ("*" * cell.is_best + cell.text, *cell.details)]
    heading, cells = (max(cell_len(printable(x)) for x in (*each, " ")) for each in (words, lines))
    return min(max(heading, cells), most) if column.is_label else max(min(heading, most), cells)


def _fitting(columns: Sequence[Column], width: int, most: int) -> Iterator[list[Column]]:
    labels = [column for column in columns if column.is_label]
    part: list[Column] = []
    for column in columns:
        if column.is_label:
            continue
        needed = sum(_width(each, most) + _COLUMN_GAP for each in (*labels, *part, column))
        if part and needed - _COLUMN_GAP > width:
            yield labels + part
            part = []
        part.append(column)
    yield labels + part


def _terminal_cell(cell: Cell) -> Text:
    details = ((f"\n{printable(line)}", "dim") for line in cell.details)
    return Text.assemble(
        (f"*{cell.text}", "bold") if cell.is_best else printable(cell.text), *details
    )


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", printable(text))


def _markdown_cell(cell: Cell) -> str:
    remarks = (x if x.startswith("[") else f"({_markdown_text(x)})" for x in cell.details)
    stars = "**" * cell.is_best
    return " ".join([stars + _markdown_text(cell.text) + stars, *remarks])


def _latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(_LATEX_ESCAPES))


def _latex_cell(cell: Cell, column: Column) -> str:
    lines = [_latex_text(line) for line in (cell.text, *cell.details)]
    if not column.is_label:
        lines = [line.replace("-", "$-$") for line in lines]
    first = rf"\textbf{{{lines[0]}}}" if cell.is_best else lines[0]
    return _latex_stack([first, *(rf"{{\scriptsize {line}}}" for line in lines[1:])], column, "t")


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
    value = "" if cell.value is None else f' data-value="{cell.value}"'
    tag = "strong" if cell.is_best else "span"
    return f"<td {side}{value}><{tag}>{html_text(cell.text)}</{tag}>{details}</td>"
