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
        for name in ("told_regime", "head_per_regime"):
            if getattr(self, name):
                raise SettingError((name,), "ppo_lcm infers the regime. Tell it to ppo instead")
        if self.memory:
            raise SettingError(
                ("memory",), "one expert's state means nothing to the next. Give it to ppo instead"
            )
        return self
