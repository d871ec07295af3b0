"""The settings of the change detector, wherever it is used."""

from typing import Annotated

from pydantic import Field

from sealegs.config.schemas.schedule import ScheduleConfig
from sealegs.config.settings import Count, NonNegative, Positive, Settings


class DetectorSettings(Settings):
    """Page-Hinkley tests on the errors of a model that predicts each step's outcome."""

    threshold: Positive = 20.0
    """The evidence, in standard deviations, that raises an alarm."""
    tolerance: Annotated[NonNegative, Field(lt=5)] = 1.25
    """How many standard deviations a batch of steps may be off without adding evidence."""
    warmup_steps: Annotated[Count, Field(ge=128)] = 512
    """After the start, and after each alarm, the model learns for this long without alarms."""


class DetectorProviderSettings(DetectorSettings):
    """Labels the run by watching it."""

    file_fields = ("schedule",)

    schedule: ScheduleConfig | None = None
    """A schedule that drives the environment, or its path. It then gives the true labels."""
