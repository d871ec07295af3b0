"""What goes into a save or a load, and what comes out."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from sealegs.errors import InputError, suggest

CheckpointFormat = Literal["directory", "archive", "torchrl", "torchrl_archive"]
CheckpointStrictness = Literal["error", "warn", "ignore"]
ArchiveCompression = Literal["stored", "deflate"]
StateDictFormat = Literal["consolidated", "directory", "archive", "torch"]
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class CheckpointOptions:
    """Extra arguments for a component's `dump` or `state_dict`, and `load` or `load_state_dict`."""

    save_args: tuple[Any, ...] | None = None
    save_kwargs: Mapping[str, Any] | None = None
    load_args: tuple[Any, ...] | None = None
    load_kwargs: Mapping[str, Any] | None = None

    def merged(self, override: CheckpointOptions | None) -> CheckpointOptions:
        """These options under one call's: its tuples replace ours, and its keywords join ours."""
        if override is None:
            return self
        return CheckpointOptions(
            self.save_args if override.save_args is None else override.save_args,
            {**(self.save_kwargs or {}), **(override.save_kwargs or {})},
            self.load_args if override.load_args is None else override.load_args,
            {**(self.load_kwargs or {}), **(override.load_kwargs or {})},
        )


@dataclass(frozen=True)
class ReadOptions:
    """How stored values become objects again."""

    map_location: Any = None
    tensor_load_kwargs: Mapping[str, Any] = field(default_factory=dict)
    allow_modules: Collection[str] = ()
    stand_ins: bool = False
    """Whether an object whose class is not at hand may come back as a dict of its fields."""

    def allows(self, module: str) -> bool:
        allowed = self.allow_modules
        names = [allowed] if isinstance(allowed, str) else allowed
        return any(module == name or module.startswith(f"{name}.") for name in names)


@dataclass
class CheckpointLoadResult:
    """What a load did with each component."""

    loaded: set[str] = field(default_factory=set)
    missing: set[str] = field(default_factory=set)
    """Requested, but not in the checkpoint."""
    incompatible: dict[str, str] = field(default_factory=dict)
    """In the checkpoint, but not restored, with the reason."""
    unrequested: set[str] = field(default_factory=set)
    """In the checkpoint, and never opened."""
    values: dict[str, Any] = field(default_factory=dict)
    """Plain values, and whatever a custom adapter returned. An immutable value is only here."""
    manifest: dict[str, Any] = field(default_factory=dict)
    comparison: dict[str, Any] = field(default_factory=dict)
    """`versions` sets the saving libraries beside the running ones; `version_skew` sums it up."""
    path: Path | None = None


def check_choice(argument: str, value: object, choices: object) -> None:
    """Refuse a value that the `Literal` type `choices` does not list."""
    if value not in get_args(choices):
        raise InputError(f"{argument} cannot be {value!r}. {suggest(value, get_args(choices))}")


def is_archive(format: CheckpointFormat) -> bool:
    return format.endswith("archive")


def local_path(path: PathLike) -> Path:
    if "://" in os.fspath(path):
        raise InputError(f"A checkpoint needs a local path, and {path} is a URL.")
    return Path(path).expanduser().absolute()
