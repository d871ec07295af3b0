"""A bundle's files, read with the standard library and NumPy alone."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from sealegs.arrays import Array, Tree
from sealegs.errors import InputError

FORMAT = "sealegs.bundle"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
WEIGHTS = "policy.safetensors"
ONNX = "policy.onnx"

_LENGTH_BYTES = 8
_DTYPE_KINDS = {"F": "f", "I": "i", "U": "u"}


def read_manifest(bundle: Path) -> dict[str, Any]:
    file = bundle / MANIFEST
    if not file.is_file():
        if not bundle.exists():
            raise InputError(f"{bundle}: no such bundle")
        raise InputError(
            f"{bundle} is not a bundle, which is a directory that has a {MANIFEST}. "
            "Make one from a run with: sealegs export RUN_DIR --output BUNDLE"
        )
    try:
        manifest = json.loads(_bytes_of(file))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {error}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{bundle} is not a bundle: its {MANIFEST} describes something else")
    version = manifest.get("format_version")
    if type(version) is not int or version > FORMAT_VERSION:
        raise InputError(
            f"{bundle} has format version {version!r}, and this Sealegs reads up to "
            f"{FORMAT_VERSION}. Upgrade it"
        )
    return manifest


def read_params(bundle: Path, sha256: str) -> Tree:
    """The policy's parameters, as the tree that they were in training."""
    data = _bytes_of(bundle / WEIGHTS)
    if hashlib.sha256(data).hexdigest() != sha256:
        raise InputError(f"{WEIGHTS} is damaged, or is another bundle's. Copy or export it again")
    # A length, a JSON header and the arrays' bytes: https://github.com/huggingface/safetensors
    start = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    header, body = json.loads(data[_LENGTH_BYTES:start]), memoryview(data)[start:]
    header.pop("__metadata__", None)
    return nested(
        {
            name: np.frombuffer(body[slice(*entry["data_offsets"])], _dtype(entry["dtype"]))
            .reshape(entry["shape"])
            .copy()
            for name, entry in header.items()
        }
    )


def nested(arrays: dict[str, Array]) -> Tree:
    """Arrays under names such as `layers/0/bias`, as dicts and lists."""
    if "" in arrays:
        return arrays[""]
    groups: dict[str, dict[str, Array]] = {}
    for name, array in arrays.items():
        head, _, rest = name.partition("/")
        groups.setdefault(head, {})[rest] = array
    positions = list(map(str, range(len(groups))))
    if groups and groups.keys() == set(positions):
        return [nested(groups[position]) for position in positions]
    return {head: nested(group) for head, group in groups.items()}


def _dtype(label: str) -> str:
    return "?" if label == "BOOL" else f"<{_DTYPE_KINDS[label[0]]}{int(label[1:]) // 8}"


def _bytes_of(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}") from None
