"""Deciding, before the run, what becomes of each axis that the regimes set."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sealegs.config.plain_data import as_json_data
from sealegs.config.source import within
from sealegs.config.spelling import near_miss
from sealegs.envs.axes import Axis
from sealegs.envs.axis_table import check_regime
from sealegs.errors import KeyPath, SealegsWarning, SettingError, suggest
from sealegs.regimes.regime import Regime


class AxisUse(NamedTuple):
    driven: dict[str, Axis]
    unread: list[str]
    labels_only: bool
    """Whether there are several regimes, and the world is the same in all of them."""


def axis_names(regimes: Sequence[Regime]) -> list[str]:
    return list(dict.fromkeys(name for regime in regimes for name in regime.axes))


def check_axes(
    regimes: Sequence[Regime],
    offered: Mapping[str, Axis],
    refused: Mapping[str, str],
    path_of: Callable[[int], KeyPath],
) -> AxisUse:
    """Refuse a misspelt or useless axis and any bad value. `path_of` locates the nth regime."""
    driven: dict[str, Axis] = {}
    unread: list[str] = []
    # Origins first, so that an error points at the entry where the axis is written.
    for index, regime in sorted(enumerate(regimes), key=lambda pair: pair[1].origin is not None):
        with within(*path_of(index)):
            for name in regime.axes:
                if name in offered:
                    driven[name] = offered[name]
                elif name not in unread:
                    _refuse_if_mistaken(name, offered, refused)
                    unread.append(name)
            check_regime(regime, offered)

    def world_in(regime: Regime) -> object:
        return as_json_data([regime.axes.get(name, x.default) for name, x in driven.items()])

    first = world_in(regimes[0])
    is_labelled = len({regime.regime_id for regime in regimes}) > 1
    labels_only = is_labelled and all(world_in(regime) == first for regime in regimes)
    if unread:
        _warn(f"nothing reads the axes {', '.join(unread)}, so they change nothing in this run")
    if labels_only:
        _warn("the world is the same in every regime: this run's results are marked labels only")
    return AxisUse(driven, unread, labels_only)


def _refuse_if_mistaken(name: str, offered: Mapping[str, Axis], refused: Mapping[str, str]) -> None:
    if name in refused:
        raise SettingError(
            (name,), f"cannot be an axis here: {refused[name]}. {suggest('', offered)}"
        )
    if meant := near_miss(name, offered):
        raise SettingError((name,), f"this environment has no such axis. Did you mean {meant!r}?")
    if meant := near_miss(name, refused):
        raise SettingError((name,), f"looks like {meant!r}, which is no axis: {refused[meant]}")


def _warn(message: str) -> None:
    warnings.warn(message, SealegsWarning, stacklevel=1)
