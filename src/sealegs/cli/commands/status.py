"""`sealegs status`: how far a sweep is."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Table

from sealegs.cli.terminal import out
from sealegs.phrases import first_lines, printable

if TYPE_CHECKING:
    from sealegs.sweeps.directory import CellStatus

app = typer.Typer()

_STATES = ("finished", "running", "stopped", "failed", "waiting")
_FAULTS = ("damaged", "missing")
"""States that get a column only if a cell is in them."""
_MAX_CELLS_SHOWN = 40


@app.command()
def status(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A sweep's output, or a run's.")],
    pending: Annotated[
        bool, typer.Option("--pending", help="List the unfinished cells' names, one to a line.")
    ] = False,
) -> None:
    """Show which cells of a sweep are finished, running, stopped, failed, waiting or damaged."""
    from sealegs.sweeps.directory import read_status
    from sealegs.sweeps.search_record import read_records

    cells = read_status(directory)
    left = [cell for cell in cells if cell.state != "finished"]
    if pending:
        out.out("".join(f"{printable(cell.name)}\n" for cell in left), end="")
        return
    out.print(_by_family(cells))
    for record in read_records(directory):
        ended = sum(trial.has_ended for trial in record.trials[: record.budget])
        out.out(printable(f"{record.family}: {ended:,} of {record.budget:,} tuning trials ended."))
    begun = [_describe(cell) for cell in left if cell.state != "waiting"]
    for line in first_lines(begun, _MAX_CELLS_SHOWN):
        out.out(printable(line))
    out.print(f"{len(cells) - len(left):,} of {len(cells):,} cells finished.")


def _describe(cell: "CellStatus") -> str:
    if cell.state in ("failed", *_FAULTS):
        return f"{cell.name}: {cell.state}: {cell.error}"
    return f"{cell.name}: {cell.state}, saved at step {cell.steps:,} of {cell.total_steps:,}"


def _by_family(cells: list["CellStatus"]) -> Table:
    counts = Counter[tuple[str, str]]((cell.family, cell.state) for cell in cells)
    table = Table(box=box.SIMPLE_HEAD)
    table.add_column("Family", overflow="fold")
    states = [*_STATES, *(x for x in _FAULTS if any(cell.state == x for cell in cells))]
    for state in states:
        table.add_column(state.capitalize(), justify="right")
    for family in dict.fromkeys(cell.family for cell in cells):
        table.add_row(printable(family), *(str(counts[family, state] or "-") for state in states))
    return table
