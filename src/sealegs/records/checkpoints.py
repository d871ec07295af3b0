"""Finding a run's checkpoint, and reading one of its components."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sealegs.checkpoint import Checkpoint
from sealegs.errors import InputError
from sealegs.records.directory import stored_checkpoints
from sealegs.records.layout import SWEEP_NAME, RunPaths

DISPLACED = "trainer_{}"
"""Where a trainer's component goes when the caller has registered another under its name."""


def find_checkpoint(path: Path) -> Path:
    """`path` if it is a checkpoint, and otherwise the newest one of the run that it names."""
    if Checkpoint.is_checkpoint(path) and not (path / "policy.safetensors").exists():
        return path
    if not path.exists():
        raise InputError(f"{path}: no such run")
    paths = RunPaths.at(path)
    if paths.checkpoints.is_dir() and (stored := stored_checkpoints(paths)):
        return stored[max(stored)]
    if inside := sorted(path.glob("*/checkpoints")):
        kind = "a sweep" if (path / SWEEP_NAME).exists() else "no run itself"
        raise InputError(f"{path} is {kind}. Name one run in it, such as {inside[0].parent}")
    raise InputError(f"{path} holds no checkpoint. Name a run's directory, or a checkpoint")


def read_part(path: Path, name: str) -> Mapping[str, Any]:
    """One component of a trainer's or an agent's checkpoint, without opening the others."""
    for key in (DISPLACED.format(name), name):
        if (part := Checkpoint.read_component(path, key, default=None)) is not None:
            return dict(part)
    raise InputError(f"{path} is not a trainer's checkpoint: it has no {name}")


def saved_agent(path: Path) -> Mapping[str, Any] | None:
    """The component that only `Agent.save` writes, or None for a trainer's checkpoint."""
    components = Checkpoint.manifest(path)["components"]
    is_agent = "agent" in components and "experiment" not in components
    return read_part(path, "agent") if is_agent else None
