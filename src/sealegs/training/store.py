"""Where a run is kept, and whether what is already there is the same run."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sealegs.checkpoint import Checkpoint, CheckpointRotation
from sealegs.config.plain_data import differences
from sealegs.config.plugins import loaded_plugins
from sealegs.errors import InputError
from sealegs.phrases import first_lines
from sealegs.records import directory
from sealegs.records.layout import RunPaths
from sealegs.records.reading import read_json
from sealegs.training.compiling import CompiledExperiment, identity
from sealegs.training.state import read_part
from sealegs.training.warm_start import starting_policy

_OR_ELSE = "Give this run another name or place, or use --overwrite to replace that one"


@dataclass(frozen=True)
class SavedRun:
    """An earlier attempt at a run."""

    place: Path
    config: Mapping[str, Any]
    code: Mapping[str, str]
    summary: Mapping[str, Any] = field(default_factory=dict)

    @property
    def total_steps(self) -> int:
        return int(self.config["rollout"]["total_steps"])

    def is_finished(self, config: CompiledExperiment) -> bool:
        summary, total = self.summary, config.rollout.total_steps
        return summary.get("status") == "finished" and summary["total_steps"] == total

    def seeded(self, config: CompiledExperiment) -> CompiledExperiment:
        """`config`, with this run's seed if it has none of its own."""
        has_seed = config.run.seed is not None
        return config if has_seed else config.replace_run(seed=self.config["run"]["seed"])

    def check_same(self, config: CompiledExperiment, *, anneals: bool) -> None:
        """Refuse to go on under any other configuration than a longer one."""
        changes = list(differences(identity(self.config), identity(config.to_dict())))
        was, now = self.total_steps, config.rollout.total_steps
        if now < was or (now > was and anneals):
            why = (
                "a run cannot be shortened" if now < was else "it was annealed over the old length"
            )
            changes.append(f"rollout.total_steps: was {was}, now {now}, and {why}")
        started = [x["policy"] for x in self.summary.get("events", ()) if "policy" in x]
        if not changes and started and starting_policy(config.run) not in (None, started[-1]):
            changes.append(f"run.start_from: {config.run.start_from} now holds another policy")
        if changes:
            lines = "".join(f"\n  {change}" for change in first_lines(changes))
            raise InputError(f"{self.place} holds a run with other settings:{lines}\n{_OR_ELSE}")

    def check_code(
        self, code: Mapping[str, str], config: CompiledExperiment, *, allow: bool
    ) -> list[str]:
        """Refuse to show old numbers for new code. Returns the changed modules, if allowed."""
        changed = [name for name, digest in code.items() if self.code.get(name, digest) != digest]
        if changed and (self.is_finished(config) or not allow):
            offer = (
                "" if self.is_finished(config) else "To go on under it, use --allow-code-change. "
            )
            raise InputError(
                f"{self.place} holds a run whose code has since changed: {', '.join(changed)}. "
                f"{offer}{_OR_ELSE}"
            )
        return changed


def saved_in_checkpoint(path: Path, part: Mapping[str, Any]) -> SavedRun:
    return SavedRun(path, json.loads(part["config"]), part["code"])


def saved_in_directory(paths: RunPaths) -> SavedRun | None:
    summary = directory.read_summary(paths)
    if summary is None:
        return None
    if config := read_json(paths.config):
        return SavedRun(paths.directory, config, summary.get("code", {}), summary)
    if paths.trace.exists():
        raise InputError(f"{paths.config} is missing, so that run cannot be resumed. {_OR_ELSE}")
    return None


class RunStore:
    """A run directory, a single checkpoint file, both or neither."""

    def __init__(
        self,
        paths: RunPaths | None,
        file: Path | None,
        keep_last: int,
        saved_as: directory.SavedAs | None,
    ) -> None:
        self.paths, self._file, self._saved_as = paths, file, saved_as
        self._rotation = (
            CheckpointRotation(paths.checkpoints, keep_last=keep_last) if paths else None
        )

    @property
    def place(self) -> Path | None:
        return self.paths.directory if self.paths else self._file

    def saved_run(self) -> SavedRun | None:
        if self.paths is not None:
            return saved_in_directory(self.paths)
        if self._file is not None and self._file.exists():
            return saved_in_checkpoint(self._file, read_part(self._file, "experiment"))
        return None

    def checkpoints(self) -> Sequence[Path]:
        """Newest first."""
        if self._rotation is not None:
            return self._rotation.checkpoints()[::-1]
        return [self._file] if self._file is not None and self._file.exists() else []

    def discard_after(self, step: int) -> None:
        """Remove checkpoints that the run has gone back behind: they would outrank new ones."""
        if self._rotation is not None:
            for path in self._rotation.checkpoints():
                if int(path.name.partition("-")[2].partition(".")[0]) > step:
                    self._rotation.remove(path)

    def clear(self) -> None:
        """Remove what a run wrote, and nothing else."""
        if self.paths is not None:
            directory.clear(self.paths)

    def write_configuration(self, config: CompiledExperiment) -> None:
        if self.paths is not None:
            directory.write_configuration(
                self.paths, config.to_dict(), list(loaded_plugins()), self._saved_as
            )

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        if self.paths is not None:
            directory.write_summary(self.paths, summary)

    def save(self, checkpoint: Checkpoint, step: int) -> None:
        # Whatever `save_components` says, a scheduled save must be one that can be resumed.
        everything, metadata = checkpoint.components.keys(), {"step": step}
        if self._rotation is not None:
            self._rotation.save(checkpoint, step=step, metadata=metadata, components=everything)
        if self._file is not None:
            checkpoint.save(self._file, metadata=metadata, components=everything)
