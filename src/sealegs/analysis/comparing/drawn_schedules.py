"""Tells schedules that each seed drew from schedules that were edited between runs.

A run stores the regimes that `generate` or `shuffle` gave it, and not those two sections.
"""

import json
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sealegs.analysis.comparing.config_diff import differing_leaves, leaves
from sealegs.analysis.traces.runs import Run

_NOT_AXES = ("regime_id", "duration_steps", "alias_of")


def could_be_drawn(run: Run, other: Run) -> bool:
    """Whether one document can give these two runs their schedules, by their seeds alone."""
    ours, theirs = run.schedule, other.schedule
    if not (isinstance(ours, Mapping) and isinstance(theirs, Mapping)):
        return False
    if {**ours, "regimes": None} != {**theirs, "regimes": None}:
        return False
    first, second = ours.get("regimes") or [], theirs.get("regimes") or []
    return (
        _counts(first) == _counts(second)
        or (_generated_alike(first, second) and _have_equal_bounds(run, other))
        or not differing_leaves([leaves(first, ()), leaves(second, ())], [run.seed, other.seed])
    )


def _counts(regimes: Sequence[Mapping[str, Any]]) -> Counter[str]:
    return Counter(json.dumps(entry, sort_keys=True, default=str) for entry in regimes)


def _generated_alike(
    first: Sequence[Mapping[str, Any]], second: Sequence[Mapping[str, Any]]
) -> bool:
    both = [*first, *second]
    shapes = {(entry.get("duration_steps"), frozenset(entry)) for entry in both}
    if len(first) != len(second) or len(shapes) != 1 or not all(map(_has_generated_label, both)):
        return False
    for axis in first[0].keys() - set(_NOT_AXES):
        ours, theirs = ([repr(entry[axis]) for entry in each] for each in (first, second))
        is_choice = f"{axis}=" in first[0]["regime_id"]
        is_held = len(first) > 1 and len(set(ours)) == len(set(theirs)) == 1
        if is_held and not is_choice and ours != theirs:
            return False
    return True


def _have_equal_bounds(run: Run, other: Run) -> bool:
    for axis in run.schedule["regimes"][0].keys() - set(_NOT_AXES):
        ours, theirs = _uniform_bounds(run, axis), _uniform_bounds(other, axis)
        if len(ours) != len(theirs) or not np.allclose(ours, theirs, 0, 1e-4 * np.ptp(ours or 0)):
            return False
    return True


def _uniform_bounds(run: Run, axis: str) -> list[float]:
    """The bounds of a `uniform` or `log_uniform` axis that the run's seed drew, or else nothing.

    The draws are repeated as `GenerateConfig.entries` makes them. The values lie on a line in them.
    """
    values = [entry[axis] for entry in run.schedule["regimes"]]
    if not all(isinstance(value, float) for value in values) or len(set(values)) < 3:
        return []
    stream = random.Random(f"{run.seed}/{axis}")
    shares = np.array([stream.random() for _ in values])
    for scaled in (np.array(values), *([np.log(values)] if min(values) > 0 else [])):
        slope, low = np.polyfit(shares, scaled, 1)
        if np.allclose(low + slope * shares, scaled, 1e-8, 1e-8 * abs(slope)):
            return [low, low + slope]
    return []


def _has_generated_label(entry: Mapping[str, Any]) -> bool:
    label = str(entry.get("regime_id"))
    choices = (f"{name}={value}" for name, value in entry.items() if name not in _NOT_AXES)
    return bool(re.fullmatch(r"regime_\d+", label)) or any(text in label for text in choices)
