"""Which regimes are the same environment under different labels."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from sealegs.envs.axes.kinds import UNKNOWN, Axis
from sealegs.envs.variants.axes import VARIANT
from sealegs.regimes.regime import Regime


class Equivalence(NamedTuple):
    labels_only: bool
    """Whether there are several labels, and the environment is the same under all of them."""
    groups: list[list[str]]
    """Lists of two or more origins that are one and the same environment."""


def equivalence(
    regimes: Sequence[Regime],
    acting: Sequence[str],
    offered: Mapping[str, Axis],
    by_variant: Mapping[str, Mapping[str, Axis]],
) -> Equivalence:
    """Compare regimes by their `acting` axes. `by_variant` is what each variant offers, if any."""
    worlds: defaultdict[str, set[Hashable]] = defaultdict(set)
    for regime in regimes:
        axes = offered
        if by_variant:
            axes = by_variant[regime.axes.get(VARIANT, offered[VARIANT].default)]
        worlds[regime.root].add(tuple(_effect(regime.axes, name, axes) for name in acting))
    origins: defaultdict[Hashable, list[str]] = defaultdict(list)
    for root, own in worlds.items():
        if len(own) == 1:  # under `mixed_labels`, one origin has several worlds
            origins[next(iter(own))].append(root)
    is_labelled = len({regime.regime_id for regime in regimes}) > 1
    is_constant = len(set().union(*worlds.values())) == 1
    return Equivalence(is_labelled and is_constant, [x for x in origins.values() if len(x) > 1])


def _effect(values: Mapping[str, Any], name: str, axes: Mapping[str, Axis]) -> Hashable:
    if (axis := axes.get(name)) is None:
        return None
    flag, needed = axis.requires or ("", True)
    if flag in axes and values.get(flag, axes[flag].default) != needed:
        return None
    value = values.get(name, axis.default)
    return UNKNOWN if value is UNKNOWN else axis.canonical(value)
