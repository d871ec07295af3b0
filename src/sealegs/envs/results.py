"""Checks on what a Gymnasium environment's `reset` and `step` return."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np


class MalformedResult(Exception):
    """The environment returned something that cannot be used. The message says what."""


def checked_reset(result: Any) -> tuple[Any, Mapping[str, Any]]:
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)):
        raise MalformedResult("reset must return (observation, info), as Gymnasium's does")
    return result


def checked_step(result: Any) -> tuple[Any, float, bool, bool, Mapping[str, Any]]:
    """A step's five values, with the reward and the two flags as Python's own types."""
    if not isinstance(result, tuple | list) or len(result) != 5:
        found = f"{len(result)} values" if isinstance(result, tuple | list) else _brief(result)
        advice = ". Split the old `done` into the two flags" if found == "4 values" else ""
        raise MalformedResult(
            f"step returned {found}, and must return "
            f"(observation, reward, terminated, truncated, info){advice}"
        )
    observation, reward, terminated, truncated, info = result
    if not isinstance(info, Mapping):
        raise MalformedResult(f"step returned the info {_brief(info)}, which must be a dict")
    flags = as_flag(terminated, "terminated"), as_flag(truncated, "truncated")
    return observation, as_number(reward, "the reward"), *flags, info


def as_number(value: Any, name: str) -> float:
    """One real number, alone or as the only element of an array."""
    if isinstance(value, float | int | np.floating | np.integer | np.bool_):
        return float(value)
    try:
        number = np.asarray(value).item()
        if not isinstance(number, str | bytes):  # which `float` would parse
            return float(number)
    except (TypeError, ValueError):
        pass
    raise MalformedResult(f"{name} must be one number, and is {_brief(value)}")


def as_flag(value: Any, name: str) -> bool:
    try:
        if (number := as_number(value, name)) in (0, 1):
            return bool(number)
    except MalformedResult:
        pass
    raise MalformedResult(f"{name} must be true or false, and is {_brief(value)}")


def step_signals(info: Mapping[str, Any], reasons: Mapping[str, str]) -> list[float]:
    """The values of the keys of `reasons`, each of which says why its key is needed."""
    if missing := [key for key in reasons if key not in info]:
        published = ", ".join(map(str, info)) or "nothing"
        raise MalformedResult(f"{reasons[missing[0]]}, but info holds {published}")
    return [as_number(info[key], f"info[{key!r}]") for key in reasons]


def reset_signals(info: Mapping[str, Any], keys: Mapping[str, str]) -> list[float]:
    """`step_signals` for a reset, which may leave any of them out."""
    return [as_number(info.get(key, math.nan), f"info[{key!r}]") for key in keys]


def _brief(value: Any) -> str:
    shape = getattr(value, "shape", ())
    return f"an array of shape {tuple(shape)}" if shape else reprlib.repr(value)
