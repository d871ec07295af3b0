"""Making a bundle from a run. Its checkpoint holds all that it takes, so no user's code runs."""

import hashlib
import importlib.metadata
import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from sealegs.config.values.credentials import hide_in_kwargs
from sealegs.config.values.plain_data import refuse_live_markers
from sealegs.errors import InputError, SettingError, dotted
from sealegs.export import files
from sealegs.export.loading import load_bundle
from sealegs.extras import require
from sealegs.policies.policy import Policy
from sealegs.records.checkpoints import find_checkpoint, read_part, saved_agent

_log = logging.getLogger(__name__)
_ONNX_PRODUCER = b"\x12\x07sealegs"
"""A model's `producer_name` field, which follows the two bytes of its `ir_version`."""


def export_bundle(
    run: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    onnx: bool = False,
    allow: Collection[str] = (),
    overwrite: bool = False,
) -> Path:
    """Write a run's policy as a bundle, and return its directory.

    Args:
        run: A run's directory or trace, whose newest checkpoint is used, or a checkpoint.
        output: The directory to make.
        onnx: Also write `policy.onnx`.
        allow: The modules that `onnx` may run to rebuild a network of your own.
        overwrite: Replace a bundle that is already there.
    """
    output = Path(output).expanduser()
    _check_place(output, overwrite=overwrite)
    checkpoint = find_checkpoint(Path(run).expanduser())
    part, history = read_part(checkpoint, "policy"), _history(checkpoint)
    return write_bundle(part, history, output, onnx=onnx, allow=allow, overwrite=overwrite)


def write_bundle(
    part: Mapping[str, Any],
    history: Mapping[str, Any],
    output: Path,
    *,
    onnx: bool,
    overwrite: bool,
    allow: Collection[str] = (),
    policy: Policy | None = None,
) -> Path:
    """Write a checkpoint's `policy` component. For ONNX, `policy` saves rebuilding it."""
    output, part = output.expanduser(), dict(part)
    _check_place(output, overwrite=overwrite)
    if onnx:
        for module in ("onnx", "onnxruntime"):
            require(module, extra="onnx")
    arrays = {name: np.array(x, order="C") for name, x in part.pop("arrays").items()}
    weights = safetensors.numpy.save(arrays)
    manifest = {
        "format": files.FORMAT,
        "format_version": files.FORMAT_VERSION,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "onnx_sha256": None,
        **history,
        **_without_live_objects(part),
    }
    manifest = hide_in_kwargs(manifest)  # a run may have stored them before they were hidden
    try:
        output.absolute().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=output.absolute().parent) as scratch:
            draft = Path(scratch) / "bundle"
            draft.mkdir()
            (draft / files.WEIGHTS).write_bytes(weights)
            (draft / files.MANIFEST).write_text(_as_json(manifest), encoding="utf-8")
            if onnx:
                manifest["onnx_sha256"] = _add_onnx(draft, manifest, policy, allow)
                (draft / files.MANIFEST).write_text(_as_json(manifest), encoding="utf-8")
            _check_place(output, overwrite=overwrite)  # again: the ONNX model takes seconds
            _publish(draft, output)
    except OSError as error:
        raise InputError(f"{output}: cannot be written to: {error.strerror}") from None
    return output


def _history(checkpoint: Path) -> dict[str, Any]:
    """How the policy was scored, and where it came from."""
    if agent := saved_agent(checkpoint):
        return {"origin": agent["origin"], "reward": None}
    experiment, step = (
        read_part(checkpoint, "experiment"),
        read_part(checkpoint, "progress")["step"],
    )
    config = json.loads(experiment["config"])
    if step < (total := config["rollout"]["total_steps"]):
        _log.warning("This is the policy at step %s of %s.", f"{step:,}", f"{total:,}")
    # A bundle travels, so it names no path and none of the environment's arguments.
    origin = {
        "run": {
            key: config["run"][key] for key in ("name", "seed", "task", "algorithm_id", "policy_id")
        },
        "step": step,
        "env": config["env"]["id"],
        "wrappers": [wrapper["id"] for wrapper in config["env"]["wrappers"]],
        "algorithm": config["algorithm"]["name"],
        "code": experiment["code"],
        "sealegs": importlib.metadata.version("sealegs"),
    }
    return {"origin": origin, "reward": config["reward"] and config["reward"]["spec"]}


def _without_live_objects(part: Mapping[str, Any]) -> Mapping[str, Any]:
    try:
        refuse_live_markers(part)
    except SettingError as error:
        raise InputError(
            f"{dotted(error.path)} was a live Python object, which a bundle cannot hold. "
            "Have the factory make it from plain values"
        ) from None
    return part


def _as_json(manifest: Mapping[str, Any]) -> str:
    # JSON has no word for an unbounded Box, but every parser reads 1e999 as infinity.
    text = json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"
    return re.sub(r'("(?:[^"\\]|\\.)*")|Infinity', lambda found: found[1] or "1e999", text)


def _add_onnx(
    draft: Path, manifest: Mapping[str, Any], policy: Policy | None, allow: Collection[str]
) -> str:
    """Write `policy.onnx`, and return its digest."""
    from sealegs.export.onnx.model import onnx_model

    try:
        policy = policy or load_bundle(draft, allow=allow).policy
    except InputError as error:
        problem = str(error).removeprefix(f"{draft}: ")
        raise InputError(f"ONNX needs the policy to be rebuilt, and {problem}") from error.__cause__
    params = files.read_params(draft, manifest["weights_sha256"])
    model = onnx_model(policy, params, manifest.get("wrapper_statistics", {}))
    (draft / files.ONNX).write_bytes(model)
    return hashlib.sha256(model).hexdigest()


def _check_place(output: Path, *, overwrite: bool) -> None:
    if not output.exists() or (output.is_dir() and not any(output.iterdir())):
        return
    if not (output / files.WEIGHTS).is_file():
        raise InputError(f"{output} exists and is not a bundle. Name a new directory")
    manifest = files.read_manifest(output)
    if (output / files.ONNX).exists() and not _is_our_onnx(output / files.ONNX, manifest):
        raise InputError(
            f"{output / files.ONNX} is not the file that Sealegs wrote, so it is not replaced. "
            "Move it, or name a new directory"
        )
    if not overwrite:
        raise InputError(f"{output} holds a bundle. To replace it, use --overwrite")


def _is_our_onnx(file: Path, manifest: Mapping[str, Any]) -> bool:
    model = file.read_bytes() if file.is_file() else b""
    if "onnx_sha256" in manifest:
        return bool(hashlib.sha256(model).hexdigest() == manifest["onnx_sha256"])
    return model[2:].startswith(_ONNX_PRODUCER)  # the first bundles recorded no digest


def _publish(draft: Path, output: Path) -> None:
    """Whatever else the user keeps beside a bundle's files stays."""
    if not output.exists():
        draft.rename(output)
        return
    (output / files.ONNX).unlink(missing_ok=True)  # it must never outlive the weights that it has
    for name in (files.WEIGHTS, files.MANIFEST, files.ONNX):
        if (draft / name).exists():
            shutil.move(draft / name, output / name)
