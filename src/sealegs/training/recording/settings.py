"""The settings of the built-in hooks."""

from typing import Literal

from pydantic import Field

from sealegs.config.settings import Label, Settings


class WandbSettings(Settings):
    """Logs returns, updates and evaluations to Weights & Biases, with the configuration."""

    project: Label | None = None
    """When unset, `WANDB_PROJECT`, or else `sealegs`."""
    entity: Label | None = None
    """The team or user. When unset, W&B's default."""
    group: Label | None = None
    """When unset, the family."""
    tags: list[Label] = Field(default=[])
    """The run's tags."""
    mode: Literal["online", "offline", "disabled"] | None = None
    """When unset, `WANDB_MODE`, or else online."""
    system_metrics: bool = False
    """Let W&B probe and sample the machine, which may ask a cloud's metadata service."""
