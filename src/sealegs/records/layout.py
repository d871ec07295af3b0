"""Where a run's files are."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import xxhash

FORMAT_VERSION = 1
TRACE_NAME = "traces.jsonl"
COMPRESSED_SUFFIX = ".gz"
TRACE_NAMES = (TRACE_NAME, TRACE_NAME + COMPRESSED_SUFFIX)
SWEEP_NAME = "sweep.json"
SEARCH_NAME = "search.json"
SEARCH_FOLDER = "search"

_SIDECAR_SUFFIX = ".run"
_UNSAFE = frozenset('%/\\:*?"<>|\x7f') | frozenset(map(chr, range(32)))
_MAX_NAME_BYTES = 200


def folder_name(run_name: str) -> str:
    """A single path component for any run name. Different names give different components."""
    # A dot or space at either end would mean a parent, a hidden file, or nothing on Windows.
    ends = (0, len(run_name) - 1)
    name = "".join(
        f"%{ord(letter):02X}" if letter in _UNSAFE or (at in ends and letter in ". ") else letter
        for at, letter in enumerate(run_name)
    )
    if len(encoded := name.encode()) <= _MAX_NAME_BYTES:
        return name
    head = encoded[:_MAX_NAME_BYTES].decode(errors="ignore")
    return f"{head}-{xxhash.xxh3_64_hexdigest(encoded)}"


def default_directory(name: str, identity: Any) -> Path:
    """Where the command puts a run or a sweep that names no place. `identity` is JSON data."""
    digest = xxhash.xxh3_64_hexdigest(json.dumps(identity, sort_keys=True).encode())
    return Path("runs", f"{folder_name(name)}-{digest[:8]}")


@dataclass(frozen=True)
class RunPaths:
    """The files of one run. None of them need exist."""

    directory: Path
    trace: Path

    @classmethod
    def in_directory(cls, directory: Path, *, compress: bool | None = None) -> Self:
        """The run that `directory` holds, be it a run directory or the folder beside a trace.

        A writer gives `compress`, which names its trace whatever an earlier run left there.
        """
        plain, compressed = (directory / name for name in TRACE_NAMES)
        if compress is not None:
            return cls(directory, compressed if compress else plain)
        beside = directory.with_suffix("") if directory.suffix == _SIDECAR_SUFFIX else None
        found = (x for x in (beside, plain, compressed) if x is not None and x.is_file())
        return cls(directory, next(found, plain))

    @classmethod
    def beside_trace(cls, trace: Path) -> Self:
        """The run that was given `run.trace_path`."""
        return cls(trace.with_name(trace.name + _SIDECAR_SUFFIX), trace)

    @classmethod
    def of_trace(cls, trace: Path) -> Self:
        """The run that an existing trace belongs to."""
        beside = cls.beside_trace(trace)
        if trace.name in TRACE_NAMES and not beside.directory.is_dir():
            return cls(trace.parent, trace)
        return beside

    @classmethod
    def at(cls, path: Path) -> Self:
        """The run that a user names, by its trace or by its directory."""
        return cls.of_trace(path) if path.is_file() else cls.in_directory(path)

    @property
    def updates(self) -> Path:
        return self.directory / "updates.jsonl"

    @property
    def evaluations(self) -> Path:
        return self.directory / "evaluations.jsonl"

    @property
    def config(self) -> Path:
        return self.directory / "config.json"

    @property
    def total_config(self) -> Path:
        return self.directory / "total_config.py"

    @property
    def formatted_config(self) -> Path:
        return self.directory / "formatted_total_config.py"

    @property
    def summary(self) -> Path:
        return self.directory / "summary.json"

    @property
    def checkpoints(self) -> Path:
        return self.directory / "checkpoints"

    @property
    def best_checkpoint(self) -> Path:
        """Where a `main_config`'s run keeps the policy that scored best."""
        return self.directory / "ckpt" / "ckpt_best"

    @property
    def tensorboard(self) -> Path:
        return self.directory / "tensorboard" / "events.out.tfevents.sealegs"

    @property
    def lock(self) -> Path:
        return self.directory / ".lock"
