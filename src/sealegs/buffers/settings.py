"""The settings of the replay buffer."""

import os
from typing import Annotated, Self

from pydantic import Field, model_validator

from sealegs.config.settings import Count, NonNegative, Settings, Share
from sealegs.errors import SettingError


class ReplayBufferSettings(Settings):
    """What the replay buffer holds, and how it is sampled."""

    buffer_steps: Annotated[Count, Field(le=2**30)] = 100_000
    """How many of the latest steps the buffer holds."""
    gamma: Share = 0.99
    """The discount."""
    n_steps: Count = 3
    """How many rewards a target sums before it bootstraps."""
    prioritized: bool = False
    """Replay a step more often the larger its last error was."""
    priority_exponent: NonNegative = 0.6
    """Alpha: a step's chance is proportional to its absolute error to this power."""

    @model_validator(mode="after")
    def _holds_a_whole_return(self) -> Self:
        if self.n_steps > self.buffer_steps:
            raise SettingError(("n_steps",), f"exceeds buffer_steps, which is {self.buffer_steps}")
        return self


def check_memory(steps: int, bytes_per_step: int) -> None:
    """Refuse a `buffer_steps` that this machine cannot hold."""
    if not hasattr(os, "sysconf"):
        return
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    # Restoring a checkpoint holds two buffers for a moment.
    if steps > (most := memory // (2 * bytes_per_step)):
        raise SettingError(
            ("buffer_steps",),
            f"{steps:,} steps of {bytes_per_step:,} bytes would take over half of "
            f"this machine's {memory / 2**30:.0f} GiB. Give at most {most:,}",
        )
