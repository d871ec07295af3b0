"""Documents, registries, merging and freezing. Nothing here imports JAX.

The names below are imported when first used, so that one document does not pay for the others.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sealegs.config.boundary import compile_config as compile_config
    from sealegs.config.component_types import BUFFER_REGISTRY as BUFFER_REGISTRY
    from sealegs.config.component_types import ENV_REGISTRY as ENV_REGISTRY
    from sealegs.config.component_types import POLICY_REGISTRY as POLICY_REGISTRY
    from sealegs.config.component_types import REWARD_MODEL_REGISTRY as REWARD_MODEL_REGISTRY
    from sealegs.config.defaults import Configurable as Configurable
    from sealegs.config.defaults import get_instance_cfg as get_instance_cfg
    from sealegs.config.exp_name import save_config as save_config
    from sealegs.config.experiment import ExperimentConfig as ExperimentConfig
    from sealegs.config.main_config import read_config as read_config
    from sealegs.config.plugins import load_plugins as load_plugins
    from sealegs.config.schedule import ScheduleConfig as ScheduleConfig
    from sealegs.config.settings import Settings as Settings
    from sealegs.config.sweep import SweepConfig as SweepConfig

_HOMES = {
    "BUFFER_REGISTRY": "component_types",
    "Configurable": "defaults",
    "ENV_REGISTRY": "component_types",
    "ExperimentConfig": "experiment",
    "POLICY_REGISTRY": "component_types",
    "REWARD_MODEL_REGISTRY": "component_types",
    "ScheduleConfig": "schedule",
    "Settings": "settings",
    "SweepConfig": "sweep",
    "compile_config": "boundary",
    "get_instance_cfg": "defaults",
    "load_plugins": "plugins",
    "read_config": "main_config",
    "save_config": "exp_name",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
