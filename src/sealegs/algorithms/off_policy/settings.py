"""The settings that every algorithm with a replay buffer has."""

from typing import ClassVar

from sealegs.algorithms.settings import RecurrentSettings
from sealegs.buffers.settings import ReplayBufferSettings
from sealegs.config.settings import Count, Natural, Positive, Share
from sealegs.policies.activations import Activation
from sealegs.policies.layers import Initializer


class OffPolicySettings(ReplayBufferSettings, RecurrentSettings):
    """The `params` of an `OffPolicyAlgorithm`."""

    steps_per_gradient_step: ClassVar[int] = 1
    """What an unset `gradient_steps` means."""

    gradient_steps: Count | None = None
    """Gradient steps after each window. When unset, one for each of its steps."""
    activation: Activation = "relu"
    """The hidden layers' activation."""
    initializer: Initializer = "uniform"
    """How weights are drawn: orthogonal, or uniform within 1/sqrt(inputs)."""
    adam_epsilon: Positive = 1e-8
    """Added to the denominator of the default Adam's step."""
    minibatch_size: Count = 64
    """Replayed steps in one gradient step."""
    warmup_steps: Natural = 256
    """Steps collected before the first gradient step."""
    reward_rms: Positive | None = 1.0
    """Rewards are scaled to this running root mean square, whatever their units. Null does not."""
    importance_exponent: Share = 0.4
    """Beta: how much of prioritised replay's bias is corrected at first. Zero corrects none."""
    importance_anneal_gradient_steps: Count | None = 100_000
    """Over this many gradient steps beta rises to 1. Null holds it."""
    diagnostics_every_steps: Count | None = None
    """Measure each layer this often. It is off because a short window says little of a layer."""
