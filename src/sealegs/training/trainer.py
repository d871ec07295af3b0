"""The one training loop."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import jax
from threadpoolctl import threadpool_limits

from sealegs.algorithms.backend import Learner
from sealegs.checkpoint import Checkpoint, CheckpointError, CheckpointLoadResult, StopOnSignal
from sealegs.checkpoint.signals import STOP_SIGNALS
from sealegs.errors import (
    InputError,
    RunError,
    RunStopped,
    SealegsError,
    SettingError,
    describe_with_place,
)
from sealegs.records.directory import SavedAs, claimed
from sealegs.records.layout import RunPaths
from sealegs.records.row_files import MemoryRows
from sealegs.training.attempt import Attempt, Permissions
from sealegs.training.compiling import CompiledExperiment, ExperimentLike, compile_experiment
from sealegs.training.evaluation import Evaluator
from sealegs.training.evaluation_hook import EvaluationHook
from sealegs.training.hooks import Hook, earliest, next_multiple
from sealegs.training.inputs import RunInputs
from sealegs.training.programs import ProgramCache, user_code
from sealegs.training.provenance import code_hashes
from sealegs.training.recorder import Recorder
from sealegs.training.result import RunResult
from sealegs.training.stage import Stage
from sealegs.training.state import RunState
from sealegs.training.store import RunStore
from sealegs.training.stretch import EpisodeEnded

_CALL_SECONDS = 0.25
"""How long one call of the engine should take, and so how long a signal or a hook may wait."""


class Trainer:
    """Builds an experiment, and trains it. Building checks everything, and writes nothing.

    Args:
        config: An experiment: a model, a mapping, or the path of a document.
        checkpoint: Gains the parts of the trainer's state, and is what scheduled saves write.
        save_trainer_file: One checkpoint path to save to, and to resume from if it exists.
        hooks: Run between calls of the engine, in order.
        overwrite: Replace the run that is already there, instead of resuming it.
        allow_code_change: Resume although the run's code or input files have changed.
        fresh_world: If the world cannot be restored, carry the agent into a new one.
        paths: Where to write, in place of where the document says.
        saved_as: What the two saved Python files define, in place of the experiment itself.
        programs: Shares compiled programs with other trainers that are given it.
    """

    def __init__(
        self,
        config: ExperimentLike,
        *,
        checkpoint: Checkpoint | None = None,
        save_trainer_file: str | Path | None = None,
        hooks: Sequence[Hook] = (),
        overwrite: bool = False,
        allow_code_change: bool = False,
        fresh_world: bool = False,
        paths: RunPaths | None = None,
        saved_as: SavedAs | None = None,
        programs: ProgramCache | None = None,
    ) -> None:
        config = compile_experiment(config)
        cache = programs or ProgramCache()
        self.hooks = list(hooks)
        self.inputs = RunInputs(config)
        with config.source.locating(), _on_hardware(config), self.inputs.watching():
            self.stage = stage = Stage(config)
            self.backend = stage.backend()
            self._engine = stage.engine(self.backend, programs=cache.programs_for(stage, "train"))
            if config.evaluation is not None:
                shared = cache.programs_for(stage, "evaluate")
                evaluator = Evaluator(stage, self.backend.policy, config.evaluation, shared)
                self.hooks.insert(0, EvaluationHook(stage, evaluator, config.evaluation))
            self.inputs.attach(stage)
        self.paths = paths or config.paths()
        if config.trace.tensorboard and self.paths is not None:
            from sealegs.training.tensorboard import TensorBoardMirror

            self.hooks.insert(0, TensorBoardMirror(self.paths.tensorboard))
        self.recorder = Recorder(config, self.paths, stage.reward.names if stage.reward else ())
        code = code_hashes(user_code(stage))
        self._state = RunState(config, code, self.inputs, self._engine, self.recorder, self.hooks)
        self.checkpoint = Checkpoint() if checkpoint is None else checkpoint
        self._state.register_with(self.checkpoint)
        file = None if save_trainer_file is None else Path(save_trainer_file)
        self._store = RunStore(self.paths, file, config.checkpoint.keep_last, saved_as)
        permissions = Permissions(overwrite, allow_code_change, fresh_world)
        self._attempt = Attempt(stage, self._state, self._store, self.checkpoint, permissions)
        self._outcome: str | None = None

    @property
    def config(self) -> CompiledExperiment:
        """The compiled experiment. Once training has begun, `run.seed` is set."""
        return self._state.config

    @property
    def step(self) -> int:
        """Steps collected so far."""
        return self._engine.step

    @property
    def learner(self) -> Learner:
        if self._attempt.lost_policy is not None:
            raise InputError(self._attempt.lost_policy)
        return self._engine.learner

    @property
    def resumed(self) -> bool:
        return self._attempt.resumed

    def train(self) -> RunResult:
        """Start, resume or extend the run. A run that has finished is only reported.

        Raises `RunStopped` if a signal ends it, and `RunError` if it fails.
        """
        signals = StopOnSignal(STOP_SIGNALS if self._store.place else ())
        with ExitStack() as stack:
            stack.enter_context(_on_hardware(self.config))
            stack.enter_context(self.inputs.watching())
            if self.paths is not None:
                stack.enter_context(claimed(self.paths))
            try:
                with self.config.source.locating():
                    finished = self._attempt.open()
            except OSError as error:
                raise self._as_failure(error) from error
            if finished is not None:
                return RunResult(self.config, finished, self.paths, was_finished=True)
            stack.enter_context(signals)
            with self._recording_failure():
                status = self._run(signals)
                self._attempt.close(status)
        if status == "stopped" and signals.requested:
            raise RunStopped(
                f"{signals.signal_name} stopped the run at step {self.step:,}. It is saved in "
                f"{self._store.place}, and the same command carries on from there"
            )
        files = self.recorder.files
        frames = {name: x.frame() for name, x in files.items() if isinstance(x, MemoryRows)}
        return RunResult(self.config, self._attempt.final_summary(), self.paths, frames)

    def stop(self, *, finished: bool = False) -> None:
        """For a hook: end `train` at this step, as a run to resume or else as a finished one."""
        self._outcome = "finished" if finished else "stopped"

    def save_trainer(self) -> None:
        """Save a checkpoint now, wherever scheduled saves go. With no such place, it raises."""
        self._attempt.save_on_request()

    def load_from_file(self, file: str | Path, **options: Any) -> CheckpointLoadResult:
        """Restore a checkpoint of this experiment, so that `train` goes on from it.

        `options` are those of `Checkpoint.load`. With only some `components`, such as
        `{"policy"}`, just those parts of the learner are replaced.
        """
        with _on_hardware(self.config):
            return self._attempt.load(Path(file), **options)

    def close(self) -> None:
        """Close the environments."""
        with self.inputs.watching():
            self._engine.close()
            self.stage.close()
        self._attempt.forget_outputs()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, signals: StopOnSignal) -> str:
        total, saves = self.config.rollout.total_steps, self.config.checkpoint
        self._outcome, pace = None, self._engine.smallest_call
        for hook in self.hooks:
            hook.on_start(self)
        if not self.resumed:
            self._attempt.save()  # so that a state which cannot be saved is found out at once
        while self.step < total and self._outcome is None and not signals.requested:
            dues = [hook.next_due(self.step) for hook in self.hooks]
            save_due = next_multiple(self.step, saves.every_steps)
            pace = self._advance(earliest(total, save_due, *dues) or total, pace)
            for hook, due in zip(self.hooks, dues, strict=True):
                if due is not None and self.step >= due:
                    hook.on_due(self)
            is_late = self._attempt.seconds_since_save() >= (saves.every_seconds or float("inf"))
            if (self.step == save_due or is_late) and self.step < total and self._outcome is None:
                self._attempt.save()
        self._attempt.save()
        if self.step < total and self._outcome != "finished":
            return "stopped"
        for hook in self.hooks:
            hook.on_end(self)
        return "finished"

    def _advance(self, goal: int, pace: int) -> int:
        """Take about `pace` steps toward `goal`, and return the pace for the next call."""
        engine, window = self._engine, self.config.rollout.window_steps
        until = min(max(goal, self.step + 1), self.step + pace)
        if until != goal and pace >= window:
            until -= until % window
        started = time.perf_counter()
        stretch = engine.advance(until + -until % engine.task.num_envs)
        self.recorder.header = self.recorder.header or self._attempt.header()
        rows = self.recorder.record_steps(stretch, engine.course.labels)
        updates = self.recorder.record_updates(stretch.updates)
        seconds = time.perf_counter() - started
        self._state.seconds += seconds
        if stretch.failure is not None:
            raise stretch.failure
        for hook in self.hooks:
            hook.on_steps(self, rows)
            if len(updates):
                hook.on_updates(self, updates)
        return max(engine.smallest_call, min(16 * pace, int(len(rows) * _CALL_SECONDS / seconds)))

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            failure = self._as_failure(error)
            # The cause, a full disk for one, may well keep it from being written down.
            with suppress(OSError, SealegsError):
                is_sound = isinstance(error, EpisodeEnded) or self._engine.is_interrupted
                if is_sound and self._store.place is not None:
                    self._attempt.save()
            with suppress(OSError):
                is_failure = isinstance(error, Exception | SystemExit)
                self._attempt.close("failed" if is_failure else "stopped", str(failure) or None)
            if failure is error:
                raise
            raise failure from error
        finally:
            for hook in self.hooks:
                hook.close()

    def _as_failure(self, error: BaseException) -> BaseException:
        is_disks = isinstance(error.__cause__ if type(error) is CheckpointError else error, OSError)
        if is_disks and self._store.place is not None:
            return RunError(
                f"step {self.step}: {str(error).rstrip('.')}. Once that is mended, the same "
                f"command carries on from the last checkpoint in {self._store.place}"
            )
        if isinstance(error, SealegsError) or not isinstance(error, Exception | SystemExit):
            return error
        return RunError(f"step {self.step}: {describe_with_place(error)}")


class PPOTrainer(Trainer):
    """A `Trainer` for `ppo`, from keyword arguments in place of a document.

    Args:
        env: An environment's id, or the `env` section.
        params: PPO's settings.
        **options: Other sections of the document (`rollout`, `regime`, ...), and `Trainer`'s own
            arguments. `checkpoint` may be either.
    """

    def __init__(self, env: Any, params: Any = None, *, policy: Any = None, **options: Any) -> None:
        sections = {
            name: options.pop(name)
            for name in CompiledExperiment.model_fields
            if name in options and not isinstance(options[name], Checkpoint)
        }
        algorithm = {"name": "ppo", "params": params, "policy": policy}
        env = {"id": env} if isinstance(env, str) else env
        super().__init__({"env": env, **sections, "algorithm": algorithm}, **options)


@contextmanager
def _on_hardware(config: CompiledExperiment) -> Iterator[None]:
    """Use the document's device and thread count, and then put the host program's back."""
    try:
        device = jax.devices(config.run.device)[0]
    except RuntimeError:
        problem = 'JAX finds no GPU. In the Sealegs checkout, run: pip install ".[cuda]"'
        raise SettingError(("run", "device"), problem) from None
    with jax.default_device(device), threadpool_limits(config.run.threads):
        yield
