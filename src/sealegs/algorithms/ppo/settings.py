"""PPO's settings."""

from typing import Self

from pydantic import model_validator

from sealegs.algorithms.settings import RecurrentSettings
from sealegs.config.settings import Count, Natural, NonNegative, Positive, Real, Share
from sealegs.errors import SettingError


class PPOSettings(RecurrentSettings):
    """The `ppo` backend's `params`. Those of `MLP` shape the default network."""

    learning_rate: NonNegative = 6e-4
    """The optimiser's step size."""
    anneal_learning_rate: bool = False
    """Lower the step size linearly to zero over the run, which then cannot be extended."""
    buffer_steps: Count | None = 2048
    """Each update draws its minibatches from this many of the latest steps. With null, or a window
    that is no shorter, it takes passes over its own window."""
    epochs: Count = 8
    """How many gradient steps each step takes part in, on average."""
    minibatch_size: Count = 128
    """The steps in one gradient step. Passes split their window equally, into at most this many."""
    gamma: Share = 0.99
    """The discount."""
    gae_lambda: Share = 0.95
    """The decay of the advantage trace."""
    clip_ratio: Positive = 0.2
    """How far the probability ratio may move from 1 before it stops paying."""
    clip_value: Positive | None = None
    """The same for the critic's output. Null leaves the value loss unclipped."""
    entropy_weight: NonNegative | None = None
    """The weight of the entropy bonus. When unset, 0.01 for discrete actions and 0 for a Box."""
    value_weight: NonNegative = 0.5
    """The weight of the critic's mean squared error."""
    initial_log_std: Real = 0.0
    """For Box actions: the log of the initial deviation, in half-ranges of the space."""
    normalize_values: bool = True
    """Have the critic predict standardised returns, so that the reward's scale does not matter."""
    normalize_advantages: bool = True
    """Standardise the advantages within each minibatch."""
    recompute_advantages: bool = False
    """Estimate advantages again with the updated critic before each epoch."""
    reward_centring: Share = 0.0
    """The step size, per window, of an average reward that is subtracted. Zero turns it off."""
    fisher_seed: Natural = 0
    """Seeds the samples behind the `ewc` method's Fisher diagonal."""
    replay_seed: Natural = 0
    """Seeds what the `replay` method keeps and replays."""

    @model_validator(mode="after")
    def _centring_needs_a_discount(self) -> Self:
        if self.reward_centring and self.gamma == 1:
            raise SettingError(("reward_centring",), "needs gamma below 1")
        return self
