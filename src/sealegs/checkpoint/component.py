"""One registered object, ready for a save or a load."""

from dataclasses import dataclass
from typing import Any

from sealegs.checkpoint.adapters import Args, CheckpointAdapter, Kwargs
from sealegs.checkpoint.options import CheckpointOptions


@dataclass(frozen=True)
class Component:
    name: str
    value: Any
    adapter: CheckpointAdapter
    options: CheckpointOptions

    @property
    def save_arguments(self) -> tuple[Args, Kwargs]:
        return self.options.save_args or (), self.options.save_kwargs or {}

    @property
    def load_arguments(self) -> tuple[Args, Kwargs]:
        return self.options.load_args or (), self.options.load_kwargs or {}
