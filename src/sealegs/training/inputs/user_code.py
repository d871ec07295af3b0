"""Which of the user's modules, classes and functions a run depends on."""

import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from sealegs.config.factories import resolve
from sealegs.config.plugins import loaded_plugins
from sealegs.config.registry import (
    BACKENDS,
    METHODS,
    PROVIDERS,
    REWARD_COMPONENTS,
    REWARD_MODELS,
    Entry,
)
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.layers import layers
from sealegs.training.setup.env_setup import EnvSetup
from sealegs.training.setup.resolve import CompiledExperiment


def learning_entries(config: CompiledExperiment) -> Iterator[Entry]:
    backend = BACKENDS[config.algorithm.name]
    yield backend
    if backend.is_built_in:
        yield from (
            METHODS[method["name"]] for method in config.algorithm.params.get("methods", ())
        )
    yield from (REWARD_MODELS[x["name"]] for x in config.algorithm.params.get("reward_models", ()))


def user_code(setup: EnvSetup) -> Iterator[Any]:
    """The modules, classes and functions from outside Sealegs that this run uses."""
    config = setup.config
    yield from (sys.modules[name] for name in loaded_plugins().values() if name in sys.modules)
    entries = [*learning_entries(config), PROVIDERS[config.regime.provider]]
    if config.reward is not None:
        entries += [REWARD_COMPONENTS[each["type"]] for each in config.reward.spec["components"]]
    yield from (entry.load() for entry in entries if not entry.is_built_in)
    yield from _env_classes(setup)
    yield from code_among(config.env.to_dict(), config.algorithm.to_dict())


def env_code(setup: EnvSetup) -> Iterator[Any]:
    """The part of `user_code` that decides the environment's steps and rewards."""
    config = setup.config
    yield from _env_classes(setup)
    yield from code_among(config.env.to_dict())
    entries = [] if setup.provider.observes else [PROVIDERS[config.regime.provider]]
    if config.reward is not None:
        entries += [REWARD_COMPONENTS[each["type"]] for each in config.reward.spec["components"]]
        yield from code_among(config.reward.to_dict())
    yield from (entry.load() for entry in entries if not entry.is_built_in)


def env_layers(setup: EnvSetup) -> Iterator[Any]:
    """The environment and its wrappers, in every variant."""
    for env in getattr(setup.env, "variants", {"": setup.env}).values():
        yield from [env] if isinstance(env, CompiledEnv) else layers(env)


def _env_classes(setup: EnvSetup) -> Iterator[type]:
    return (x for x in map(type, env_layers(setup)) if not x.__module__.startswith("gymnasium."))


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
