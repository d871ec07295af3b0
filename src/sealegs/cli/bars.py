"""What the progress of a run and of a sweep have in common."""

import time

from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

from sealegs.cli.terminal import err

_REDRAW_EVERY_SECONDS = 0.2
_LOG_EVERY_SECONDS = 30


def new_bars(*more: ProgressColumn) -> Progress:
    """Bars that are drawn on a terminal alone, and only when they are refreshed."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        *more,
        console=err,
        auto_refresh=False,
        disable=not err.is_terminal,
    )


def is_stale(shown_at: float) -> bool:
    """Whether it is time to redraw the bars or, in a log, to write another line."""
    seconds = _REDRAW_EVERY_SECONDS if err.is_terminal else _LOG_EVERY_SECONDS
    return time.monotonic() - shown_at >= seconds
