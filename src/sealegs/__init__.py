"""Sealegs trains reinforcement-learning agents in worlds that keep changing.

The names below are imported when first used, so that nothing pays for JAX that does not train.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sealegs.agents.agent import Agent as Agent
    from sealegs.agents.loading import load_agent as load_agent
    from sealegs.analysis import aggregate as aggregate
    from sealegs.config import ExperimentConfig as ExperimentConfig
    from sealegs.config.schemas.sweep import SweepConfig as SweepConfig
    from sealegs.export.loading import load_bundle as load_bundle
    from sealegs.export.writing import export_bundle as export_bundle
    from sealegs.sweeps.running import run as run
    from sealegs.training.checking.checks import check as check
    from sealegs.training.hooks import Hook as Hook
    from sealegs.training.trainer import PPOTrainer as PPOTrainer
    from sealegs.training.trainer import Trainer as Trainer

_HOMES = {
    "Agent": "agents.agent",
    "ExperimentConfig": "config",
    "Hook": "training.hooks",
    "PPOTrainer": "training.trainer",
    "SweepConfig": "config.schemas.sweep",
    "Trainer": "training.trainer",
    "aggregate": "analysis",
    "check": "training.checking.checks",
    "export_bundle": "export.writing",
    "load_agent": "agents.loading",
    "load_bundle": "export.loading",
    "run": "sweeps.running",
}

__all__ = list(_HOMES)

# An exported policy runs where only NumPy is installed.
if importlib.util.find_spec("gymnasium"):
    importlib.import_module("sealegs.envs.catalog")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"sealegs.{_HOMES[name]}"), name)
    if not name.startswith("_") and importlib.util.find_spec(f"sealegs.{name}"):
        return importlib.import_module(f"sealegs.{name}")
    raise AttributeError(f"module 'sealegs' has no attribute {name!r}")
