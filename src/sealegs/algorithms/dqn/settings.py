"""DQN's settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sealegs.algorithms.settings import GradientSettings
from sealegs.buffers.settings import ReplayBufferSettings
from sealegs.config.settings import Count, Natural, NonNegative, Positive, Share
from sealegs.errors import SettingError
from sealegs.policies.activations import Activation
from sealegs.policies.layers import Initializer


class DQNSettings(ReplayBufferSettings, GradientSettings):
    """The `dqn` backend's `params`. Those of `MLP` shape the default network."""

    hidden_sizes: list[Count] = Field(default=[64])
    """The hidden layers of the action values' stream and, if dueling, of the state value's."""
    shared_sizes: list[Count] = Field(default=[64])
    """Layers that come before the streams."""
    activation: Activation = "relu"
    """The hidden layers' activation."""
    initializer: Initializer = "uniform"
    """How weights are drawn: orthogonal, or uniform within 1/sqrt(inputs)."""
    dueling: bool = True
    """Estimate the state's value and each action's advantage separately."""
    double: bool = True
    """Have the trained network choose the next action, and the target network value it."""
    learning_rate: NonNegative = 5e-4
    """The optimiser's step size."""
    adam_epsilon: Positive = 1e-8
    """Added to the denominator of the default Adam's step."""
    gradient_steps: Count | None = None
    """Gradient steps after each window. When unset, one for every 4 steps of the window."""
    minibatch_size: Count = 64
    """Replayed steps in one gradient step."""
    huber_threshold: Positive | None = None
    """An error beyond this costs linearly. Null keeps the squared error throughout."""
    max_grad_norm: Positive | None = 10.0
    """The gradient is scaled down to this norm. Null leaves it alone."""
    target_every_gradient_steps: Count = 100
    """How often the target network moves toward the trained one."""
    target_step_size: Annotated[Share, Field(gt=0)] = 1.0
    """How far it moves: 1 copies, and less gives a Polyak average."""
    warmup_steps: Natural = 256
    """Steps collected before the first gradient step."""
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
    importance_exponent: Share = 0.4
    """Beta: how much of prioritised replay's bias is corrected at first. Zero corrects none."""
    importance_anneal_gradient_steps: Count | None = 100_000
    """Over this many gradient steps beta rises to 1. Null holds it."""
    diagnostics_every_steps: Count | None = None
    """Measure each layer this often. It is off because a short window says little of a layer."""

    @model_validator(mode="after")
    def _values_are_unbounded(self) -> Self:
        if self.squash_outputs:
            raise SettingError(("squash_outputs",), "would keep every action value within -1 and 1")
        return self
