"""A directory of numbered checkpoints, of which the newest and the best are kept."""

import logging
import math
import operator
import re
import reprlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from sealegs.checkpoint import disk, manifest, ownership
from sealegs.checkpoint.checkpoint import Checkpoint
from sealegs.checkpoint.errors import (
    ArgumentTypeError,
    CheckpointError,
    CheckpointNotFoundError,
    DamagedCheckpointError,
    NotADirectory,
    explained,
)
from sealegs.checkpoint.options import (
    CheckpointLoadResult,
    CheckpointOptions,
    PathLike,
    check_choice,
    local_path,
)
from sealegs.errors import InputError, suggest

CheckpointMetricMode = Literal["min", "max"]
CheckpointBest = tuple[str, CheckpointMetricMode]

_SUFFIXES = {"archive": ".zip", "torchrl_archive": ".torchrl"}
_log = logging.getLogger("sealegs.checkpoint")


class CheckpointRotation:
    """Saves `<prefix>-<step>` in `directory`, and deletes older checkpoints that it wrote.

    Args:
        keep_last: How many of the highest steps to keep.
        keep_best: A metadata key and "min" or "max". The best checkpoint is kept as well.
    """

    def __init__(
        self,
        directory: PathLike,
        *,
        keep_last: int,
        keep_best: CheckpointBest | None = None,
        prefix: str = "checkpoint",
    ) -> None:
        if not isinstance(prefix, str):
            raise ArgumentTypeError(f"prefix must be text, not {prefix!r}.")
        if prefix in (".", "..") or not re.fullmatch(r"[^/\\\0]+", prefix):
            raise InputError(f"prefix must be the start of a file name, not {prefix!r}.")
        if keep_best is not None:
            problem = f"keep_best must be like ('score', 'max'), not {keep_best!r}."
            is_sequence = isinstance(keep_best, Sequence) and not isinstance(keep_best, str)
            if not is_sequence or len(keep_best) != 2:
                raise ArgumentTypeError(problem)
            if not (isinstance(keep_best[0], str) and keep_best[0]):
                raise InputError(problem)
            check_choice("The mode of keep_best", keep_best[1], CheckpointMetricMode)
        self.directory = local_path(directory)
        self.keep_last = whole_number("keep_last", keep_last, least=1)
        self.keep_best = keep_best
        self.prefix = prefix
        self._pattern = re.compile(rf"{re.escape(prefix)}-([0-9]+)(\.zip|\.torchrl)?")

    def save(
        self,
        checkpoint: Checkpoint,
        *,
        step: int,
        metadata: Mapping[str, Any] | None = None,
        components: Collection[str] | None = None,
        component_options: Mapping[str, CheckpointOptions] | None = None,
    ) -> Path:
        """Save `step`, replacing an earlier save of it, then prune. The new one always stays.

        A `keep_best` metric must be a number. NaN or infinity is saved, and is never the best.
        """
        if not isinstance(checkpoint, Checkpoint):
            raise ArgumentTypeError(f"checkpoint must be a Checkpoint, not {checkpoint!r}.")
        step = whole_number("step", step, least=0)
        if self.keep_best:
            _check_metric(self.keep_best[0], metadata or {})
        suffix = _SUFFIXES.get(checkpoint.format, "")
        path = self.directory / f"{self.prefix}-{step:012d}{suffix}"
        with explained("save", path):
            disk.make_directories(self.directory)
            with disk.locked(self.directory.resolve()):
                self._discard_leftovers()
                checkpoint.save(
                    path,
                    components=components,
                    component_options=component_options,
                    metadata=metadata,
                )
                self._prune(just_saved=path)
        return path

    def checkpoints(self) -> tuple[Path, ...]:
        """Every checkpoint, damaged ones included, from the lowest step to the highest."""
        if not self.directory.exists():
            return ()
        if not self.directory.is_dir():
            raise NotADirectory(f"A rotation needs a directory, and {self.directory} is a file.")
        with explained("list", self.directory):
            named = [
                path for path in self.directory.iterdir() if self._pattern.fullmatch(path.name)
            ]
            found = []
            for path in named:
                with suppress(FileNotFoundError):  # another process has just pruned it
                    if ownership.is_ours(path) or Checkpoint.is_checkpoint(path):
                        found.append((self._step(path), path.stat().st_mtime_ns, path))
        return tuple(path for *_, path in sorted(found))

    def latest(self) -> Path | None:
        """The highest step whose manifest can be read."""
        return next(filter(Checkpoint.is_checkpoint, reversed(self.checkpoints())), None)

    def best(self) -> Path | None:
        """The checkpoint with the best `keep_best` metric. A tie goes to the higher step."""
        return self._best_of(_readable(self.checkpoints()))

    def load_latest(self, checkpoint: Checkpoint, **options: Any) -> CheckpointLoadResult:
        """Restore the highest step that is not damaged. `options` are those of `Checkpoint.load`.

        The result's `path` says which it was. Damaged checkpoints are reported and left in place.
        """
        failures = []
        for path in reversed(self.checkpoints()):
            try:
                result = checkpoint.load(path, **options)
            except DamagedCheckpointError as error:
                failures.append(str(error))
                continue
            for failure in failures:
                _log.warning("%s Using %s instead.", failure, path.name)
            return result
        if failures:
            summary = f"No checkpoint in {self.directory} can be loaded."
            raise DamagedCheckpointError(" ".join([summary, *failures]))
        raise CheckpointNotFoundError(f"There is no checkpoint in {self.directory}.")

    def prune(self) -> tuple[Path, ...]:
        """Delete what `keep_last` and `keep_best` do not keep, and return those paths."""
        if not self.directory.exists():
            return ()
        with disk.locked(self.directory.resolve()):
            return self._prune(just_saved=None)

    def remove(self, path: PathLike) -> None:
        """Delete one of this rotation's checkpoints, damaged or not. Anything else is refused."""
        target = local_path(path)
        here = self.directory.resolve()
        if target.parent.resolve() != here or not self._pattern.fullmatch(target.name):
            raise CheckpointError(f"{target} is not a checkpoint of the rotation in {here}.")
        with explained("remove", target), disk.locked(here):
            ownership.remove(target)
            disk.sync(here, directory=True)

    def clear(self) -> None:
        """Delete every checkpoint that Sealegs wrote here, and what killed saves left behind."""
        if not self.directory.exists():
            return
        with explained("remove", self.directory), disk.locked(self.directory.resolve()):
            for path in filter(ownership.is_removable, self.checkpoints()):
                self.remove(path)
            self._discard_leftovers()

    def _prune(self, just_saved: Path | None) -> tuple[Path, ...]:
        paths = self.checkpoints()
        if len(paths) <= 1:
            return ()
        readable = _readable(paths)
        by_step = {self._step(path): path for path in readable}
        if just_saved is not None and just_saved in readable:
            by_step[self._step(just_saved)] = just_saved
        steps = sorted(by_step)[-self.keep_last :]
        best = self._best_of({path: readable[path] for path in by_step.values()})
        kept = {just_saved, best, *(by_step[step] for step in steps)}
        if self.keep_best:  # a metric stored as text cannot be ranked, and may be the best
            key = self.keep_best[0]
            kept |= {path for path in readable if isinstance(readable[path].get(key), str)}
        removed = []
        for path in paths:
            # One that cannot be read takes no good one's place, and stays until it is out of date.
            unread_but_recent = path not in readable and (not steps or self._step(path) > steps[0])
            if path in kept or unread_but_recent or not ownership.is_removable(path):
                continue
            try:
                ownership.remove(path)
                removed.append(path)
            except OSError as error:
                _log.warning("Cannot delete the old checkpoint %s: %s.", path, error.strerror)
        return tuple(removed)

    def _best_of(self, metadata: Mapping[Path, Mapping[str, Any]]) -> Path | None:
        if self.keep_best is None:
            return None
        key, mode = self.keep_best
        ranked = [
            (metric if mode == "max" else -metric, self._step(path), path)
            for path in metadata
            if (metric := manifest.metric_of(metadata[path], key)) is not None
            and math.isfinite(metric)
        ]
        return max(ranked)[-1] if ranked else None

    def _step(self, path: Path) -> int:
        return int(path.name[len(self.prefix) + 1 :].partition(".")[0])

    def _discard_leftovers(self) -> None:
        ownership.discard_leftovers(
            self.directory, lambda name: bool(self._pattern.fullmatch(name))
        )


def resolve_checkpoint_path(path: PathLike, *, prefix: str = "checkpoint") -> Path:
    """`path` if it is a checkpoint, or else the latest one of the rotation in that directory."""
    given = local_path(path)
    if given.is_dir() and (
        latest := CheckpointRotation(given, keep_last=1, prefix=prefix).latest()
    ):
        return latest
    Checkpoint.manifest(given)  # says why, if it is not one
    return given


def _readable(paths: Collection[Path]) -> dict[Path, Mapping[str, Any]]:
    """The metadata of each checkpoint whose manifest can be read."""
    metadata = {}
    for path in paths:
        with suppress(CheckpointError):
            metadata[path] = Checkpoint.manifest(path)["metadata"]
    return metadata


def _check_metric(key: str, metadata: Mapping[str, Any]) -> None:
    if key not in metadata:
        raise KeyError(f"keep_best needs {key!r} in metadata. {suggest(key, metadata)}")
    if manifest.metric_of(manifest.plain_metadata(metadata), key) is None:
        raise TypeError(
            f"keep_best ranks checkpoints by metadata[{key!r}], which must be one number, not "
            f"{reprlib.repr(metadata[key])}. Pass a float, or NaN if there is no score yet."
        )


def whole_number(name: str, value: Any, *, least: int) -> int:
    problem = f"{name} must be a whole number from {least}, not {value!r}."
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise ArgumentTypeError(problem)
    if value < least:
        raise InputError(problem)
    return operator.index(value)
