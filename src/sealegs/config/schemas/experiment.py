"""The experiment document: everything that specifies one run."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from sealegs.config.documents import Document
from sealegs.config.registry import BACKENDS
from sealegs.config.schemas.environment import EnvConfig, FactoryConfig
from sealegs.config.schemas.hooks import Hooks
from sealegs.config.schemas.inline import refuse_unknown_inline_keys
from sealegs.config.schemas.schedule import check_multiple
from sealegs.config.settings import (
    Count,
    DocumentModel,
    FreeForm,
    Label,
    Natural,
    PathText,
    Positive,
    Settings,
)
from sealegs.config.values.credentials import CHECKSUMS
from sealegs.config.values.variables import expand_all, expand_publicly
from sealegs.errors import KeyPath, SettingError


class AlgorithmConfig(Settings):
    """Which backend trains, and with what."""

    name: Label
    """A registered backend."""
    params: FreeForm = Field(default_factory=dict)
    """The backend's constructor arguments."""
    policy: FactoryConfig | None = None
    """The network to train, when the backend should not build its default."""
    defaults: Literal["0.1"] | None = Field(default=None, exclude_if=lambda x: x is None)
    """An earlier release, whose defaults fill in `params`. A run that it stored has them anyway."""

    @field_validator("defaults", mode="before")
    @classmethod
    def _as_text(cls, release: Any) -> Any:
        return str(release) if isinstance(release, float) else release

    @field_validator("name")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        BACKENDS[name]
        return name


class RolloutConfig(Settings):
    """How much experience goes into an update, and into the run."""

    window_steps: Count = 64
    """Steps per update. The end of a window ends nothing."""
    total_steps: Count = 1024
    """Steps that the whole run collects."""
    auto_reset: bool = False
    """Start a new episode when one ends. When off, the end of an episode stops the run."""
    num_envs: Count = 1
    """Parallel environments. Every number of steps counts over all of them."""

    @model_validator(mode="after")
    def _copies_share_steps(self) -> Self:
        check_multiple(("window_steps",), self.window_steps, self.num_envs)
        check_multiple(("total_steps",), self.total_steps, self.num_envs)
        return self


class RegimeConfig(Settings):
    """Which provider labels the run, and may drive it."""

    provider: Label = "constant"
    """A registered provider."""
    params: FreeForm = Field(default_factory=dict)
    """The provider's constructor arguments."""


class RunConfig(Settings):
    """The run's identity and outputs."""

    name: Label = "run"
    """Becomes the rows' `run_id`."""
    seed: Natural | None = None
    """Seeds the environment and nothing else. When unset, one is drawn and recorded."""
    task: Label | None = None
    """The task label, when a sweep varies one."""
    policy_id: Label | None = None
    """A recorded identity for the policy."""
    algorithm_id: Label | None = None
    """The family that comparisons group on. When unset, `algorithm.name`."""
    output_dir: PathText | None = None
    """The directory to write `<name>/traces.jsonl` under."""
    trace_path: PathText | None = None
    """The exact trace file. It overrides `output_dir`."""
    device: Literal["cpu", "gpu"] = "cpu"
    """Where the learner and compiled environments run."""
    threads: Count = 1
    """Threads for numerical work. Equal bytes need an equal count."""
    start_from: PathText | None = None
    """A run directory or checkpoint whose policy this run starts with."""
    inputs: list[PathText] = Field(default_factory=list)
    """Files, folders or glob patterns that the environment depends on, besides those detected."""
    ignored_inputs: list[PathText] = Field(default_factory=list)
    """Files, folders or glob patterns that the run reads, and whose changes do not matter."""


class RewardConfig(Settings):
    """Hands scoring to a reward specification."""

    spec: Any
    """A registered name, an inline specification, or the path of a YAML or JSON file."""

    @field_validator("spec")
    @classmethod
    def _is_name_or_mapping(cls, spec: Any) -> Any:
        if isinstance(spec, Settings):
            return spec.to_dict()
        if isinstance(spec, PurePath):
            return str(spec)
        if not spec or not isinstance(spec, str | Mapping):
            raise ValueError("give a name, a path or a mapping: there is no default reward")
        return spec


class CheckpointConfig(Settings):
    """When a run with somewhere to write saves itself. It also does at its end and on a signal."""

    every_steps: Count | None = None
    """Save at each multiple of this many steps."""
    every_seconds: Positive | None = 60.0
    """Save when this long has passed since the last save. Null turns the timer off."""
    keep_last: Count = 2
    """How many checkpoints to keep."""
    replay: bool | None = None
    """Whether an environment without `state_dict` may be restored by resetting it and replaying its
    actions. When unset, the value of `rollout.auto_reset`."""


class EvaluationConfig(Settings):
    """Scores the frozen policy on every regime, in an environment of its own."""

    episodes: Count | None = None
    """Episodes per score. When this and `steps` are unset: 10, if `rollout.auto_reset` is on."""
    steps: Count | None = None
    """Steps per score, for an environment that never ends. Otherwise 2,000 when both are unset."""
    warmup_steps: Natural = 0
    """Steps taken, and not scored, before `steps`."""
    num_envs: Count = 1
    """Environments that play side by side. `steps` and `warmup_steps` are then taken by each."""
    max_episode_steps: Count = 100_000
    """An episode still going after this many steps is scored as it stands."""
    actions: Literal["greedy", "sampled"] = "greedy"
    """Whether the policy takes its likeliest action or samples one."""
    signal: Label | None = Field(default=None, exclude_if=lambda x: x is None)
    """An `info` key to score in place of the return, here and in the tables and curves."""
    per_episode: bool | None = Field(default=None, exclude_if=lambda x: x is None)
    """Count `signal` once for each episode, as its largest value, and not at every step. When
    unset, this holds for a key with `success` in its name."""
    regimes: list[Label] | None = None
    """The regimes to probe. When unset, all of them."""
    every_steps: Count | None = None
    """Also score at each multiple of this many steps."""
    after_segments: bool = True
    """Score the untrained policy, and the policy at the end of each segment."""
    seed: Natural = 0
    """Seeds the evaluation's environment and actions, afresh for every score."""

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if self.episodes is not None and self.steps is not None:
            raise SettingError(("steps",), "give episodes or steps, not both")
        if self.per_episode is not None and self.signal is None:
            raise SettingError(("per_episode",), "says how to count a signal. Give one")
        return self

    @field_validator("signal")
    @classmethod
    def _is_an_info_key(cls, signal: str | None) -> str | None:
        if signal in ("return", "reward"):
            raise ValueError(f"names an info key. To score the {signal}, leave it out")
        return signal and signal.removeprefix("info.")


class TraceConfig(Settings):
    """What the trace holds."""

    level: Literal["steps", "windows"] = "steps"
    """A row per step, or per-window sums split at shifts."""
    compress: bool = False
    """Write the trace with gzip."""
    info_keys: list[Label] = Field(default_factory=list)
    """Numeric `info` keys to record at every step."""
    tensorboard: bool = False
    """Mirror returns, updates and evaluations into the run directory's `tensorboard/`."""


class ExperimentConfig(DocumentModel):
    """One run, fully specified."""

    env: EnvConfig
    """Which environment to build."""
    algorithm: AlgorithmConfig
    """Which backend trains, and with what."""
    rollout: RolloutConfig = Field(default_factory=RolloutConfig)
    """How much experience per update, and in total."""
    regime: RegimeConfig = Field(default_factory=RegimeConfig)
    """Which provider labels the run, and may drive it."""
    run: RunConfig = Field(default_factory=RunConfig)
    """Identity and outputs."""
    reward: RewardConfig | None = None
    """Hands scoring to a reward specification. Without it the environment scores itself."""
    checkpoint: CheckpointConfig = Field(default_factory=CheckpointConfig)
    """When the run saves itself."""
    evaluation: EvaluationConfig | None = None
    """Frozen-policy evaluation. Without it there is none."""
    trace: TraceConfig = Field(default_factory=TraceConfig)
    """What the trace holds."""
    hooks: Hooks = Field(default_factory=list, exclude_if=lambda hooks: not hooks)
    """Trackers and callbacks, each a registered name or a factory."""

    @classmethod
    def from_document(cls, document: Document) -> Self:
        if isinstance(document.data, dict):
            for section in document.data:
                # A bare `reward:` names the section, which an explicit null does not.
                if document.source.spelling((section,)) == "":
                    document.data[section] = {}
            document.data.pop(CHECKSUMS, None)  # a stored configuration's, which compiling renews
            read_recorded_variables(document)
            with document.source.locating():
                refuse_unknown_inline_keys(document)
        return super().from_document(document)

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        if key in ("base", "families", "seeds"):
            return "unknown key. This looks like a sweep: run it with --matrix"
        for section, field in cls.model_fields.items():
            if key in getattr(field.annotation, "model_fields", ()):
                return f"unknown key here. Did you mean {section}.{key}?"
        return super().explain_unknown(key)

    @model_validator(mode="after")
    def _name_the_family(self) -> Self:
        if self.run.algorithm_id is None:
            named = self.run.model_copy(update={"algorithm_id": self.algorithm.name})
            object.__setattr__(self, "run", named)
        return self


def followed_schedules(document: Document) -> list[KeyPath]:
    """The places of the schedules that Sealegs reads itself."""
    is_own_env = str(document.at(("env", "id"))).startswith("sealegs/")
    return [("regime", "params", "schedule"), *[("env", "kwargs", "schedule")] * is_own_env]


def read_recorded_variables(document: Document) -> None:
    """Read each `${env:NAME}` outside the free-form settings. A run records those values."""

    def read(text: str, path: KeyPath) -> Any:
        if path in followed_schedules(document):  # a file's name, which its contents replace
            return expand_publicly(text, path)
        is_free_form = not {"kwargs", "params"}.isdisjoint(path) or "spec" in path[:-1]
        return text if is_free_form else expand_publicly(text, path)

    # A schedule that is written out has none of these, and may be very long.
    schedule = document.at(("regime", "params", "schedule"))
    data = document.data
    if isinstance(schedule, dict):
        data = data | {"regime": data["regime"] | {"params": None}}
    with document.source.locating():
        data = expand_all(data, read)
    if isinstance(schedule, dict):
        data["regime"]["params"] = document.data["regime"]["params"]
    document.data = data
