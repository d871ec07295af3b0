"""From a `main_config` to the experiment that it describes."""

import math
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sealegs.algorithms.off_policy.settings import OffPolicySettings
from sealegs.config.documents import Document
from sealegs.config.parsing.source import within
from sealegs.config.python.compile import Merged, merge_defaults
from sealegs.config.python.component_types import SLOTS
from sealegs.config.python.defaults import merge, sealed
from sealegs.config.python.exp_name import plain_name
from sealegs.config.python.flat_fields import TOP_LEVEL, other_spellings
from sealegs.config.registry import BACKENDS
from sealegs.config.settings import Count, Natural, PathText
from sealegs.config.values.frozen import FrozenDict
from sealegs.config.values.live_objects import CONFIGURATION_MODULE
from sealegs.config.values.variables import expand_all, expand_publicly, holds_credential
from sealegs.entry.buffers import NaiveReplayBuffer
from sealegs.entry.env_sections import EnvSection
from sealegs.entry.environments import GymnasiumEnv
from sealegs.entry.policies import Policy
from sealegs.entry.policy_sections import activation_name
from sealegs.entry.reward_models import RndRewardModel, check_interface
from sealegs.entry.sections import Component, Section
from sealegs.entry.unknown_keys import unread_keys
from sealegs.errors import KeyPath, SealegsWarning, SettingError, dotted
from sealegs.training.setup.resolve import CompiledExperiment, compile_experiment

NATIVE_SECTIONS = ("regime", "reward", "evaluation", "checkpoint", "trace", "run")
"""Sections of an experiment document that a `main_config` may carry as they are."""

UNLIMITED_STEPS = 10**10
_SET_BY = {
    ("run", "seed"): "seed",
    ("run", "output_dir"): "exp_name",
    ("run", "trace_path"): "exp_name",
}
_BUFFER = SLOTS["replay_buffer"].path


class MainSection(Section):
    """The top level of a `main_config`."""

    inert = ("env", "policy", "model", "reward_model", *TOP_LEVEL, *NATIVE_SECTIONS)

    exp_name: PathText = "default_experiment"
    """The run directory."""
    seed: Natural = 0
    """Seeds the environment, the evaluation and the learner."""
    max_env_step: Count = UNLIMITED_STEPS
    """The run finishes with the round in which it has taken this many steps."""
    max_train_iter: Count | None = None
    """Or with the round in which it has taken this many gradient steps."""


@dataclass(frozen=True)
class Translation:
    cfg: FrozenDict
    """The compiled `main_config`, with its types."""
    experiment: CompiledExperiment
    policy: Policy
    stop_value: float | None


def translate(document: Document) -> Translation:
    """Compile a document that `as_document` read. It imports no JAX, and writes nothing."""
    with document.source.locating():
        document.data = expand_all(document.data, _read_typed_variables)
        reader = _Reader(document)
        native = reader.experiment()
    experiment, data = compile_experiment(native), reader.document.data
    # With their files inlined, so that the saved configuration stands alone.
    compiled = experiment.to_document().data
    data |= {name: compiled[name] for name in ("regime", "reward") if name in data}
    if reader.unread:
        message = f"nothing reads {', '.join(map(dotted, reader.unread))}"
        warnings.warn(message, SealegsWarning, stacklevel=3)
    return Translation(sealed(data), experiment, reader.policy, reader.env_fields.stop_value)


def is_off_policy(backend: str) -> bool:
    return issubclass(BACKENDS[backend].settings_model() or object, OffPolicySettings)


def _read_typed_variables(text: str, path: KeyPath) -> Any:
    """Read the variables in the fields that are checked here. The experiment reads the others."""
    if path[0] == "env":
        is_typed = path[1:] in [*EnvSection.places(), ("env_id",), ("act_scale",), ("continuous",)]
    else:
        is_typed = path[0] in MainSection.model_fields or (
            path[0] in ("policy", *TOP_LEVEL) and not holds_credential(text, path)
        )
    return expand_publicly(text, path) if is_typed else text


class _Reader:
    """Builds each type from its section, and keeps the keys that none of them reads."""

    def __init__(self, document: Document) -> None:
        self.main = MainSection.parse(document.data)
        self.unread = unread_keys(self.main.unknown_keys())
        written = {name: x for name, x in document.data.items() if name in TOP_LEVEL}
        self.unread += [(name,) for name, x in written.items() if not isinstance(x, Mapping)]
        self._merged = _with_defaults(document)
        self.document = self._merged.document
        self._env_reward_models: list[dict[str, Any]] = []
        with within("policy"):
            self.policy = self._class("policy", Policy)(self.document.data["policy"])
        self._review("policy", self.policy)
        with within("env"):
            self.env_fields = EnvSection.parse(self.document.data["env"])

    def experiment(self) -> Document:
        fields, num_envs = self.policy.fields, self.env_fields.collector_env_num
        if fields.collect.n_sample is None:
            raise SettingError(("policy", "collect", "n_sample"), "is required, and has no default")
        window = math.ceil(fields.collect.n_sample / num_envs) * num_envs
        rollout = {"window_steps": window, "total_steps": window * self._rounds(window)}
        data = {
            "env": self._env(),
            "algorithm": self._algorithm(window),
            "rollout": rollout | {"num_envs": num_envs, "auto_reset": True},
            "evaluation": self._evaluation(window),
            "run": {
                "name": plain_name(Path(self.main.exp_name)),
                "seed": self.main.seed,
                "start_from": fields.learn.learner.hook.load_ckpt_before_run or None,
            },
        }
        for path, setting in _SET_BY.items():
            if self.document.at(path) is not None:
                raise SettingError(path, f"in a main_config, {setting} says this")
        own = {name: x for name, x in self.document.data.items() if name in NATIVE_SECTIONS}
        return Document(merge(data, own), self.document.source.copy())

    def _rounds(self, window: int) -> int:
        rounds = -(-self.main.max_env_step // window)
        if self.main.max_train_iter is None:
            return rounds
        idle: int = max(self.policy.warmup_steps() - 1, 0) // window
        return min(rounds, idle - (-self.main.max_train_iter // self.policy.gradient_steps(window)))

    def _evaluation(self, window: int) -> dict[str, Any]:
        every = self.policy.fields.eval.evaluator.eval_freq
        by_steps = self.document.at(("evaluation", "steps")) is not None
        return {
            "episodes": None if by_steps else self.env_fields.n_evaluator_episode,
            "num_envs": min(self.env_fields.evaluator_env_num, self.env_fields.n_evaluator_episode),
            "every_steps": window * math.ceil(every / self.policy.gradient_steps(window)),
            "seed": self.main.seed,
        }

    def _env(self) -> dict[str, Any]:
        kind, section = self._merged.classes["env"], self.document.data["env"]
        env: dict[str, Any]
        if issubclass(kind, GymnasiumEnv):
            with within("env"):
                stock = kind(section)
                env, terminates = stock.env(), stock.terminates
            self._review("env", stock)
            self._env_reward_models = stock.reward_models()
            if (
                math.prod(self.policy.fields.model.obs_shape or ())
                == stock.former_observation_size()
            ):
                self.policy = type(self.policy)(
                    merge(self.policy.cfg, {"model": {"obs_shape": None}})
                )
        else:
            kwargs = _own_class(kind, section)
            env = {"id": "sealegs.entry.own_env:make", "kwargs": kwargs, "wrappers": []}
            terminates = True
        if terminates and self.policy.fields.learn.ignore_done:
            env["wrappers"].append("sealegs.entry.wrappers:IgnoreDone")
        return env

    def _algorithm(self, window: int) -> dict[str, Any]:
        with within("policy"):
            algorithm: dict[str, Any] = self.policy.algorithm(self.main.seed)
            params = algorithm.get("params", {}) | self.policy.window_params(window)
            settings = BACKENDS[algorithm["name"]].settings_model()
        if is_off_policy(algorithm["name"]) and "replay_buffer" in self._merged.classes:
            params = self._buffer(params.get("prioritized", False)).params() | params
        else:
            self.unread += [(x,) for x in ("buffer", "replay_buffer") if x in self.document.data]
        models = self._reward_models()
        if settings is not None and "reward_models" in settings.model_fields:
            models = [*self._env_reward_models, *models, *params.get("reward_models", ())]
        algorithm["params"] = params | ({"reward_models": models} if models else {})
        if (model := self.document.at(("model",))) is not None:
            if not hasattr(model, "forward"):
                problem = "expected a PyTorch module. The network's settings go in policy.model"
                raise SettingError(("model",), problem)
            factory = "sealegs.entry.own_model:Unwrapped"
            algorithm["policy"] = {"id": factory, "kwargs": {"model": model}}
            if algorithm["name"] == "dqn":
                algorithm["params"]["dueling"] = False  # its outputs are the action values
        return algorithm

    def _reward_models(self) -> list[dict[str, Any]]:
        if not (section := self.document.at(("reward_model",))):
            return []
        with within("reward_model"):
            kind = self._class("reward_model", object)
            if not issubclass(kind, RndRewardModel):
                check_interface(kind)
                return [{"name": "own_class", **_own_class(kind, section)}]
            entry = (model := kind(section)).entry()
        self._review("reward_model", model)
        return [entry]

    def _buffer(self, priority: bool) -> NaiveReplayBuffer:
        with within(*_BUFFER):
            kind = self._class("replay_buffer", NaiveReplayBuffer)
            for method in ("push", "sample", "update"):
                if getattr(kind, method) is not getattr(NaiveReplayBuffer, method):
                    problem = f"{kind.__name__} has its own {method}, which only your loop can call"
                    raise SettingError(("type",), problem)
            buffer: NaiveReplayBuffer = kind(self.document.at(_BUFFER), priority=priority)
        self._review("replay_buffer", buffer)
        return buffer

    def _class(self, slot: str, base: type) -> Any:
        kind = self._merged.classes.get(slot)
        if kind is None:
            raise SettingError(("type",), "is required: name it in create_config")
        if not issubclass(kind, base):
            problem = f"{kind.__name__} must subclass sealegs.entry.{base.__name__}"
            raise SettingError(("type",), problem)
        return kind

    def _review(self, slot: str, component: Component) -> None:
        path: KeyPath = SLOTS[slot].path
        defaults = Document(self._merged.defaults).at(path)
        spellings = other_spellings(defaults) if slot == "policy" else {}
        with within(*path):
            unread = unread_keys(
                (
                    unknown
                    for unknown in component.fields.unknown_keys()
                    if unknown.path not in spellings
                ),
                places=[(*path, *x) for x in (*component.section.places(), *spellings.values())],
                declared=defaults,
                is_built_in=type(component).__module__.startswith("sealegs."),
            )
        self.unread += [(*path, *key) for key in unread]


def _with_defaults(document: Document) -> Merged:
    """The document with every default, in a form that its saved files can rerun."""
    is_typed = document.at(("env", "type")) is not None
    if not is_typed and document.at(("env", "env_id")) is None:
        raise SettingError(("env", "type"), "is required: name it in create_config, or give env_id")
    merged = merge_defaults(document, {} if is_typed else {"env": GymnasiumEnv})
    document = merged.document
    everywhere = {**MainSection.default_config(), "env": EnvSection.default_config()}
    document.data = merge(everywhere, document.data)
    if isinstance(model := document.at(("policy", "model")), Mapping) and "activation" in model:
        document.data["policy"]["model"]["activation"] = activation_name(model["activation"])
    for slot, kind in merged.classes.items():
        if home := _home(kind, document):
            section = document.at(SLOTS[slot].path)
            section["import_names"] = section.get("import_names") or [home]
    return merged


def _own_class(kind: type, section: Mapping[str, Any]) -> dict[str, Any]:
    cfg = {key: x for key, x in section.items() if key != "import_names"}
    return {"cfg": cfg, "defined_in": _definition(kind)}


def _definition(kind: type) -> str | type:
    """A class by its `module:name`, or as itself if it is the configuration's own and has none."""
    if kind.__module__ == CONFIGURATION_MODULE:
        return kind
    return f"{kind.__module__}:{kind.__qualname__.partition('.')[0]}"


def _home(kind: type, document: Document) -> str | None:
    """What another process must import to have a user's class. A script cannot be imported."""
    module = kind.__module__
    if module == "__main__" or module.startswith("sealegs."):
        return None
    if module in sys.modules:
        return module
    file = document.source.marks.get(())  # it is defined in the configuration itself
    return file and str(Path(file.place).absolute())
