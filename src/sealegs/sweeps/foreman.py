"""`Watcher`: the callbacks through which a caller follows a sweep."""

import logging
from collections.abc import Sequence

from sealegs.sweeps.jobs import Outcome
from sealegs.sweeps.plan import Cell

_log = logging.getLogger(__name__)


class Watcher:
    """Follows a sweep. Override what you need."""

    def on_trials(self, trials: range, total: int) -> None:
        """A round of a search begins. Each round has its own `on_start` and `close`."""

    def on_start(self, cells: Sequence[Cell], workers: int) -> None:
        """Every cell has passed its checks."""

    def on_steps(self, cell: Cell, step: int) -> None:
        """A cell has got as far as `step`."""

    def on_end(self, cell: Cell, outcome: Outcome) -> None:
        if outcome.error is not None:
            _log.warning("%s failed: %s", cell.name, outcome.error)

    def close(self) -> None:
        """No cell is running any more."""
