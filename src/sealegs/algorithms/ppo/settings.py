"""PPO's settings."""

from typing import Any, Self

from pydantic import model_validator

from sealegs.algorithms.methods.settings import Composable
from sealegs.config.settings import Count, Decay, Natural, NonNegative, Positive, Real, Share
from sealegs.errors import SettingError
from sealegs.policies.settings import MLP


class PPOSettings(Composable, MLP):
    """The `ppo` backend's `params`. Those of `MLP` shape the default network."""

    seed: Natural = 0
    """Seeds the initial weights, the sampled actions and the order of minibatches."""
    learning_rate: NonNegative = 3e-4
    """Adam's step size."""
    anneal_learning_rate: bool = False
    """Lower the step size linearly to zero over the run, which then cannot be extended."""
    epochs: Count = 4
    """Passes over each window."""
    minibatch_size: Count = 64
    """The most steps in one gradient step. A window is split into equal minibatches."""
    gamma: Share = 0.99
    """The discount."""
    gae_lambda: Share = 0.95
    """The decay of the advantage trace."""
    clip_ratio: Positive = 0.2
    """How far the probability ratio may move from 1 before it stops paying."""
    clip_value: Positive | None = None
    """The same for the critic's output. Null leaves the value loss unclipped."""
    entropy_weight: NonNegative = 0.01
    """The weight of the entropy bonus."""
    value_weight: NonNegative = 0.5
    """The weight of the critic's mean squared error."""
    max_grad_norm: Positive | None = 0.5
    """The gradient is scaled down to this norm. Null leaves it alone."""
    adam_betas: tuple[Decay, Decay] = (0.9, 0.999)
    """The decay of Adam's two moments."""
    adam_epsilon: Positive = 1e-5
    """Added to the denominator of Adam's step."""
    initial_log_std: Real = 0.0
    """For Box actions: the log of the initial deviation, in half-ranges of the space."""
    normalize_observations: bool = True
    """Standardise the numeric parts of an observation by their running mean and deviation."""
    normalize_values: bool = True
    """Have the critic predict standardised returns, so that the reward's scale does not matter."""
    normalize_advantages: bool = True
    """Standardise the advantages within each minibatch."""
    normalizer_horizon_steps: Count = 1_000_000
    """Roughly how many steps the running statistics remember."""
    recompute_advantages: bool = False
    """Estimate advantages again with the updated critic before each epoch."""
    reward_centring: Share = 0.0
    """The step size, per window, of an average reward that is subtracted. Zero turns it off."""
    told_regime: bool = False
    """Show the actor and the critic the true regime, one-hot. This makes a reference arm."""
    fisher_seed: Natural = 0
    """Seeds the samples behind the `ewc` method's Fisher diagonal."""
    replay_seed: Natural = 0
    """Seeds what the `replay` method keeps and replays."""

    @property
    def presets(self) -> list[dict[str, Any]]:
        """Methods that come with the backend, and act before those in `methods`."""
        return []

    @model_validator(mode="after")
    def _centring_needs_a_discount(self) -> Self:
        if self.reward_centring and self.gamma == 1:
            raise SettingError(("reward_centring",), "needs gamma below 1")
        return self
