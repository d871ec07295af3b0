"""Refusing, before the run, the axes and values that a schedule cannot use."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sealegs.config.parsing.source import within
from sealegs.config.parsing.spelling import near_miss
from sealegs.envs.axes.binding import needs_starting_value
from sealegs.envs.axes.kinds import UNKNOWN, Axis
from sealegs.envs.axes.nested import grouped, leaves
from sealegs.envs.axes.table import check_regime
from sealegs.errors import KeyPath, SealegsWarning, SettingError, suggest
from sealegs.regimes.regime import Regime

PathOf = Callable[[int], KeyPath]
"""Locates the nth regime in the document."""


class AxisUse(NamedTuple):
    driven: dict[str, Axis]
    unread: list[str]
    regimes: list[Regime]
    """The regimes, with their values under the names of `driven`."""


def axis_names(regimes: Sequence[Regime]) -> dict[str, str]:
    """The dotted name of every value that the regimes set, with its axis as they write it."""
    return {
        leaf: name
        for regime in regimes
        for name, value in regime.axes.items()
        for leaf, _ in leaves({name: value})
    }


def check_axes(
    regimes: Sequence[Regime],
    offered: Mapping[str, Axis],
    bound: Sequence[str],
    refused: Mapping[str, str],
    path_of: PathOf,
) -> AxisUse:
    """Refuse a misspelt or useless axis and any bad value. `bound` names what gets values."""
    written = axis_names(regimes)
    for leaf in (leaf for leaf in written if "." in leaf and leaf in refused):
        index = next(at for at, x in enumerate(regimes) if leaf in axis_names([x]))
        raise SettingError((*path_of(index), written[leaf]), refused[leaf])
    if {*written, *written.values()} - set(bound):
        regimes = [replace(regime, axes=grouped(regime.axes, bound)) for regime in regimes]
    driven: dict[str, Axis] = {}
    unread: list[str] = []
    # Origins first, so that an error points at the entry where the axis is written.
    for index, regime in sorted(enumerate(regimes), key=lambda pair: pair[1].origin is not None):
        with within(*path_of(index)):
            for name in regime.axes:
                if name in offered:
                    driven[name] = offered[name]
                elif written[name] not in unread:
                    _refuse_if_mistaken(written[name], offered, refused)
                    unread.append(written[name])
            check_regime(regime, offered)
    _check_requirements(regimes, driven, offered, path_of)
    if unread:
        warn(f"nothing reads the axes {', '.join(unread)}, so they change nothing in this run")
    return AxisUse(driven, unread, list(regimes))


def check_starting_values(use: AxisUse, path_of: PathOf, *, in_order: bool) -> None:
    """Refuse a regime that would inherit the last one's value. `in_order`: they never cycle."""
    for name in (name for name, axis in use.driven.items() if axis.default is UNKNOWN):
        is_set = not in_order
        for index, regime in enumerate(use.regimes):
            if is_set and name not in regime.axes:
                raise SettingError((*path_of(index), name), needs_starting_value(name))
            is_set |= name in regime.axes


def _check_requirements(
    regimes: Sequence[Regime], driven: Mapping[str, Axis], offered: Mapping[str, Axis], path: PathOf
) -> None:
    for name, axis in driven.items():
        if axis.requires is None or axis.requires[0] not in offered:
            continue
        flag, needed = axis.requires
        if all(regime.axes.get(flag, offered[flag].default) != needed for regime in regimes):
            index = next(at for at, regime in enumerate(regimes) if name in regime.axes)
            raise SettingError(
                (*path(index), name),
                f"would change nothing, because it acts only while {flag} is "
                f"{str(needed).lower()}. Set that in env.kwargs or in the regime",
            )


def _refuse_if_mistaken(
    written: str, offered: Mapping[str, Axis], refused: Mapping[str, str]
) -> None:
    name = written.partition(".")[0]
    if why := refused.get(name):
        raise SettingError((written,), f"cannot be an axis here: {why}. {suggest('', offered)}")
    if meant := near_miss(name, offered):
        problem = f"this environment has no such axis. Did you mean {meant!r}?"
        raise SettingError((written,), problem)
    if meant := near_miss(name, refused):
        raise SettingError((written,), f"looks like {meant!r}, which is no axis: {refused[meant]}")


def warn(message: str) -> None:
    warnings.warn(message, SealegsWarning, stacklevel=1)
