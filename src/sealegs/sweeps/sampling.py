"""Proposing a family's next trials, with Optuna's TPE sampler."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sealegs.config.schemas.search import Range
from sealegs.extras import require

Point = dict[str, Any]
"""By dotted path, a number of its range, or the position of one of its choices."""

_RANDOM_TRIALS = 8
_MAX_REDRAWS = 100


def propose(
    ranges: Mapping[str, Range],
    history: Sequence[tuple[Point, float | None]],
    count: int,
    seed: int,
) -> list[Point]:
    """The next `count` points, as a function of the arguments alone.

    `history` has each earlier point with its score. Higher is better, and None is worst of all.
    """
    optuna = require("optuna", extra="tune")
    space = {key: _distribution(optuna.distributions, each) for key, each in ranges.items()}
    seed = int(np.random.SeedSequence([seed, len(history)]).generate_state(1)[0])
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # it announces each new study
    try:
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        spare = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed + 1 & 0xFFFFFFFF))
    finally:
        optuna.logging.set_verbosity(verbosity)
    for point, score in history:
        value = -math.inf if score is None else score
        study.add_trial(optuna.trial.create_trial(params=point, distributions=space, value=value))
    points = [point for point, _ in history]
    for _ in range(count):
        point = study.ask(space).params
        for _ in range(_MAX_REDRAWS):  # the same settings would only give the same runs again
            if _rounded(point, ranges) not in points:
                break
            point = spare.ask(space).params
        points.append(_rounded(point, ranges))
    return points[len(history) :]


def settings_at(point: Point, ranges: Mapping[str, Range]) -> dict[str, Any]:
    return {key: x.choice[point[key]] if x.choice else point[key] for key, x in ranges.items()}


def _distribution(kinds: Any, each: Range) -> Any:
    if each.choice is not None:
        return kinds.CategoricalDistribution(range(len(each.choice)))
    kind = kinds.IntDistribution if each.kind.startswith("int") else kinds.FloatDistribution
    return kind(*each.values, log=each.is_log)


def _rounded(point: Point, ranges: Mapping[str, Range]) -> Point:
    """To six digits, so that a reader can copy a setting exactly."""

    def short(value: float, low: float, high: float) -> float:
        return min(max(float(f"{value:.6g}"), low), high)

    return {k: short(x, *ranges[k].values) if type(x) is float else x for k, x in point.items()}
