"""Which runs can share their compiled programs, and which code a run depends on."""

import json
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from sealegs.config.factories import resolve
from sealegs.config.plain_data import writable
from sealegs.config.plugins import loaded_plugins
from sealegs.config.registry import BACKENDS, METHODS, PROVIDERS, REWARD_COMPONENTS, Entry
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.layers import layers
from sealegs.training.compiling import CompiledExperiment
from sealegs.training.engine import Programs
from sealegs.training.stage import Stage

_MAX_ENTRIES = 16


class ProgramCache:
    """Lets a series of runs skip tracing and compiling what an earlier one already has.

    It cannot see a class being defined again, so keep one no longer than the code stays the same.
    """

    def __init__(self) -> None:
        self._programs: dict[str, Programs] = {}

    def programs_for(self, stage: Stage, role: str) -> Programs:
        key = json.dumps([role, writable(_program_settings(stage))])
        self._programs[key] = self._programs.pop(key, {})
        if len(self._programs) > _MAX_ENTRIES:
            del self._programs[next(iter(self._programs))]
        return self._programs[key]


def _program_settings(stage: Stage) -> list[Any]:
    """Whatever can end up as a constant in compiled code. Seeds and axis values cannot."""
    config = stage.config
    algorithm = config.algorithm.to_dict()
    # A plugin might close over its seed, against the rules, and must not get another run's.
    if all(entry.is_built_in for entry in _learning_entries(config)):
        algorithm["params"] = _without_seeds(algorithm["params"])
    sections = [config.env, config.rollout, config.reward, config.trace]
    evaluation = config.evaluation and _without_seeds(config.evaluation.to_dict())
    labels = stage.task.regimes if getattr(stage.env, "regime_labels", ()) else None
    regimes = [labels, len(stage.task.regimes), sorted(stage.axes), sorted(stage.distortions)]
    regimes.append(sorted(name for name, axis in stage.axes.items() if axis.ends_episode))
    habits = [stage.driver.waits_for_episode_end, stage.provider.observes, config.run.device]
    return [
        algorithm,
        [section and section.to_dict() for section in sections],
        evaluation,
        regimes,
        habits,
    ]


def _without_seeds(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _without_seeds(v) for k, v in value.items() if k.rpartition("_")[2] != "seed"}
    return list(map(_without_seeds, value)) if isinstance(value, list) else value


def _learning_entries(config: CompiledExperiment) -> Iterator[Entry]:
    backend = BACKENDS[config.algorithm.name]
    yield backend
    if backend.is_built_in:
        yield from (
            METHODS[method["name"]] for method in config.algorithm.params.get("methods", ())
        )


def user_code(stage: Stage) -> Iterator[Any]:
    """The modules, classes and functions from outside Sealegs that this run uses."""
    config = stage.config
    yield from (sys.modules[name] for name in loaded_plugins().values() if name in sys.modules)
    entries = [*_learning_entries(config), PROVIDERS[config.regime.provider]]
    if config.reward is not None:
        entries += [REWARD_COMPONENTS[each["type"]] for each in config.reward.spec["components"]]
    yield from (entry.load() for entry in entries if not entry.is_built_in)
    yield from _env_classes(stage)
    yield from code_among(config.env.to_dict(), config.algorithm.to_dict())


def world_code(stage: Stage) -> Iterator[Any]:
    """The part of `user_code` that decides the environment's steps and rewards."""
    config = stage.config
    yield from _env_classes(stage)
    yield from code_among(config.env.to_dict())
    entries = [] if stage.provider.observes else [PROVIDERS[config.regime.provider]]
    if config.reward is not None:
        entries += [REWARD_COMPONENTS[each["type"]] for each in config.reward.spec["components"]]
        yield from code_among(config.reward.to_dict())
    yield from (entry.load() for entry in entries if not entry.is_built_in)


def env_layers(stage: Stage) -> Iterator[Any]:
    """The environment and its wrappers, in every variant."""
    for env in getattr(stage.env, "variants", {"": stage.env}).values():
        yield from [env] if isinstance(env, CompiledEnv) else layers(env)


def _env_classes(stage: Stage) -> Iterator[type]:
    return (x for x in map(type, env_layers(stage)) if not x.__module__.startswith("gymnasium."))


def code_among(*values: Any) -> Iterator[Any]:
    """The functions, the classes and the objects' classes among `values`, and what they name."""
    for value in values:
        if isinstance(value, dict | list):
            yield from code_among(*(value.values() if isinstance(value, dict) else value))
        elif isinstance(value, FunctionType | type):
            yield value
        elif isinstance(value, str):
            module, _, name = value.partition(":")
            if name and hasattr(sys.modules.get(module), name.partition(".")[0]):
                yield resolve(value)
        elif hasattr(value, "__dict__"):
            yield type(value)
