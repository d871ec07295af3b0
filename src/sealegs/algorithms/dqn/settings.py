"""DQN's settings."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from sealegs.algorithms.off_policy.settings import OffPolicySettings
from sealegs.config.settings import Count, Natural, NonNegative, Positive, Share
from sealegs.errors import SettingError


class DQNSettings(OffPolicySettings):
    """The `dqn` backend's `params`. Those of `MLP` shape the default network."""

    steps_per_gradient_step: ClassVar[int] = 4

    hidden_sizes: list[Count] = Field(default=[64])
    """The hidden layers of the action values' stream and, if dueling, of the state value's."""
    shared_sizes: list[Count] = Field(default=[64])
    """Layers that come before the streams."""
    layer_norm: bool = True
    """Apply LayerNorm before each hidden activation."""
    dueling: bool = True
    """Estimate the state's value and each action's advantage separately."""
    double: bool = True
    """Have the trained network choose the next action, and the target network value it."""
    learning_rate: NonNegative = 5e-4
    """The optimiser's step size."""
    gradient_steps: Count | None = None
    """Gradient steps after each window. When unset, one for every 4 steps of the window."""
    huber_threshold: Positive | None = None
    """An error beyond this costs linearly. Null keeps the squared error throughout."""
    max_grad_norm: Positive | None = 10.0
    """The gradient is scaled down to this norm. Null leaves it alone."""
    target_every_gradient_steps: Count = 100
    """How often the target network moves toward the trained one."""
    target_step_size: Annotated[Share, Field(gt=0)] = 1.0
    """How far it moves: 1 copies, and less gives a Polyak average."""
    random_steps: Natural = 0
    """Steps at the start in which every action is random."""
    epsilon_schedule: Literal["linear", "exponential"] = "linear"
    """How the chance of a random action goes from `epsilon_start` to `epsilon_end`."""
    epsilon_start: Share = 1.0
    """That chance when the learner is new."""
    epsilon_end: Share = 0.05
    """That chance for the rest of the run."""
    epsilon_decay_steps: Positive = 10_000
    """The length of the linear fall, or the time constant of the exponential one."""

    @model_validator(mode="after")
    def _values_are_unbounded(self) -> Self:
        if self.squash_outputs:
            raise SettingError(("squash_outputs",), "would keep every action value within -1 and 1")
        return self
