"""Algorithms, which documents call backends, and the continual methods that compose on them.

Importing this package does not import JAX, so a document can be checked without it.
"""

import importlib
from typing import TYPE_CHECKING, Any

from sealegs.algorithms.base import Algorithm, TrainState
from sealegs.algorithms.off_policy.settings import OffPolicySettings
from sealegs.algorithms.settings import GradientSettings
from sealegs.algorithms.task import Block, Task
from sealegs.buffers.rollout import Rollout
from sealegs.config.registry import BACKENDS

if TYPE_CHECKING:
    from sealegs.algorithms.advantages import generalized_advantages
    from sealegs.algorithms.gradient import GradientAlgorithm
    from sealegs.algorithms.off_policy.algorithm import OffPolicyAlgorithm

register_backend = BACKENDS.register

_WITH_JAX = {
    "GradientAlgorithm": "gradient",
    "OffPolicyAlgorithm": "off_policy.algorithm",
    "generalized_advantages": "advantages",
}

__all__ = [
    "Algorithm",
    "Block",
    "GradientAlgorithm",
    "GradientSettings",
    "OffPolicyAlgorithm",
    "OffPolicySettings",
    "Rollout",
    "Task",
    "TrainState",
    "generalized_advantages",
    "register_backend",
]


def __getattr__(name: str) -> Any:
    if name in _WITH_JAX:
        return getattr(importlib.import_module(f"{__name__}.{_WITH_JAX[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
