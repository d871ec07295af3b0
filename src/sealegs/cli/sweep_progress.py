"""The progress of a sweep that the command runs."""

from sealegs.cli.terminal import err
from sealegs.sweeps.progress import ProgressBars


class SweepProgress(ProgressBars):
    """Shares the command's console, so that its notices appear above the bars."""

    def __init__(self) -> None:
        super().__init__(err)
