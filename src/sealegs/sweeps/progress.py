"""The progress of a sweep, on a terminal, in a notebook or in a log."""

import importlib
import time
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.progress import TaskID
from rich.text import Text

from sealegs.phrases import printable
from sealegs.sweeps.foreman import Watcher
from sealegs.sweeps.jobs import Outcome
from sealegs.sweeps.plan import Cell
from sealegs.training.bars import is_stale, new_bars

_MAX_CELL_BARS = 12


class ProgressBars(Watcher):
    """A bar for the sweep and for each running cell. In a log, a line per cell."""

    def __init__(self, console: Console | None = None) -> None:
        self._console = console or Console(stderr=True)
        self._has_bars = self._console.is_terminal or self._console.is_jupyter
        self._display: Any = None
        """The notebook's output, which is replaced in place. Rich's own needs ipywidgets."""
        self._reset()

    def on_trials(self, trials: range, total: int) -> None:
        self._say(f"Tuning: trials {trials.start + 1} to {trials.stop} of {total}.")

    def on_start(self, cells: Sequence[Cell], workers: int) -> None:
        self._cells, self._steps_left = len(cells), sum(cell.total_steps for cell in cells)
        self._shown = time.monotonic()
        self._say(f"Running {_count(len(cells), 'cell')} on {_count(workers, 'worker')}.")
        self._whole = self._bars.add_task(self._tally(), total=self._steps_left)
        self._bars.start()
        if self._console.is_jupyter:
            notebook = importlib.import_module("IPython.display")
            self._display = notebook.display(self._bars, display_id=True)

    def on_steps(self, cell: Cell, step: int) -> None:
        if cell not in self._steps:
            self._leave_out(step)
            if step:
                self._say(f"Resuming {printable(cell.name)} at step {step:,}.")
        self._bars.advance(self._whole, step - self._steps.get(cell, step))
        self._steps[cell] = step
        if cell in self._cell_bars:
            self._bars.update(self._cell_bars[cell], completed=step)
        elif step and len(self._cell_bars) < _MAX_CELL_BARS and self._has_bars:
            name = f"  {printable(cell.name)}"
            self._cell_bars[cell] = self._bars.add_task(
                name, total=cell.total_steps, completed=step
            )
        self._show()

    def on_end(self, cell: Cell, outcome: Outcome) -> None:
        if cell in self._cell_bars:
            self._bars.remove_task(self._cell_bars.pop(cell))
        if outcome.status == "stopped":
            return
        self._ended += 1
        rest, name = cell.total_steps - self._steps.pop(cell, 0), printable(cell.name)
        if outcome.result is None:
            self._leave_out(rest)
            self._say(("failed: ", "bold red"), f"{name}: {outcome.error}")
        elif outcome.result.was_finished:
            self._leave_out(rest)
            self._skipped += 1
        else:
            self._bars.advance(self._whole, rest)
            if not self._has_bars:
                self._say(f"Finished {name} ({self._tally()}).")
                self._shown = time.monotonic()
        self._bars.update(self._whole, description=self._tally())
        self._show()

    def close(self) -> None:
        if self._display is not None:
            self._display.update(self._bars)
        elif not self._bars.disable:
            self._bars.stop()
        if self._skipped:
            self._say(f"{_count(self._skipped, 'cell')} had already finished.")
        self._reset()

    def _reset(self) -> None:
        self._bars, self._display = new_bars(self._console), None
        self._cell_bars: dict[Cell, TaskID] = {}
        self._steps: dict[Cell, int] = {}
        self._ended = self._skipped = 0

    def _leave_out(self, steps: int) -> None:
        """Steps that this command does not take would spoil the estimate of the time left."""
        self._steps_left -= steps
        self._bars.update(self._whole, total=self._steps_left)

    def _show(self) -> None:
        if not is_stale(self._console, self._shown):
            return
        self._shown = time.monotonic()
        if self._display is not None:
            self._display.update(self._bars)
        elif self._has_bars:
            self._bars.refresh()
        else:
            self._say(f"{self._tally()}, {self._bars.tasks[0].percentage:.0f}% of the steps.")

    def _say(self, *parts: str | tuple[str, str]) -> None:
        self._console.print(Text.assemble(*parts), soft_wrap=True)

    def _tally(self) -> str:
        return f"{self._ended:,} of {_count(self._cells, 'cell')}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
