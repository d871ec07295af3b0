"""The settings of latent contexts."""

from typing import Annotated

from pydantic import Field

from sealegs.config.settings import Count, Positive, Settings, Share
from sealegs.regimes.detector_settings import DetectorSettings


class NoveltySettings(DetectorSettings):
    """The test that adds a context when none fits. Its steps are those of each env."""

    threshold: Positive = 32.0
    """The evidence that adds a context. A known one needs time to be recognised first."""


class ContextSettings(Settings):
    """What contexts add to an algorithm's `params`."""

    contexts: Annotated[Count, Field(ge=2, le=64)] = 8
    """How many contexts it can hold. With no room left, the longest unused gives way."""
    inherited_share: Share = 0.5
    """A new context's weights lie this far from the untrained ones toward its predecessor's."""
    novelty: NoveltySettings = Field(default_factory=NoveltySettings)
    """The test that adds a context when none fits."""
