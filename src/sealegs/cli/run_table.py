"""The table that ends a single run."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.table import Table

from sealegs.cli.terminal import out
from sealegs.phrases import printable

_MAX_ROWS = 40


def print_regimes(name: str, summary: Mapping[str, Any]) -> None:
    """A row for each regime, from a run's summary."""
    regimes = summary["regimes"]
    caveats = ["labels only"] * summary["labels_only"] + [f"told {x}" for x in summary["grants"]]
    if (hidden := len(regimes) - _MAX_ROWS) > 0:
        caveats.append(f"{hidden:,} more regimes in summary.json")
    title = printable(name) + (f" ({'; '.join(caveats)})" if caveats else "")
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, min_width=len(title))
    columns = {"steps": "Steps", "mean_reward": "Mean reward"}
    if any(row["episodes"] for row in regimes.values()):
        columns |= {"episodes": "Episodes", "mean_return": "Mean return"}
    info_keys = next(iter(regimes.values()))["info"] if regimes else ()
    table.add_column("Regime", overflow="fold")
    for heading in (*columns.values(), *info_keys):
        table.add_column(printable(heading), justify="right")
    for label, row in list(regimes.items())[:_MAX_ROWS]:
        shown = f"{label} (= {row['origin']})" if row["origin"] else label
        figures = [*(row[key] for key in columns), *row["info"].values()]
        table.add_row(printable(shown), *map(_figure, figures))
    out.print(table)


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 1000 else f"{value:#.4g}"
