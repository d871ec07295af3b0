"""The built-in hooks that a document can name."""

from sealegs.config.registry import HOOKS

HOOKS.add(
    "wandb",
    "sealegs.training.recording.wandb:WandbHook",
    "sealegs.training.recording.settings:WandbSettings",
)
