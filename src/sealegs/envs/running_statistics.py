"""The running statistics of Gymnasium's normalising wrappers, which belong with the policy.

A policy that was trained behind `NormalizeObservation` acts well only behind the same statistics.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers

from sealegs.envs.layers import MADE_WRAPPERS, Env, layers
from sealegs.errors import InputError

Statistics = Mapping[str, Mapping[str, Any]]
"""Plain data, by the name of each wrapper."""

_HOLDERS = {wrappers.NormalizeObservation: "obs_rms", wrappers.NormalizeReward: "return_rms"}
_LEAVE_OBSERVATIONS = (
    *MADE_WRAPPERS,
    gymnasium.ActionWrapper,
    gymnasium.RewardWrapper,
    wrappers.NormalizeReward,
    wrappers.RecordEpisodeStatistics,
)


def read_statistics(env: Env) -> Statistics:
    """`outermost` marks a `NormalizeObservation` whose output is what the agent sees."""
    outermost = next((x for x in layers(env) if not isinstance(x, _LEAVE_OBSERVATIONS)), None)
    return {
        name: {
            "mean": np.asarray(moments.mean).tolist(),
            "var": np.asarray(moments.var).tolist(),
            "count": float(moments.count),
            "epsilon": float(layer.epsilon),
            "outermost": layer is outermost,
        }
        for name, layer, moments in _normalizers(env)
    }


def write_statistics(env: Env, statistics: Statistics, *, frozen: bool) -> None:
    """Give `env`'s wrappers the statistics that `read_statistics` took from another env's."""
    found = {name: (layer, moments) for name, layer, moments in _normalizers(env)}
    check_wrappers(statistics, found)
    for name in statistics.keys() & found.keys():
        (layer, moments), saved = found[name], statistics[name]
        moments.mean, moments.var = np.array(saved["mean"]), np.array(saved["var"])
        moments.count = saved["count"]
        layer.update_running_mean = layer.update_running_mean and not frozen


def check_wrappers(statistics: Statistics, present: Collection[str]) -> None:
    if any("NormalizeObservation" in name and name not in present for name in statistics):
        raise InputError(
            "the policy was trained behind the wrapper NormalizeObservation, which this "
            "environment lacks. Add it, as in training"
        )


def _normalizers(env: Env, prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    stack = layers(env)[::-1]
    for kind, attribute in _HOLDERS.items():
        for index, layer in enumerate(x for x in stack if isinstance(x, kind)):
            yield f"{prefix}{kind.__name__}{index or ''}", layer, getattr(layer, attribute)
    if hasattr(env, "fits"):
        for name, variant in env.variants.items():  # type: ignore[attr-defined]
            yield from _normalizers(variant, f"{name}/")
