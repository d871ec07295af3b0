"""Documents, registries, merging and freezing. Nothing here imports JAX.

The names below are imported when first used, so that one document does not pay for the others.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sealegs.config.plugins import load_plugins as load_plugins
    from sealegs.config.python.compile import compile_config as compile_config
    from sealegs.config.python.component_types import BUFFER_REGISTRY as BUFFER_REGISTRY
    from sealegs.config.python.component_types import ENV_REGISTRY as ENV_REGISTRY
    from sealegs.config.python.component_types import POLICY_REGISTRY as POLICY_REGISTRY
    from sealegs.config.python.component_types import REWARD_MODEL_REGISTRY as REWARD_MODEL_REGISTRY
    from sealegs.config.python.defaults import Configurable as Configurable
    from sealegs.config.python.defaults import get_instance_cfg as get_instance_cfg
    from sealegs.config.python.exp_name import save_config as save_config
    from sealegs.config.python.main_config import read_config as read_config
    from sealegs.config.schemas.experiment import ExperimentConfig as ExperimentConfig
    from sealegs.config.schemas.schedule import ScheduleConfig as ScheduleConfig
    from sealegs.config.schemas.sweep import SweepConfig as SweepConfig
    from sealegs.config.settings import Settings as Settings

_HOMES = {
    "BUFFER_REGISTRY": "python.component_types",
    "Configurable": "python.defaults",
    "ENV_REGISTRY": "python.component_types",
    "ExperimentConfig": "schemas.experiment",
    "POLICY_REGISTRY": "python.component_types",
    "REWARD_MODEL_REGISTRY": "python.component_types",
    "ScheduleConfig": "schemas.schedule",
    "Settings": "settings",
    "SweepConfig": "schemas.sweep",
    "compile_config": "python.compile",
    "get_instance_cfg": "python.defaults",
    "load_plugins": "plugins",
    "read_config": "python.main_config",
    "save_config": "python.exp_name",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
