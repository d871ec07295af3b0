"""What the progress of a run and of a sweep have in common."""

import time

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

_REDRAW_EVERY_SECONDS = 0.2
_LOG_EVERY_SECONDS = 30


def new_bars(console: Console, *more: ProgressColumn) -> Progress:
    """Bars that draw themselves on a terminal alone, and only when they are refreshed."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        *more,
        console=console,
        auto_refresh=False,
        disable=not console.is_terminal or console.is_jupyter,
    )


def is_stale(console: Console, shown_at: float) -> bool:
    """Whether it is time to redraw the bars or, in a log, to write another line."""
    is_live = console.is_terminal or console.is_jupyter
    return time.monotonic() - shown_at >= (_REDRAW_EVERY_SECONDS if is_live else _LOG_EVERY_SECONDS)
