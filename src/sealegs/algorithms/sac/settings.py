"""SAC's settings."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from sealegs.algorithms.off_policy.settings import OffPolicySettings
from sealegs.config.settings import Count, Natural, NonNegative, Positive, Share
from sealegs.errors import SettingError

Entropy = Annotated[float, Field(le=0.6)]
"""No policy between -1 and 1 exceeds log 2, and the temperature would grow without end."""


class SACSettings(OffPolicySettings):
    """The `sac` backend's `params`. Those of `MLP` shape the default networks."""

    learning_rate: NonNegative = 1e-3
    """The step size of the actor, the critics and the temperature."""
    max_grad_norm: Positive | None = None
    """The gradient is scaled down to this norm. Null leaves it alone."""
    warmup_steps: Natural = 512
    """Steps collected before the first gradient step."""
    critic: str | dict[str, Any] | None = None
    """Your own network for each critic: a `module:factory`, or `{id: ..., kwargs: ...}`."""
    critic_layer_norm: bool = True
    """Apply LayerNorm before each hidden activation of the critics."""
    target_step_size: Annotated[Share, Field(gt=0)] = 0.01
    """How far the target critics move toward the trained ones at each gradient step."""
    actor_every_gradient_steps: Count = 2
    """How often the actor and the temperature take a step."""
    initial_alpha: Positive = 1.0
    """The temperature at first: what a nat of entropy is worth in scaled rewards."""
    target_entropy: Entropy | None = -1.0
    """The temperature adapts to hold the entropy of each action here. Null keeps it fixed."""
    target_entropy_start: Entropy = 0.5
    """The target of a new learner, which is higher so that it explores."""
    target_entropy_decay_steps: Positive = 30_000
    """Over this many steps it goes linearly to `target_entropy`."""
    reward_rms: Positive | None = 10.0
    """Rewards are scaled to this running root mean square, whatever their units. Null does not."""

    @model_validator(mode="after")
    def _has_separate_networks(self) -> Self:
        if self.shared_sizes:
            raise SettingError(("shared_sizes",), "sac shares none: its critics read the action")
        if self.squash_outputs:
            raise SettingError(("squash_outputs",), "sac squashes its samples already")
        if self.critic is not None and self.head_per_regime:
            raise SettingError(("head_per_regime",), "needs the built-in critics. Use told_regime")
        return self
