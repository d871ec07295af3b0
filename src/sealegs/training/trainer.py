"""The one training loop."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import jax
from threadpoolctl import threadpool_limits

from sealegs.agents.agent import Agent
from sealegs.agents.parts import describe_policy
from sealegs.checkpoint import Checkpoint, CheckpointError, CheckpointLoadResult, StopOnSignal
from sealegs.checkpoint.signals import STOP_SIGNALS
from sealegs.errors import (
    InputError,
    RunError,
    RunStopped,
    SealegsError,
    SettingError,
)
from sealegs.records.checkpoints import read_part
from sealegs.records.directory import SavedAs, claimed
from sealegs.records.layout import RunPaths
from sealegs.records.row_files import MemoryRows
from sealegs.rollouts.lanes import Lane
from sealegs.rollouts.learner import Learner
from sealegs.rollouts.records import EpisodeEnded
from sealegs.rollouts.scan_driver import ScanDriver
from sealegs.training.evaluation.evaluator import EvaluationFailed, Evaluator
from sealegs.training.evaluation.hook import EvaluationHook
from sealegs.training.hooks import (
    Hook,
    build_hooks,
    close_hooks,
    describe_failure,
    earliest,
    failing_hook,
    next_multiple,
)
from sealegs.training.inputs import RunInputs
from sealegs.training.inputs.user_code import user_code
from sealegs.training.programs import ProgramCache
from sealegs.training.provenance import code_hashes
from sealegs.training.recording.recorder import Recorder
from sealegs.training.result import RunResult
from sealegs.training.session.run_session import Permissions, RunSession
from sealegs.training.session.state import RunState
from sealegs.training.session.store import RunStore, saved_in_checkpoint
from sealegs.training.setup.env_setup import EnvSetup
from sealegs.training.setup.resolve import CompiledExperiment, ExperimentLike, compile_experiment

_CALL_SECONDS = 0.25
"""How long one call of the driver should take, and so how long a signal or a hook may wait."""


class Trainer:
    """Builds an experiment, and trains it. Building checks everything, and writes nothing.

    Args:
        config: An experiment: a model, a mapping, or the path of a document.
        checkpoint: Gains the parts of the trainer's state, and is what scheduled saves write.
        save_trainer_file: One checkpoint path to save to, and to resume from if it exists.
        hooks: Run between calls of the driver, in order, before the document's.
        overwrite: Replace the run that is already there, instead of resuming it.
        allow_code_change: Resume although the run's code or input files have changed.
        fresh_world: If the environment cannot be restored, carry the agent into a new one.
        paths: Where to write, in place of where the document says.
        saved_as: What the two saved Python files define, in place of the experiment itself.
        programs: Shares compiled programs with other trainers that are given it.
        lane: Its place in a vmapped program, which a sweep gives it.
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
        lane: Lane | None = None,
    ) -> None:
        config = compile_experiment(config)
        self.paths, self._given_hooks = paths or config.paths(), list(hooks)
        self._programs, self._lane = programs or ProgramCache(), lane
        self._permissions = Permissions(overwrite, allow_code_change, fresh_world)
        self.checkpoint = Checkpoint() if checkpoint is None else checkpoint
        file = None if save_trainer_file is None else Path(save_trainer_file)
        self._store = RunStore(self.paths, file, config.checkpoint.keep_last, saved_as)
        self._build(config if overwrite else self._store.with_stored_defaults(config))

    def _build(self, config: CompiledExperiment) -> None:
        cache, lane, overwrite = self._programs, self._lane, self._permissions.overwrite
        self.hooks, self.inputs = list(self._given_hooks), RunInputs(config)
        with config.source.locating(), _on_hardware(config), self.inputs.watching():
            self.setup = setup = EnvSetup(config)
            is_stacked = any(len(part.shape) > 3 for part in setup.task.observations.parts)
            if is_stacked and not overwrite and (stored := self._store.stored_observations()):
                setup.read_as_stored(stored)
            self.algorithm = setup.algorithm()
            self._learner = Learner(
                self.algorithm, cache.programs_for(setup, "train").in_lane(lane)
            )
            self._driver = setup.driver(self._learner)
            if config.evaluation is not None:
                shared = cache.programs_for(setup, "evaluate").in_lane(lane)
                evaluator = Evaluator(setup, self.algorithm.policy, config.evaluation, shared)
                self.hooks.insert(0, EvaluationHook(setup, evaluator, config.evaluation))
            self.hooks += build_hooks(config.hooks)
            self.inputs.attach(setup)
        labels, description = self._driver.schedule.labels, describe_policy(self._learner)
        agent = Agent.from_learner(self._learner, config.algorithm, labels, description, 0)
        agent.is_lent = True
        if config.trace.tensorboard and self.paths is not None:
            from sealegs.training.recording.tensorboard import TensorBoardMirror

            self.hooks.insert(0, TensorBoardMirror(self.paths.tensorboard))
        self.recorder = Recorder(config, self.paths, setup.reward.names if setup.reward else ())
        code = code_hashes(user_code(setup))
        self._state = RunState(
            config, code, self.inputs, agent, self._driver, self.recorder, self.hooks
        )
        self._state.register_with(self.checkpoint)
        self._session = RunSession(
            setup, self._state, self._store, self.checkpoint, self._permissions
        )
        self._outcome: str | None = None

    @property
    def config(self) -> CompiledExperiment:
        """The compiled experiment. Once training has begun, `run.seed` is set."""
        return self._state.config

    @property
    def step(self) -> int:
        """Steps collected so far."""
        return self._learner.step

    @property
    def agent(self) -> Agent:
        """The agent that it trains: to read, to export, or to save for `load_agent`."""
        if self._session.lost_policy is not None:
            raise InputError(self._session.lost_policy)
        if self._state.has_begun:
            self._state.describe_environment()
        self._state.agent.seed = self.config.run.seed or 0
        return self._state.agent

    @property
    def is_compiled(self) -> bool:
        """Whether the environment is stepped inside the learner's compiled program."""
        return isinstance(self._driver, ScanDriver)

    @property
    def resumed(self) -> bool:
        return self._session.resumed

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
                    finished = self._session.open()
            except Exception as error:
                if not (isinstance(error, OSError) or failing_hook(error)):
                    raise
                raise self._as_failure(error) from error
            if finished is not None:
                return RunResult(self.config, finished, self.paths, was_finished=True)
            stack.enter_context(signals)
            with self._recording_failure():
                status = self._run(signals)
                self._session.close(status)
        if status == "stopped" and signals.requested:
            raise RunStopped(
                f"{signals.signal_name} stopped the run at step {self.step:,}. It is saved in "
                f"{self._store.place}, and the same command carries on from there"
            )
        files = self.recorder.files
        frames = {name: x.frame() for name, x in files.items() if isinstance(x, MemoryRows)}
        return RunResult(self.config, self._session.final_summary(), self.paths, frames)

    def stop(self, *, finished: bool = False) -> None:
        """For a hook: end `train` at this step, as a run to resume or else as a finished one."""
        self._outcome = "finished" if finished else "stopped"

    def save_trainer(self) -> None:
        """Save a checkpoint now, wherever scheduled saves go. With no such place, it raises."""
        self._session.save_on_request()

    def load_from_file(self, file: str | Path, **options: Any) -> CheckpointLoadResult:
        """Restore a checkpoint of this experiment, so that `train` goes on from it.

        `options` are those of `Checkpoint.load`. With only some `components`, such as
        `{"policy"}`, just those parts of the learner are replaced.
        """
        if options.get("components") is None and not self._state.has_begun:
            saved = saved_in_checkpoint(Path(file), read_part(Path(file), "experiment"))
            if (config := saved.with_defaults(self.config)) is not self.config:
                self.close()
                self._build(config)  # with the defaults of the release that saved it
        with _on_hardware(self.config):
            return self._session.load(Path(file), **options)

    def close(self) -> None:
        """Close the environments."""
        with self.inputs.watching():
            self._driver.env.close()
            self.setup.close()
        self._session.forget_outputs()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, signals: StopOnSignal) -> str:
        total, saves = self.config.rollout.total_steps, self.config.checkpoint
        self._outcome, pace = None, self._driver.smallest_call
        # The first evaluation is reported to the other hooks, which must have started.
        for hook in sorted(self.hooks, key=lambda hook: isinstance(hook, EvaluationHook)):
            hook.on_start(self)
        if not self.resumed:
            self._session.save()  # so that a state which cannot be saved is found out at once
        self._run_due_hooks()
        while self.step < total and self._outcome is None and not signals.requested:
            dues = {name: x.next_due(self.step) for name, x in self._state.named_hooks().items()}
            save_due = next_multiple(self.step, saves.every_steps)
            pace = self._advance(earliest(total, save_due, *dues.values()) or total, pace)
            self._state.due = [x for x, due in dues.items() if due is not None and self.step >= due]
            self._run_due_hooks()
            is_late = self._session.seconds_since_save() >= (saves.every_seconds or float("inf"))
            if (self.step == save_due or is_late) and self.step < total and self._outcome is None:
                self._session.save()
        self._session.save()
        if self.step < total and self._outcome != "finished":
            return "stopped"
        for hook in self.hooks:
            hook.on_end(self)
        return "finished"

    def _run_due_hooks(self) -> None:
        hooks, due = self._state.named_hooks(), self._state.due
        while due:
            if due[0] in hooks:
                hooks[due[0]].on_due(self)
            del due[0]

    def _advance(self, goal: int, pace: int) -> int:
        """Take about `pace` steps toward `goal`, and return the pace for the next call."""
        driver, window = self._driver, self.config.rollout.window_steps
        until = min(max(goal, self.step + 1), self.step + pace)
        if until != goal and pace >= window:
            until -= until % window
        started = time.perf_counter()
        with self._learner.programs.concurrently():
            batch = driver.advance(until + -until % driver.task.num_envs)
            self.recorder.header = self.recorder.header or self._session.header()
            rows = self.recorder.record_steps(batch, driver.schedule.labels)
            updates = self.recorder.record_updates(batch.updates)
        seconds = time.perf_counter() - started
        self._state.seconds += seconds
        if batch.failure is not None:
            raise batch.failure
        for hook in self.hooks:
            hook.on_steps(self, rows)
            if len(updates):
                hook.on_updates(self, updates)
        return max(driver.smallest_call, min(16 * pace, int(len(rows) * _CALL_SECONDS / seconds)))

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            failure = self._as_failure(error)
            # The cause, a full disk for one, may well keep it from being written down.
            with suppress(OSError, SealegsError):
                is_sound = isinstance(error, EpisodeEnded) or self._driver.is_interrupted
                if isinstance(error, EvaluationFailed) and self._state.due:
                    is_sound = self._state.repeats_due = True
                if is_sound and self._store.place is not None:
                    self._session.save()
            with suppress(OSError):
                is_failure = isinstance(error, Exception | SystemExit)
                self._session.close("failed" if is_failure else "stopped", str(failure) or None)
            if failure is error:
                raise
            raise failure from error
        finally:
            close_hooks(self.hooks)

    def _as_failure(self, error: BaseException) -> BaseException:
        is_disks = isinstance(error.__cause__ if type(error) is CheckpointError else error, OSError)
        if is_disks and self._store.place is not None and not failing_hook(error):
            return RunError(
                f"step {self.step}: {str(error).rstrip('.')}. Once that is mended, the same "
                f"command carries on from the last checkpoint in {self._store.place}"
            )
        if isinstance(error, SealegsError) or not isinstance(error, Exception | SystemExit):
            return error
        return RunError(f"step {self.step}: {describe_failure(error)}")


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
            if name in options and name != "hooks" and not isinstance(options[name], Checkpoint)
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
        if platforms := os.environ.get("JAX_PLATFORMS"):
            problem = f"JAX finds no {config.run.device.upper()}, with JAX_PLATFORMS={platforms}"
        raise SettingError(("run", "device"), problem) from None
    with jax.default_device(device), threadpool_limits(config.run.threads):
        yield
