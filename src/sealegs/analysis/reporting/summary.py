"""What a terminal shows first: the finding, the cautions and one narrow table."""

from dataclasses import replace

from rich.console import Group, RenderableType
from rich.text import Text

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.reporting import markup
from sealegs.analysis.reporting.finding import finding
from sealegs.analysis.reporting.labels import short_labels
from sealegs.analysis.reporting.setup_tables import search_tables
from sealegs.analysis.reporting.tables import Cell, Table, summary_table
from sealegs.analysis.scoring.worlds import grouped
from sealegs.phrases import printable

WIDTH = 80


def summary(study: Comparison, width: int, way_to_more: str) -> RenderableType:
    """For Rich. The table has a line for each family, and as many metrics as fit `width`."""
    table = markup.first_part(_brief(summary_table(study), width), width)
    if any(cell.text.startswith("≥") for column in table.columns[1:] for cell in column.cells):
        table = replace(table, caption=f"{table.caption} ≥: after some shifts it never came.")
    parts = [markup.terminal([table], study.cautions, width, finding(study))]
    for search in search_tables(study):
        parts += [Text(), Text(printable(search.caption))]
        for family, rows in grouped(search.rows(), lambda row: row[0].text).items():
            chosen = (
                f"{row[1].text.removeprefix('algorithm.params.')} {row[2].text}" for row in rows
            )
            parts.append(Text(printable(f"  {family}: {', '.join(chosen)}")))
    return Group(*parts, Text(f"For every table, use {way_to_more}.", style="dim"))


def _brief(table: Table, width: int) -> Table:
    """Only the first metric keeps its interval."""
    names, *others = table.columns
    short = short_labels([cell.text for cell in names.cells], width // 3)
    columns = [replace(names, cells=[replace(x, text=short[x.text]) for x in names.cells])]
    for column in others:
        if column.is_label or column.key == "runs":
            columns.append(column)
        elif column.key == "lifetime_reward":
            room = max(len("".join(cell.details)) for cell in column.cells)
            texts = (f"{x.text} {''.join(x.details):>{room}}".rstrip() for x in column.cells)
            cells = [
                replace(x, text=text, details=())
                for x, text in zip(column.cells, texts, strict=True)
            ]
            columns.append(replace(column, cells=cells))
        else:
            columns.append(replace(column, cells=list(map(_on_one_line, column.cells))))
    return replace(table, columns=columns)


def _on_one_line(cell: Cell) -> Cell:
    is_bound = any(line.endswith("never") for line in cell.details)
    return replace(cell, text="≥" * is_bound + cell.text, details=())
