"""The settings of the change detector, wherever it is used."""

from sealegs.config.settings import Positive, Settings


class DetectorSettings(Settings):
    """Page-Hinkley tests on the errors of a model that predicts each step's outcome."""

    threshold: Positive = 12.0
    """The evidence, in standard deviations, that raises an alarm."""
