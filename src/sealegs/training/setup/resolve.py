"""The compile boundary: defaults, the document and the command line merge here, once.

Nothing here imports JAX or a user's factory, so a document's mistakes are found at once.
"""

import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from sealegs.config.documents import Document, read_document
from sealegs.config.parsing.source import Mark, Source, within
from sealegs.config.registry import BACKENDS, PROVIDERS, Registry
from sealegs.config.releases import as_first_stored, earlier_defaults
from sealegs.config.schemas.experiment import ExperimentConfig, followed_schedules
from sealegs.config.schemas.schedule import check_multiple
from sealegs.config.values.credentials import remember_credentials
from sealegs.config.values.frozen import thaw
from sealegs.config.values.plain_data import as_json_data
from sealegs.config.values.secrets import Secrets, comparable
from sealegs.errors import SettingError
from sealegs.records.layout import RunPaths, default_directory, folder_name
from sealegs.redaction import redact
from sealegs.rewards.specs import compile_reward_spec
from sealegs.training.setup.schedules import compile_schedules, inline_schedule

ExperimentLike = ExperimentConfig | Mapping[str, Any] | str | Path


class CompiledExperiment(ExperimentConfig):
    """An experiment with every default filled in and every file inlined.

    Its fields hold credentials and the values of variables. `to_dict` holds neither.
    """

    _secrets: Secrets = PrivateAttr(default_factory=Secrets)
    _given_params: frozenset[str] = PrivateAttr(default=frozenset())

    @property
    def secrets(self) -> Secrets:
        return self._secrets

    def to_dict(self) -> dict[str, Any]:
        """The experiment as a run stores it, with `${env:NAME}` in place of each credential."""
        return self._secrets.stored(super().to_dict())

    def to_document(self) -> Document:
        return Document(self._secrets.written(super().to_dict()), self.source.copy())

    def __setstate__(self, state: dict[Any, Any]) -> None:
        super().__setstate__(state)
        self._secrets.remember()  # this may be a worker process

    def __repr__(self) -> str:
        return redact(super().__repr__())

    __str__ = __repr__

    def replace_run(self, **fields: Any) -> "CompiledExperiment":
        """The same experiment with other values in its `run` section."""
        return self.model_copy(update={"run": self.run.parse(self.run.to_dict() | fields)})

    def with_seed(self) -> "CompiledExperiment":
        """The same experiment, with a seed drawn if it has none."""
        return self if self.run.seed is not None else self.replace_run(seed=secrets.randbits(31))

    def with_defaults_of(self, release: str | None) -> "CompiledExperiment":
        """The same experiment, with that release's values for the params that it leaves unset."""
        if release is None or self.algorithm.defaults is not None:
            return self
        section: dict[str, Any] = self.algorithm.to_dict() | {"defaults": release}
        earlier = earlier_defaults(section).items()
        section["params"] |= {key: x for key, x in earlier if key not in self._given_params}
        return self.model_copy(update={"algorithm": self.algorithm.parse(section)})

    def paths(self) -> RunPaths | None:
        """Where the document says that the run goes, if it does."""
        if self.run.trace_path is not None:
            return RunPaths.beside_trace(Path(self.run.trace_path).expanduser())
        if self.run.output_dir is None:
            return None
        directory = Path(self.run.output_dir).expanduser() / folder_name(self.run.name)
        return RunPaths.in_directory(directory, compress=self.trace.compress)

    def default_paths(self) -> RunPaths:
        """Where the command puts a run that names no place. A longer run gets the same one."""
        directory = default_directory(self.run.name, identity(self.to_dict()))
        # Version 0.1 named the directory after its own defaults, and the credentials too.
        first = ExperimentConfig.to_dict(self.with_defaults_of("0.1"))
        first["algorithm"] = as_first_stored(first["algorithm"])
        older = default_directory(self.run.name, _identifying(first))
        if older.exists() and not directory.exists():
            directory = older
        return RunPaths.in_directory(directory, compress=self.trace.compress)


def compile_experiment(
    experiment: ExperimentLike | Document, assignments: Iterable[str] = (), seed: int | None = None
) -> CompiledExperiment:
    """Merge an experiment with `--set` assignments, `--seed` and every component's defaults."""
    if isinstance(experiment, CompiledExperiment) and not assignments and seed is None:
        return experiment
    document = _as_document(experiment)
    remember_credentials(document.data)  # a refusal may quote them
    for assignment in assignments:
        document.assign(assignment)
        remember_credentials(document.data)
    if seed is not None:
        with document.source.locating():
            document.put(("run", "seed"), Document(seed, Source(marks={(): Mark("--seed")})))
    config = ExperimentConfig.from_document(document)
    document, private = config.to_document(), Secrets()
    with document.source.locating():
        schedules = followed_schedules(document)
        for path in schedules[config.regime.provider != "scheduled" :]:
            inline_schedule(document, path)
        document.data = private.read_typed(document.data, schedules)
        section = document.data["algorithm"]
        section["params"] = earlier_defaults(section) | section["params"]
        _compile_params(document, BACKENDS, "algorithm", "name")
        compile_schedules(document, config)
        _compile_params(document, PROVIDERS, "regime", "provider")
        if config.reward is not None:
            compile_reward_spec(document, ("reward", "spec"))
        if config.evaluation is not None and (signal := config.evaluation.signal):
            _trace_signal(document.data, signal)
        if config.run.start_from is not None:
            document.data["run"]["start_from"] = document.source.beside(config.run.start_from)
        for key in ("inputs", "ignored_inputs"):
            document.data["run"][key] = list(map(document.source.beside, getattr(config.run, key)))
        for section in ("checkpoint", "evaluation"):  # all envs pause together
            path = (section, "every_steps")
            check_multiple(path, document.at(path) or 0, config.rollout.num_envs)
        document.data = private.read_rest(document.data)
    compiled = CompiledExperiment.from_document(document)
    compiled._secrets, compiled._given_params = private, frozenset(config.algorithm.params)
    return compiled


def identity(experiment: Mapping[str, Any]) -> dict[str, Any]:
    """What makes two experiments the same.

    That is everything but length, checkpoints, hooks, paths, hardware and credentials.
    """
    return comparable(_identifying(experiment))


def _identifying(experiment: Mapping[str, Any]) -> dict[str, Any]:
    data: dict[str, Any] = as_json_data(experiment)
    del data["checkpoint"], data["rollout"]["total_steps"]
    data["algorithm"].pop("defaults", None)
    data.pop("hooks", None)
    for key in ("output_dir", "trace_path", "threads", "device", "inputs", "ignored_inputs"):
        data["run"].pop(key, None)
    return data


def _as_document(experiment: ExperimentLike | Document) -> Document:
    if isinstance(experiment, Document):
        return experiment
    if isinstance(experiment, ExperimentConfig):
        return experiment.to_document()
    if isinstance(experiment, Mapping):
        return Document(thaw(experiment))
    return read_document(experiment)


def _trace_signal(data: dict[str, Any], signal: str) -> None:
    data["trace"]["info_keys"] = list(dict.fromkeys([*data["trace"]["info_keys"], signal]))
    is_episodic = data["rollout"]["auto_reset"]
    per_episode = data["evaluation"].setdefault("per_episode", is_episodic and "success" in signal)
    if per_episode and not is_episodic:
        raise SettingError(("evaluation", "per_episode"), "needs rollout.auto_reset")


def _compile_params(document: Document, registry: Registry, section: str, key: str) -> None:
    name = document.data[section][key]
    with within(section, key):
        model = registry[name].settings_model()
    for field in model.file_fields if model else ():
        document.inline((section, "params", field))
    with within(section, "params"):
        params, source = document.data[section]["params"], document.source.under(section, "params")
        document.data[section]["params"] = registry.compile(name, params, source)
