"""One process's turn at a run: how it starts or resumes, how it saves, and its summary."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sealegs.checkpoint import Checkpoint, CheckpointLoadResult, DamagedCheckpointError
from sealegs.errors import InputError
from sealegs.records import directory
from sealegs.records.checkpoints import read_part
from sealegs.records.inputs import InputRecord
from sealegs.records.integrity import Damage, hash_rows
from sealegs.records.layout import FORMAT_VERSION
from sealegs.training import provenance
from sealegs.training.session.state import RunState
from sealegs.training.session.store import RunStore, SavedRun, saved_in_checkpoint
from sealegs.training.session.warm_start import warm_start
from sealegs.training.setup.env_setup import EnvSetup

_log = logging.getLogger(__name__)


class Permissions(NamedTuple):
    """What the caller has explicitly allowed. See `Trainer`."""

    overwrite: bool = False
    allow_code_change: bool = False
    fresh_world: bool = False


class RunSession:
    def __init__(
        self,
        setup: EnvSetup,
        state: RunState,
        store: RunStore,
        checkpoint: Checkpoint,
        permissions: Permissions,
    ) -> None:
        self._setup, self._state, self._store = setup, state, store
        self._learner, self._driver, self._recorder = state.learner, state.driver, state.recorder
        self._checkpoint, self._permissions = checkpoint, permissions
        self.resumed = self._was_loaded = False
        self._events: list[dict[str, Any]] = []
        self._rows_at: Mapping[str, Any] | None = None
        """The recorder's state at the step that the learner is to go on from."""
        self._saved_at = time.monotonic()
        self._machine = provenance.machine(state.config.run.device, self._learner.programs.lane)
        self._git_commit: str | None = None
        self.lost_policy: str | None = None
        """Why a run that had already finished could not be given its final policy."""
        self._is_training = False
        self._last_summary: Mapping[str, Any] | None = None
        """Of the run as `train` left it or found it finished."""

    def open(self) -> Mapping[str, Any] | None:
        """Get ready to train. If the run has already finished, return its summary instead.

        Nothing on disk changes until everything that could be refused has been accepted.
        """
        state, store = self._state, self._store
        saved = self._find_saved()
        if state.loaded:  # the caller has used the checkpoint's own `load`
            self._restore_loaded(Path("the checkpoint"))
        if saved is not None:
            may_resume = self._accept(saved)
            damage = saved.damage(store.paths)
            if saved.is_finished(state.config) and damage is None:
                self._show_finished(saved)
                return saved.summary
            self._events = [*saved.summary.get("events", ()), *self._events]
            self._setup.adopt_caveats(saved.summary)
            self._compare_machines(saved.summary.get("machine"))
            if not state.has_begun:
                if may_resume:
                    self._resume(saved, damage)
            elif self._rows_at is None or not self._recorder.holds(self._rows_at):
                raise InputError(
                    f"the rows in {saved.place} do not lead up to the loaded checkpoint"
                )
        self.resumed = state.has_begun
        if not state.has_begun:
            self._begin()

        if saved is None:
            store.clear()
        elif self._goes_back(saved, damage):
            self._set_aside(damage)
        self._permissions = self._permissions._replace(overwrite=False)
        self._git_commit = provenance.git_commit() if store.paths else None
        store.write_summary(self.summary("running"))
        store.write_configuration(state.config)
        store.discard_after(self._learner.step)
        self._recorder.rewind(self._rows_at if saved or store.paths is None else None)
        self._saved_at, self._is_training = time.monotonic(), True
        return None

    def load(self, path: Path, **options: Any) -> CheckpointLoadResult:
        if options.get("components") is None:
            # Before the load, so that a refusal leaves the caller's own components alone too.
            self._accept(saved_in_checkpoint(path, read_part(path, "experiment")))
        result = self._load_parts(path, **options)
        self._restore_loaded(path)
        return result

    def save(self) -> None:
        with self._learner.programs.concurrently():
            self._rows_at = self._recorder.state_dict()
        if self._store.place is not None:
            self._store.save(self._checkpoint, self._learner.step)
            self._store.write_summary(self.summary("running"))
        self._saved_at = time.monotonic()

    def save_on_request(self) -> None:
        """Save for the caller, who may ask before, during or after training."""
        store, state = self._store, self._state
        if store.place is None:
            raise InputError(
                "save_trainer() has nowhere to save. Give the trainer save_trainer_file, or set "
                "run.output_dir"
            )
        if self._is_training:
            self.save()
        elif self._last_summary is None:  # `train` has not yet claimed the place
            if store.paths is not None or (not self._was_loaded and self._find_saved()):
                raise InputError(f"call train() before saving to {store.place}")
            store.save(self._checkpoint, self._learner.step)
        elif state.has_begun:
            store.save(self._checkpoint, self._learner.step)

    def seconds_since_save(self) -> float:
        return time.monotonic() - self._saved_at

    def close(self, status: str, error: str | None = None) -> None:
        self._is_training = False
        self._recorder.close()
        summary, paths = self.summary(status, error), self._store.paths
        if status == "finished" and paths is not None:
            with self._learner.programs.concurrently():
                summary["rows"] = hash_rows(paths)
        self._store.write_summary(summary)
        self._last_summary = summary

    def final_summary(self) -> Mapping[str, Any]:
        assert self._last_summary is not None
        return self._last_summary

    def forget_outputs(self) -> None:
        """Take the files that the environment wrote as it closed out of the stored inputs."""
        paths, summary = self._store.paths, self._last_summary
        if paths is None or summary is None or "inputs" not in summary or not self._state.has_begun:
            return
        inputs = self._state.inputs.record().to_dict()
        if summary["inputs"]["files"].keys() - inputs["files"].keys():
            with suppress(InputError, OSError), directory.claimed(paths):
                if (stored := directory.read_summary(paths)) and stored["steps"] == summary[
                    "steps"
                ]:
                    directory.write_summary(paths, stored | {"inputs": inputs})

    def header(self) -> dict[str, Any]:
        """The `run` field of the trace's first row."""
        config, reward = self._state.config, self._setup.reward
        return {
            **{key: x for key, x in config.run.to_dict().items() if not key.endswith("inputs")},
            "format_version": FORMAT_VERSION,
            "level": config.trace.level,
            "reward_spec": reward and reward.name,
            "reward_ceiling": reward and reward.ceiling,
            **self._caveats(),
        }

    def summary(self, status: str, error: str | None = None) -> dict[str, Any]:
        return {
            "status": status,
            "error": error,
            "steps": self._learner.step,
            "total_steps": self._state.config.rollout.total_steps,
            "seconds": round(self._state.seconds, 3),
            "regimes": self._recorder.scoreboard.table(self._driver.schedule.labels),
            **self._caveats(),
            "code": self._state.code,
            "inputs": self._state.inputs.record().to_dict(),
            "events": self._events,
            "versions": provenance.versions(),
            "machine": self._machine,
            "git_commit": self._git_commit,
        }

    def _caveats(self) -> dict[str, Any]:
        return {
            **self._setup.shift_caveats(reports_regime=self._driver.env.reports_regime),
            "grants": sorted(self._learner.algorithm.privileges),
        }

    def _begin(self) -> None:
        state, driver = self._state, self._driver
        state.config = config = state.config.with_seed()
        if config.run.start_from is not None:
            self._note("started_from", **warm_start(driver, config.run))
        assert config.run.seed is not None
        self._setup.try_axes()
        driver.begin(config.run.seed)
        self._setup.check_boundaries(driver)
        if driver.env.unrestorable and self._store.place is not None:
            _log.warning("This run will not be resumable: %s.", driver.env.unrestorable)
        state.has_begun = True

    def _find_saved(self) -> SavedRun | None:
        """The run to go on from. `save_trainer_file` will be saved over, so it is checked too."""
        store = self._store
        if self._permissions.overwrite:
            store.check_replaceable()
            return None
        saved, in_file = store.saved_run(), None
        with suppress(DamagedCheckpointError):  # the directory's checkpoints are the ones loaded
            in_file = store.saved_in_file() if store.paths else None
        if in_file is not None:
            config = (saved or in_file).seeded(self._state.config)
            in_file.check_same(config, anneals=False)
            if saved is None and not (self._was_loaded or self._state.loaded):
                raise InputError(
                    f"{in_file.place} holds a run, and {store.place} holds none of its rows. Go on "
                    "from it with load_from_file, or replace it with overwrite=True"
                )
        return saved

    def _accept(self, saved: SavedRun) -> bool:
        """Refuse unless `saved` is this run. Returns whether its checkpoints may be used."""
        state = self._state
        config = saved.seeded(state.config)
        saved.check_same(config, anneals=self._learner.algorithm.anneals)
        allow = self._permissions.allow_code_change
        changed = saved.check_code(state.code, state.inputs, config, allow=allow)
        state.config = config
        if saved.starts_again(changed):
            return False
        events = saved.summary.get("events", ()) if saved.inputs is None else ()
        earlier = [name for x in events if x["event"] == "code_changed" for name in x["modules"]]
        state.inputs.continue_from(saved.inputs or InputRecord(), [*earlier, *changed])
        if changed and not any(event["event"] == "code_changed" for event in self._events):
            self._note("code_changed", modules=changed)
        return True

    def _resume(self, saved: SavedRun, damage: Damage | None) -> None:
        """Restore the newest checkpoint that is whole, and whose rows are.

        A finished run with `damage` that has none is left to start again.
        """
        if self._store.paths is not None:
            saved.check_resumable(self._store.paths, self._state.config)
        was_finished, problems = saved.summary.get("status") == "finished", []
        for path in self._store.checkpoints():
            try:
                progress = read_part(path, "progress")  # a load sets the caller's components too
                if not self._recorder.holds(progress["recorder"]):
                    problems.append(f"The run's rows no longer lead up to {path}.")
                    continue
                if was_finished and not progress["step"]:
                    break
                self._load_parts(path)
            except DamagedCheckpointError as error:
                problems.append(str(error))
                continue
            if problems:
                _log.warning("%s Going back to %s.", " ".join(problems), path.name)
            self._restore(self._take_loaded())
            _log.info("Resuming %s at step %s.", self._store.place, f"{self._learner.step:,}")
            return
        if damage is not None:
            self._events = []
            self._state.inputs.start_again()
        elif problems:
            raise InputError(" ".join([*problems, "To start again, use --overwrite"]))

    def _goes_back(self, saved: SavedRun, damage: Damage | None) -> bool:
        """Whether rows or checkpoints that the run had made safe are about to be replaced."""
        if (paths := self._store.paths) is None:
            return False
        newest = max(directory.stored_checkpoints(paths), default=0)
        safe = (
            newest if saved.summary["status"] == "failed" else max(newest, saved.summary["steps"])
        )
        return damage is not None or self._learner.step < safe

    def _set_aside(self, damage: Damage | None) -> None:
        assert self._store.paths is not None
        folder = directory.set_aside(self._store.paths)
        self._note("rebuilt", kept_in=folder.name)
        _log.warning(
            "%sRebuilding the run from step %s. Its files as they were are kept in %s.",
            f"{damage.reason}. " if damage else "",
            f"{self._learner.step:,}",
            folder,
        )

    def _show_finished(self, saved: SavedRun) -> None:
        """Give the trainer the final policy. Nothing will step the env, so it is skipped."""
        paths, step = self._store.paths, saved.summary["steps"]
        assert paths is not None
        try:
            if path := directory.stored_checkpoints(paths).get(step):
                self._state.restore_learner({"policy": read_part(path, "policy")})
            else:
                self.lost_policy = f"{paths.checkpoints} no longer holds the run's final policy"
        except DamagedCheckpointError as error:
            self.lost_policy = str(error)
        if self.lost_policy is not None:
            _log.warning("%s", self.lost_policy)
        self._learner.step, self._last_summary = step, saved.summary

    def _load_parts(self, path: Path, **options: Any) -> CheckpointLoadResult:
        options.setdefault("allow_modules", provenance.hashed_modules(self._state.code))
        try:
            return self._checkpoint.load(path, **options)
        except BaseException:
            self._take_loaded()
            raise

    def _take_loaded(self) -> Mapping[str, Mapping[str, Any]]:
        parts, self._state.loaded = self._state.loaded, {}
        return parts

    def _restore_loaded(self, path: Path) -> None:
        parts = self._take_loaded()
        if "progress" not in parts or "experiment" not in parts:
            self._state.restore_learner(parts)
            return
        self._accept(saved_in_checkpoint(path, parts["experiment"]))
        self._restore(parts)
        self._was_loaded = True

    def _restore(self, parts: Mapping[str, Mapping[str, Any]]) -> None:
        self._setup.try_axes()
        lost = self._state.restore(parts, fresh_world=self._permissions.fresh_world)
        self._rows_at = parts["progress"]["recorder"]
        self._note("resumed")
        if lost is not None:
            self._note("fresh_world")
            _log.warning("The world could not be restored, so the agent goes on in a fresh one.")

    def _compare_machines(self, before: Mapping[str, Any] | None) -> None:
        if before and before != self._machine:
            changes = [
                f"{key} was {before.get(key)}, now {self._machine.get(key)}"
                for key in {**self._machine, **before}
                if before.get(key) != self._machine.get(key)
            ]
            _log.warning(
                "The run may not match an unbroken one bit for bit: %s.", "; ".join(changes)
            )
            self._note("machine_changed", before=dict(before))

    def _note(self, event: str, **details: Any) -> None:
        self._events.append({"event": event, "step": self._learner.step, **details})
