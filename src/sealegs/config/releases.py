"""The defaults of an earlier release, with which the runs that it stored go on."""

from collections.abc import Mapping
from typing import Any

_NO_MEMORY = {"memory": None, "memory_size": 64, "sequence_steps": 16, "head_per_regime": False}
_PPO_ADDED = _NO_MEMORY | {"buffer_steps": None}
_PPO_CHANGED = {"learning_rate": 3e-4, "epochs": 4, "minibatch_size": 64, "entropy_weight": 0.01}

_ADDED: dict[str, Mapping[str, Any]] = {
    **dict.fromkeys(("ppo", "ppo_ewc", "ppo_lcm"), _PPO_ADDED),
    "dqn": _NO_MEMORY | {"told_regime": False, "reward_rms": None},
}
"""For each backend: the params that 0.1 lacked, at the values that behave as it did."""
_CHANGED: dict[str, Mapping[str, Any]] = {
    **dict.fromkeys(("ppo", "ppo_ewc", "ppo_lcm"), _PPO_CHANGED),
    "dqn": {"layer_norm": False},
}


def earlier_defaults(algorithm: Mapping[str, Any]) -> dict[str, Any]:
    """The params that an `algorithm` section takes from the release that its `defaults` names."""
    if algorithm.get("defaults") is None:
        return {}
    return {**_ADDED.get(algorithm["name"], {}), **_CHANGED.get(algorithm["name"], {})}


def upgraded_algorithm(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored `algorithm` section as this release would have written it."""
    added = _ADDED.get(stored["name"], {})
    if added.keys() <= stored["params"].keys():
        return dict(stored)
    return {**stored, "params": {**added, **stored["params"]}, "defaults": "0.1"}


def as_first_stored(algorithm: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `upgraded_algorithm`, by which 0.1 named a run's directory."""
    added = _ADDED.get(algorithm["name"], {})
    params = {k: x for k, x in algorithm["params"].items() if k not in added or added[k] != x}
    return {**algorithm, "params": params}
