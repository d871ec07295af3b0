"""Checkpoints for NumPy, JAX and PyTorch state that survive a kill at any moment.

This package stands alone, and imports neither JAX nor PyTorch until it meets their objects.
"""

from sealegs.checkpoint.adapters import (
    CheckpointAdapter,
    DumpLoadCheckpointAdapter,
    JSONCheckpointAdapter,
    StateDictCheckpointAdapter,
)
from sealegs.checkpoint.checkpoint import Checkpoint
from sealegs.checkpoint.errors import (
    CheckpointError,
    CheckpointNotFoundError,
    DamagedCheckpointError,
)
from sealegs.checkpoint.options import (
    CheckpointFormat,
    CheckpointLoadResult,
    CheckpointOptions,
    CheckpointStrictness,
    StateDictFormat,
)
from sealegs.checkpoint.random_state import GlobalRNGState
from sealegs.checkpoint.resuming import RunCheckpointer, resume_config
from sealegs.checkpoint.rotation import (
    CheckpointBest,
    CheckpointMetricMode,
    CheckpointRotation,
    resolve_checkpoint_path,
)
from sealegs.checkpoint.signals import StopOnSignal

__all__ = [
    "Checkpoint",
    "CheckpointAdapter",
    "CheckpointBest",
    "CheckpointError",
    "CheckpointFormat",
    "CheckpointLoadResult",
    "CheckpointMetricMode",
    "CheckpointNotFoundError",
    "CheckpointOptions",
    "CheckpointRotation",
    "CheckpointStrictness",
    "DamagedCheckpointError",
    "DumpLoadCheckpointAdapter",
    "GlobalRNGState",
    "JSONCheckpointAdapter",
    "RunCheckpointer",
    "StateDictCheckpointAdapter",
    "StateDictFormat",
    "StopOnSignal",
    "resolve_checkpoint_path",
    "resume_config",
]
