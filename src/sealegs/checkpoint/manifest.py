"""manifest.json: what a checkpoint holds, and the fingerprint of every file."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from sealegs.checkpoint.containers import Container, is_inside
from sealegs.checkpoint.errors import CheckpointError, UnsupportedTypeError, damaged
from sealegs.checkpoint.options import CheckpointFormat, is_archive
from sealegs.checkpoint.streams import Fingerprint

FILE_NAME = "manifest.json"
FORMAT = "sealegs.checkpoint"
TORCHRL_FORMAT = "torchrl.checkpoint"
FORMAT_VERSION = 1
"""Of both formats."""
MAX_MANIFEST_BYTES = 64 << 20

Manifest = dict[str, Any]
MIGRATIONS: dict[int, Callable[[Manifest], Manifest]] = {}

_LIBRARIES = ("numpy", "jax", "optax", "torch")


@dataclass(frozen=True)
class Record:
    """One component's entry."""

    adapter: str
    adapter_version: int
    path: str
    files: Mapping[str, Fingerprint | None]
    empty_directories: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        files = {name: file and file._asdict() for name, file in self.files.items()}
        return vars(self) | {"files": files}


def render(
    format: CheckpointFormat,
    checkpoint_id: str,
    metadata: Mapping[str, Any],
    records: Mapping[str, Record],
) -> bytes:
    manifest: Manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "container": "archive" if is_archive(format) else "directory",
        "checkpoint_id": checkpoint_id,
        "created_at": datetime.now(UTC).isoformat(),
        "versions": running_versions(),
        "metadata": metadata,
        "components": {name: record.to_json() for name, record in records.items()},
    }
    if format.startswith("torchrl"):  # which lists files by name, and passes over other keys
        manifest["format"] = TORCHRL_FORMAT
        manifest["versions"] |= running_versions(("torchrl", "tensordict"))
        for entry in manifest["components"].values():
            entry["files"], entry["fingerprints"] = sorted(entry["files"]), entry["files"]
    text = json.dumps(manifest | {"checksum": checksum(manifest)}, indent=2) + "\n"
    if len(text) > MAX_MANIFEST_BYTES:
        raise CheckpointError(
            f"The manifest would exceed {MAX_MANIFEST_BYTES >> 20} MiB. "
            "Register large metadata as a component instead."
        )
    return text.encode()


def checksum(manifest: Manifest) -> str:
    """A hash of the content, so that reformatting or changed line endings do no harm."""
    content = {key: value for key, value in manifest.items() if key != "checksum"}
    return xxhash.xxh3_128_hexdigest(json.dumps(content, sort_keys=True).encode())


def read_json(container: Container) -> Manifest:
    """The manifest as it stands, with nothing checked yet."""
    source = container.source("", {FILE_NAME: None})
    manifest = source.read_json(FILE_NAME, max_bytes=MAX_MANIFEST_BYTES)
    if not isinstance(manifest, dict):
        raise damaged(container.path, f"{FILE_NAME} is not a JSON object")
    return manifest


def current(manifest: Manifest, path: Path) -> Manifest:
    """Our own manifest, checked against its checksum or migrated to the present version."""
    version = manifest.get("format_version")
    if type(version) is not int:
        raise damaged(path, f"{FILE_NAME} has the invalid format version {version!r}")
    intact = manifest.get("checksum") == checksum(manifest | {"format_version": FORMAT_VERSION})
    if version == FORMAT_VERSION and not intact:
        raise damaged(path, f"{FILE_NAME} does not match its checksum")
    while version != FORMAT_VERSION:
        if version > FORMAT_VERSION or version not in MIGRATIONS:
            problem = f"format version {version}, " + (
                f"newer than the supported version {FORMAT_VERSION}"
                if version > FORMAT_VERSION
                else f"and no migration to version {version + 1} is registered"
            )
            if intact:
                raise damaged(path, f"{FILE_NAME} was altered to say {problem}")
            remedy = "Upgrade Sealegs" if version > FORMAT_VERSION else "See register_migration"
            raise CheckpointError(f"The checkpoint {path} has {problem}. {remedy}.")
        manifest = MIGRATIONS[version](manifest)
        version += 1
        if not isinstance(manifest, dict) or manifest.get("format_version") != version:
            raise CheckpointError(
                f"The migration from version {version - 1} must return a manifest whose "
                f"format_version is {version}."
            )
    return manifest


def records_of(manifest: Manifest, path: Path) -> dict[str, Record]:
    try:
        records = {name: _record(**entry) for name, entry in manifest["components"].items()}
        if not isinstance(manifest["metadata"], dict):
            raise TypeError("metadata must be an object")
    except (KeyError, TypeError, AttributeError) as error:
        raise damaged(path, f"{FILE_NAME} is malformed ({error})") from error
    for name, record in records.items():
        for member in (record.path, *record.files, *record.empty_directories):
            if not is_inside(member):
                raise damaged(path, f"the path {member!r} of {name!r} points outside it")
    return records


def _record(
    adapter: str,
    adapter_version: int,
    path: str,
    files: Any,
    empty_directories: Any = (),
    fingerprints: Any = None,
    **_: Any,
) -> Record:
    if not isinstance(adapter, str) or type(adapter_version) is not int:
        raise TypeError("a component needs an adapter and an integer adapter_version")
    if isinstance(files := fingerprints or files, list):  # TorchRL lists names only
        path = path.replace("\\", "/")  # and may have been run on Windows
        fingerprints = dict.fromkeys(name.replace("\\", "/") for name in files)
    else:
        fingerprints = {name: Fingerprint(**file) for name, file in files.items()}
        if not all(type(file["bytes"]) is int for file in files.values()):
            raise TypeError("a file's size must be an integer")
    return Record(adapter, adapter_version, path, fingerprints, tuple(empty_directories))


def plain_metadata(value: Any) -> Any:
    """`value` as JSON's own types, so that a manifest can be read with no library at all."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain_metadata(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_metadata(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return plain_metadata(value.tolist())
    if isinstance(value, str | int | float):
        return json.loads(json.dumps(value))
    raise UnsupportedTypeError(
        f"Checkpoint metadata must be JSON data, and it holds a {type(value).__name__}. "
        "Register that value as a component instead."
    )


def metric_of(metadata: Mapping[str, Any], key: str) -> float | None:
    """The number under `key`, which may be NaN or infinite, or None if there is no number."""
    value = metadata.get(key)
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return None if isinstance(value, bool) or not isinstance(value, int | float) else value


def running_versions(libraries: Iterable[str] = _LIBRARIES) -> dict[str, str]:
    imported = {name: sys.modules[name] for name in libraries if sys.modules.get(name)}
    return _own_version() | {name: str(module.__version__) for name, module in imported.items()}


@cache
def _own_version() -> dict[str, str]:
    import importlib.metadata  # slow to import, and only a save or a load needs it

    try:
        return {"sealegs": importlib.metadata.version("sealegs")}
    except importlib.metadata.PackageNotFoundError:
        return {}


def compare_versions(manifest: Manifest) -> dict[str, Any]:
    saved = manifest.get("versions")
    versions = {
        name: {"checkpoint": saved[name], "runtime": running, "matches": saved[name] == running}
        for name, running in running_versions().items()
        if isinstance(saved, dict) and name in saved
    }
    skew = not all(version["matches"] for version in versions.values())
    return {"versions": versions, "version_skew": skew}
