"""Where a run's files are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import xxhash

FORMAT_VERSION = 1
TRACE_NAME = "traces.jsonl"
COMPRESSED_SUFFIX = ".gz"
TRACE_NAMES = (TRACE_NAME, TRACE_NAME + COMPRESSED_SUFFIX)
SWEEP_NAME = "sweep.json"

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


@dataclass(frozen=True)
class RunPaths:
    """The files of one run. None of them need exist."""

    directory: Path
    trace: Path

    @classmethod
    def in_directory(cls, directory: Path, *, compress: bool = False) -> Self:
        """The run that `directory` holds, be it a run directory or the folder beside a trace.

        `compress` names the trace of a run that has none yet.
        """
        beside = directory.with_suffix("") if directory.suffix == _SIDECAR_SUFFIX else None
        if beside is not None and beside.is_file():
            return cls(directory, beside)
        plain, compressed = (directory / name for name in TRACE_NAMES)
        wanted, other = (compressed, plain) if compress else (plain, compressed)
        return cls(directory, other if other.is_file() and not wanted.is_file() else wanted)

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
    def lock(self) -> Path:
        return self.directory / ".lock"
