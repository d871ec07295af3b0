"""Where a run is kept, and whether what is already there is the same run."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sealegs.checkpoint import Checkpoint, CheckpointRotation, ownership
from sealegs.config.plugins import loaded_plugins
from sealegs.config.releases import upgraded_algorithm
from sealegs.config.values.plain_data import differences
from sealegs.errors import InputError, SealegsError
from sealegs.phrases import first_lines, listed
from sealegs.policies.observations import ObservationLayout
from sealegs.records import directory
from sealegs.records.checkpoints import read_part
from sealegs.records.inputs import InputRecord
from sealegs.records.integrity import Damage, find_damage
from sealegs.records.layout import RunPaths
from sealegs.records.reading import read_json
from sealegs.training.inputs import RunInputs
from sealegs.training.session.warm_start import starting_policy
from sealegs.training.setup.resolve import CompiledExperiment, identity

_OR_ELSE = "Give this run another name or place, or use --overwrite to replace that one"


@dataclass(frozen=True)
class SavedRun:
    """A run that is already stored."""

    place: Path
    config: Mapping[str, Any]
    code: Mapping[str, str]
    inputs: InputRecord | None
    summary: Mapping[str, Any] = field(default_factory=dict)

    @property
    def total_steps(self) -> int:
        return int(self.config["rollout"]["total_steps"])

    def is_finished(self, config: CompiledExperiment) -> bool:
        summary, total = self.summary, config.rollout.total_steps
        return summary.get("status") == "finished" and summary["total_steps"] == total

    def with_defaults(self, config: CompiledExperiment) -> CompiledExperiment:
        """`config`, with the defaults that this run began with."""
        return config.with_defaults_of(upgraded_algorithm(self.config["algorithm"]).get("defaults"))

    def seeded(self, config: CompiledExperiment) -> CompiledExperiment:
        """`config`, with this run's seed if it has none of its own."""
        has_seed = config.run.seed is not None
        return config if has_seed else config.replace_run(seed=self.config["run"]["seed"])

    def check_same(self, config: CompiledExperiment, *, anneals: bool) -> None:
        """Refuse to go on under any other configuration than a longer one."""
        stored = {**self.config, "algorithm": upgraded_algorithm(self.config["algorithm"])}
        changes = list(differences(identity(stored), identity(config.to_dict())))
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
        self,
        code: Mapping[str, str],
        inputs: RunInputs,
        config: CompiledExperiment,
        *,
        allow: bool,
        same_seed: bool = True,
    ) -> list[str]:
        """Refuse to show old numbers for new code or data. Returns what changed, if allowed."""
        if self.inputs is None:
            changed = [x for x, digest in code.items() if self.code.get(x, digest) != digest]
        else:
            changed = inputs.changes_since(self.inputs, same_seed=same_seed)
        if changed and not self.starts_again(changed) and (self.is_finished(config) or not allow):
            offer = (
                "" if self.is_finished(config) else "To go on under it, use --allow-code-change. "
            )
            modules = {*code, *(self.inputs.modules if self.inputs else ())}
            what = "code has" if modules.issuperset(changed) else "code or data has"
            raise InputError(
                f"{self.place} holds a run whose {what} since changed: {listed(changed)}. "
                f"{offer}{_OR_ELSE}"
            )
        return changed

    def starts_again(self, changed: Sequence[str]) -> bool:
        """Whether only files have changed, under a run that has saved no step.

        Until its second save, a run cannot tell the files that it is yet to write from its inputs.
        """
        if not changed or self.inputs is None or self.summary.get("steps") != 0:
            return False
        return self.inputs.modules.keys().isdisjoint(changed)

    def check_resumable(self, paths: RunPaths, config: CompiledExperiment) -> None:
        """Refuse to train again over whole rows only because their checkpoint was deleted."""
        steps, saved = self.summary["steps"], directory.stored_checkpoints(paths)
        is_lost = steps not in saved if self.summary["status"] == "finished" else not saved
        if steps and is_lost and not self.is_finished(config) and not self.damage(paths):
            raise InputError(
                f"{paths.checkpoints} no longer holds this run's checkpoint at step {steps:,}, so "
                f"the run cannot go on from there. Restore it. {_OR_ELSE}"
            )

    def damage(self, paths: RunPaths | None) -> Damage | None:
        return None if paths is None else find_damage(paths, self.summary)


def saved_in_checkpoint(path: Path, part: Mapping[str, Any]) -> SavedRun:
    return SavedRun(path, json.loads(part["config"]), part["code"], InputRecord.stored_in(part))


def saved_in_directory(paths: RunPaths) -> SavedRun | None:
    summary = directory.read_summary(paths)
    if summary is None:
        return None
    if config := read_json(paths.config):
        inputs = InputRecord.stored_in(summary)
        return SavedRun(paths.directory, config, summary.get("code", {}), inputs, summary)
    if paths.trace.exists() or any(directory.stored_checkpoints(paths)):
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
        return self.saved_in_file() if self.paths is None else saved_in_directory(self.paths)

    def with_stored_defaults(self, config: CompiledExperiment) -> CompiledExperiment:
        """`config`, with the defaults of the run that is here. Its faults are named later."""
        with suppress(SealegsError, OSError, KeyError):
            if saved := self.saved_run():
                return saved.with_defaults(config)
        return config

    def saved_in_file(self) -> SavedRun | None:
        """The run in `save_trainer_file`. A trainer that was saved before it began is none."""
        if (file := self._existing_file()) and (part := read_part(file, "experiment")):
            return saved_in_checkpoint(file, part)
        return None

    def check_replaceable(self) -> None:
        """Refuse to overwrite anything that a run did not write."""
        if self.paths is not None:
            directory.check_replaceable(self.paths)
        self._existing_file()

    def _existing_file(self) -> Path | None:
        """`save_trainer_file`, if a checkpoint is there. Anything else there is refused."""
        file = self._file
        if file is None or not file.exists() or (file.is_dir() and not any(file.iterdir())):
            return None
        if not ownership.is_ours(file):
            raise InputError(f"{file} is not a checkpoint that Sealegs wrote. Move it")
        return file

    def checkpoints(self) -> Sequence[Path]:
        """Newest first."""
        if self._rotation is not None:
            return self._rotation.checkpoints()[::-1]
        return [file] if (file := self._existing_file()) else []

    def stored_observations(self) -> ObservationLayout | None:
        """How the run that is already there reads its observations."""
        with suppress(SealegsError, OSError, KeyError):
            for path in self.checkpoints()[:1]:
                return ObservationLayout.from_dict(read_part(path, "policy")["observations"])
        return None

    def discard_after(self, step: int) -> None:
        """Remove checkpoints that the run has gone back behind: they would outrank new ones."""
        if self.paths is not None and self._rotation is not None:
            for saved_at, path in directory.stored_checkpoints(self.paths).items():
                if saved_at > step:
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
