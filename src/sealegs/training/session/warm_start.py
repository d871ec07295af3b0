"""`run.start_from`: a new run that begins with another run's policy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xxhash

from sealegs.checkpoint import Checkpoint
from sealegs.config.schemas.experiment import RunConfig
from sealegs.errors import InputError, SealegsError, SettingError
from sealegs.policies.actions import actions_from_dict
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.spaces import check_same_spaces
from sealegs.records.checkpoints import read_part
from sealegs.records.directory import stored_checkpoints
from sealegs.records.layout import RunPaths
from sealegs.records.reading import read_json
from sealegs.rollouts.driver import Driver
from sealegs.trees.named import with_leaves

_PATH = ("run", "start_from")


def warm_start(driver: Driver, run: RunConfig) -> dict[str, str]:
    """Give the learner the policy that `run.start_from` names, and say which one that was."""
    learner = driver.learner
    algorithm, policy = learner.algorithm, learner.algorithm.policy
    try:
        checkpoint = _find_checkpoint(run)
        part = read_part(checkpoint, "policy")
        spaces = (
            ObservationLayout.from_dict(part["observations"]),
            actions_from_dict(part["actions"]),
        )
        check_same_spaces("that policy", spaces, (policy.observations, policy.actions))
        params = with_leaves(learner.params, part["arrays"])
        driver.env.set_statistics(part.get("wrapper_statistics", {}), frozen=False)
    except InputError as error:
        raise SettingError(_PATH, str(error)) from None
    learner.state = algorithm.start_from(learner.state, params)
    return {"checkpoint": str(checkpoint), "policy": _digest(part)}


def starting_policy(run: RunConfig) -> str | None:
    """The digest of the policy that `run.start_from` names now. None if it names none."""
    try:
        return _digest(read_part(_find_checkpoint(run), "policy"))
    except SealegsError:
        return None


def _digest(part: Mapping[str, Any]) -> str:
    return xxhash.xxh3_64_hexdigest(b"".join(x.tobytes() for x in part["arrays"].values()))


def _find_checkpoint(run: RunConfig) -> Path:
    path = Path(str(run.start_from)).expanduser()
    if Checkpoint.is_checkpoint(path):
        return path
    paths = RunPaths.at(path)
    if not paths.config.is_file():
        paths = _matching_run(path, run)
    if (summary := read_json(paths.summary)).get("status") != "finished":
        raise InputError(
            f"the run in {paths.directory} has not finished. Finish it, or name a checkpoint"
        )
    if (final := stored_checkpoints(paths).get(summary["steps"])) is None:
        raise InputError(f"{paths.directory} has no checkpoint from the end of its run")
    return final


def _matching_run(path: Path, run: RunConfig) -> RunPaths:
    """The run with this seed in a sweep's directory, or in `<that directory>/<family>`."""
    folder, family = (path, None) if path.is_dir() else (path.parent, path.name)
    others = {file.parent: read_json(file).get("run", {}) for file in folder.glob("*/config.json")}
    found = [
        directory
        for directory, other in sorted(others.items())
        if other.get("seed") == run.seed and family in (None, other.get("algorithm_id"))
    ]
    for key in ("task", "algorithm_id"):
        found = [x for x in found if others[x].get(key) == getattr(run, key)] or found
    if not found:
        raise InputError(f"{path} is no run or checkpoint, and holds no run with seed {run.seed}")
    if len(found) > 1:
        raise InputError(
            f"several runs have seed {run.seed}: {', '.join(x.name for x in found)}. "
            f"Name the family, as in {folder / others[found[0]]['algorithm_id']}"
        )
    return RunPaths.in_directory(found[0])
