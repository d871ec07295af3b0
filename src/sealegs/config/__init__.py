"""Documents, registries, merging and freezing. Nothing here imports JAX."""

from sealegs.config.experiment import ExperimentConfig
from sealegs.config.plugins import load_plugins
from sealegs.config.schedule import ScheduleConfig
from sealegs.config.settings import Settings

__all__ = ["ExperimentConfig", "ScheduleConfig", "Settings", "load_plugins"]
