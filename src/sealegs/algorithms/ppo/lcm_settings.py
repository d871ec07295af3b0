"""The settings of `ppo_lcm`: PPO's, and those of contexts."""

from typing import Self

from pydantic import model_validator

from sealegs.algorithms.contexts.settings import ContextSettings
from sealegs.algorithms.ppo.settings import PPOSettings
from sealegs.errors import SettingError


class PPOLCMSettings(ContextSettings, PPOSettings):
    """The `ppo_lcm` backend's `params`."""

    @model_validator(mode="after")
    def _is_no_oracle(self) -> Self:
        if self.told_regime:
            raise SettingError(
                ("told_regime",), "ppo_lcm infers the regime. Tell it to ppo instead"
            )
        return self
