"""From a backend's name and settings to its algorithm."""

import numbers
from collections.abc import Mapping
from typing import Any

from sealegs.algorithms.base import LABELS, Algorithm
from sealegs.algorithms.reward_models.algorithm import WithRewardModels
from sealegs.algorithms.task import Task
from sealegs.config.factories import named_parameters
from sealegs.config.parsing.source import within
from sealegs.config.registry import BACKENDS
from sealegs.config.schemas.experiment import AlgorithmConfig
from sealegs.errors import InputError, SettingError


def whole_number(value: Any, name: str) -> int:
    """`value` as an `int`. It may be one of NumPy's integers, or a float such as 1e5."""
    number: Any = value if type(value) is not bool and isinstance(value, numbers.Real) else -1
    if not number >= 0 or number % 1 != 0:
        raise InputError(f"{name} must be a whole number, 0 or more, and is {value!r}")
    return int(number)


def algorithm_section(
    name: str, params: Mapping[str, Any], policy: Any, seed: int
) -> AlgorithmConfig:
    """A document's `algorithm` section, with every default, from an `Agent`'s arguments."""
    entry, params = BACKENDS[name], dict(params)
    model = entry.settings_model()
    if "seed" in (model.model_fields if model else named_parameters(entry.load())):
        params["seed"] = seed
    for key in params.keys() & {"optimizer", "memory", "critic"}:
        params[key] = _by_name(params[key], key)
    policy = {"id": policy} if isinstance(policy, str) or callable(policy) else policy
    policy = _by_name(policy, "policy")
    compiled = BACKENDS.compile(name, params)
    return AlgorithmConfig.parse({"name": name, "params": compiled, "policy": policy})


def build_algorithm(section: AlgorithmConfig, task: Task) -> Algorithm:
    """Its errors have the paths of a document."""
    with within("algorithm", "params"):
        algorithm: Algorithm = BACKENDS.build(section.name, section.params, task)
    if not isinstance(algorithm, Algorithm):
        raise SettingError(("algorithm", "name"), "must subclass sealegs.algorithms.Algorithm")
    if models := section.params.get("reward_models"):
        with within("algorithm", "params"):
            algorithm = WithRewardModels(algorithm, models)
    if section.policy is not None and not algorithm.takes_policy:
        raise SettingError(("algorithm", "policy"), f"{section.name} takes no policy")
    if LABELS in algorithm.privileges and len(task.regimes) < 2:
        raise SettingError(
            ("algorithm", "params"),
            "a learner can be told the regime only under a schedule, or as an Agent with regimes",
        )
    return algorithm


def _by_name(factory: Any, key: str) -> Any:
    """A saved agent holds no code, only the name by which it is found again."""
    if isinstance(factory, Mapping) and "id" in factory:
        return {**factory, "id": _by_name(factory["id"], key)}
    if not callable(factory):
        return factory
    name = getattr(factory, "__qualname__", "<")
    if "<" in name:
        problem = "give a function or a class that is defined at the top level of a module"
        raise SettingError((key,), problem)
    return f"{factory.__module__}:{name}"
