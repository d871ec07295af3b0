"""Turning a reward specification into a function of a step."""

import functools
import math
import operator
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sealegs.arrays import Array, Namespace
from sealegs.config.parsing.source import Source, within
from sealegs.config.registry import REWARD_COMPONENTS
from sealegs.config.schemas.reward import ComponentConfig, GateConfig, RewardSpec
from sealegs.errors import SettingError, suggest
from sealegs.rewards.component import Component, RewardStep


class _Term(NamedTuple):
    component: Component
    type: str
    weight: float
    low: float | None
    high: float | None
    config: ComponentConfig
    """With nothing left to a default."""

    def contribution(self, xp: Namespace, step: RewardStep) -> Array:
        value = self.component.value(xp, step)
        value = value if self.low is None else xp.maximum(value, self.low)
        value = value if self.high is None else xp.minimum(value, self.high)
        return xp.broadcast_to(self.weight * value, xp.shape(step.reward))

    def best(self) -> float | None:
        if self.weight == 0:
            return 0.0
        end = self.high if self.weight > 0 else self.low
        return None if end is None else self.weight * end


class RewardEngine:
    """Scores steps as a specification says, on NumPy or inside compiled code."""

    def __init__(self, spec: RewardSpec) -> None:
        self._terms = []
        for index, config in enumerate(spec.components):
            with within("components", index):
                self._terms.append(_build_term(config, spec.source.under("components", index)))

        self.name = spec.name
        self.names = _unique_names(self._terms)
        """The name of each contribution, in the specification's order."""
        self.signals = tuple({key: 0 for term in self._terms for key in term.component.signals})
        """The `info` keys that `score` reads."""
        filled_in = [term.config for term in self._terms]
        self.spec = RewardSpec.parse({**spec.to_dict(), "components": filled_in})
        """The specification with every weight, clip and parameter filled in."""

        self._gates = []
        for index, gate in enumerate(spec.gates):
            with within("gates", index):
                self._gates.append(_positions(gate, self.names))
        self.ceiling = self._ceiling()
        """The most that one step can score, or None if a clip leaves that open."""

    def score(self, xp: Namespace, step: RewardStep) -> tuple[Array, list[Array]]:
        """The reward, and the contributions that add up to it in the order of `names`."""
        ungated = [term.contribution(xp, step) for term in self._terms]
        contributions = list(ungated)
        for gated, openers in self._gates:
            is_open = functools.reduce(operator.or_, (ungated[i] > 0 for i in openers), False)
            contributions[gated] = xp.where(is_open, contributions[gated], 0.0)
        return functools.reduce(operator.add, contributions), contributions

    def explain_missing(self, signal: str) -> str:
        """Say which component reads `signal`, and what it expects to find there."""
        name, meaning = next(
            (name, term.component.signals[signal])
            for name, term in zip(self.names, self._terms, strict=True)
            if signal in term.component.signals
        )
        return f"the component {name!r} of reward {self.name!r} needs info[{signal!r}]: {meaning}"

    def _ceiling(self) -> float | None:
        bests = []
        for position, term in enumerate(self._terms):
            gates = [openers for gated, openers in self._gates if gated == position]
            best = term.best() if all(gates) else 0.0
            if best is None:
                return None
            bests.append(max(best, 0.0) if gates else best)
        return math.fsum(bests)


def _build_term(config: ComponentConfig, source: Source) -> _Term:
    with within("type"):
        REWARD_COMPONENTS[config.type]
    with within("params"):
        params = REWARD_COMPONENTS.compile(config.type, config.params, source.under("params"))
        component = REWARD_COMPONENTS.build(config.type, params)
    if not isinstance(component, Component):
        raise SettingError(("type",), f"{config.type!r} must subclass sealegs.rewards.Component")
    weight = component.weight if config.weight is None else config.weight
    clip = config.clip or component.clip
    full = ComponentConfig.parse(
        {"type": config.type, "weight": weight, "clip": clip, "params": params}
    )
    low, high = full.clip or (None, None)
    return _Term(component, config.type, float(weight), low, high, full)


def _unique_names(terms: Sequence[_Term]) -> tuple[str, ...]:
    """A term is named by its type. Repeats add `:` and their qualifiers, or else 1, 2, ..."""
    names, seen = [], Counter[str]()
    for term in terms:
        qualifiers = [other.component.qualifier for other in terms if other.type == term.type]
        distinct = all(qualifiers) and len(set(qualifiers)) == len(qualifiers)
        seen[term.type] += 1
        suffix = term.component.qualifier if distinct else seen[term.type]
        names.append(term.type if len(qualifiers) == 1 else f"{term.type}:{suffix}")
    return tuple(names)


def _positions(gate: GateConfig, names: Sequence[str]) -> tuple[int, list[int]]:
    """Where the gated contribution lies among `names`, and where those that let it through do."""

    def find(name: str, *path: str | int) -> int:
        if name not in names:
            raise SettingError(
                path, f"this reward has no contribution named {name!r}. {suggest(name, names)}"
            )
        return names.index(name)

    openers = enumerate(gate.unless_any_positive)
    return find(gate.component, "component"), [
        find(name, "unless_any_positive", index) for index, name in openers
    ]
