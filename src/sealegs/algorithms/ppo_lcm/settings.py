"""The settings of `ppo_lcm`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from sealegs.algorithms.ppo.settings import PPOSettings
from sealegs.config.settings import Count, Positive, Share
from sealegs.errors import SettingError
from sealegs.regimes.detector_settings import DetectorSettings


class NoveltySettings(DetectorSettings):
    """The test that founds a context when none fits. Its steps are those of each copy."""

    threshold: Positive = 32.0
    """The evidence that founds a context. A known one needs time to be recognised first."""


class PPOLCMSettings(PPOSettings):
    """The `ppo_lcm` backend's `params`."""

    contexts: Annotated[Count, Field(ge=2, le=64)] = 8
    """How many contexts it can hold. With no room left, the longest unused gives way."""
    inherited_share: Share = 0.5
    """A new context's weights lie this far from the untrained ones toward its predecessor's."""
    novelty: NoveltySettings = Field(default_factory=NoveltySettings)
    """The test that founds a context when none fits."""

    @model_validator(mode="after")
    def _is_told_nothing(self) -> Self:
        if self.told_regime:
            raise SettingError(
                ("told_regime",), "ppo_lcm infers the regime. Tell it to ppo instead"
            )
        return self
