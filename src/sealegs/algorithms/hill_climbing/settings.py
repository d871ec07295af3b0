"""Hill climbing's settings."""

from typing import Literal

from sealegs.config.settings import Count, Natural, Positive, Settings


class HillClimbingSettings(Settings):
    """The `discrete_hill_climbing` backend's `params`."""

    seed: Natural = 0
    """Seeds the perturbations."""
    noise_scale: Positive = 0.5
    """The deviation of a perturbation after a success. The best weights have unit deviation."""
    max_noise_scale: Positive = 4.0
    """Each failure widens the perturbation by a quarter, up to this."""
    score_over: Literal["auto", "window", "episodes"] = "auto"
    """What a trial lasts. `auto` is whole episodes if `rollout.auto_reset` is on."""
    trial_length: Count = 1
    """Windows, or whole episodes of every environment, in one trial."""
    rescore_every: Count = 2
    """Trials of candidates between two of the best weights, whose score may have gone stale."""
