"""Axis values that are drawn or computed, and not typed: a schedule's `generate` and `shuffle`."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice, repeat
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sealegs.config.settings import Count, Label, Positive, Real, Settings, Share
from sealegs.errors import SettingError

MAX_REGIMES = 100_000
MAX_AXIS_VALUES = 1_000_000
"""Regimes times axes."""

Duration = Annotated[Count, Field(le=10**13)]

SEED = "${seed}"
_DIGITS = 10
"""Values are rounded to this many, which hides the last bit in which platforms' `exp` differ."""


def _check_seed(seed: Any) -> Any:
    if seed != SEED and (type(seed) is not int or seed < 0):
        raise ValueError(f"expected a whole number from 0, or {SEED}, got {seed!r}")
    return seed


_Seed = Annotated[int | str, BeforeValidator(_check_seed)]


class _Bounded(Settings):
    low: Real
    """The least value."""
    high: Real
    """The greatest value."""

    @model_validator(mode="before")
    @classmethod
    def _from_pair(cls, data: Any) -> Any:
        is_pair = isinstance(data, list | tuple) and len(data) == 2
        return {"low": data[0], "high": data[1]} if is_pair else data

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if not 0 < self.high - self.low < math.inf:
            raise ValueError(f"low must be below high, got {self.low:g} and {self.high:g}")
        return self

    def at(self, share: float) -> float:
        """The value that lies `share` of the way from `low` to `high`."""
        return self._rounded(self.low + round(share, _DIGITS) * (self.high - self.low))

    def _rounded(self, value: float) -> float:
        return min(max(float(f"{value:.{_DIGITS}g}"), self.low), self.high)


class Uniform(_Bounded):
    """Drawn afresh for each regime."""

    def values(self, rng: random.Random, every_steps: int) -> Iterator[float]:
        return (self.at(rng.random()) for _ in count())


class LogUniform(Uniform):
    """Drawn afresh for each regime, with a uniform logarithm."""

    low: Positive
    """The least value, which is above 0."""

    def at(self, share: float) -> float:
        return self._rounded(self.low ** (1 - share) * self.high**share)


class RandomWalk(_Bounded):
    """Moves by a normal step from each regime to the next, and is reflected at its bounds."""

    deviation: Positive
    """The standard deviation of a step."""
    start: Real | None = None
    """The first value. When unset, midway between the bounds."""

    @model_validator(mode="after")
    def _check_start(self) -> Self:
        if self.start is not None and not self.low <= self.start <= self.high:
            raise SettingError(
                ("start",), f"{self.start:g} lies outside {self.low:g} to {self.high:g}"
            )
        return self

    def values(self, rng: random.Random, every_steps: int) -> Iterator[float]:
        width = self.high - self.low
        position = 0.5 if self.start is None else (self.start - self.low) / width
        yield self.at(position) if self.start is None else self.start
        while True:
            radius, turn = math.sqrt(-2 * math.log(1 - rng.random())), rng.random()  # Box-Muller
            position += radius * math.cos(math.tau * turn) * self.deviation / width
            position = 1 - abs(position % 2 - 1)
            yield self.at(position)


class Periodic(_Bounded):
    """A wave that starts at `low`, read at the first step of each regime."""

    period_steps: Count
    """Steps from one trough to the next."""
    shape: Literal["sine", "triangle", "square", "sawtooth"] = "sine"
    """The form of the wave."""
    phase: Share = 0.0
    """How far through its period the wave is at step 0."""

    def values(self, rng: random.Random, every_steps: int) -> Iterator[float]:
        for step in count(0, every_steps):
            turn = (step % self.period_steps / self.period_steps + self.phase) % 1
            yield self.at(
                {
                    "sine": (1 - math.cos(math.tau * turn)) / 2,
                    "triangle": 1 - abs(2 * turn - 1),
                    "square": float(turn >= 0.5),
                    "sawtooth": turn,
                }[self.shape]
            )


class AxisSource(Settings):
    """Where one axis's values come from. Give exactly one."""

    uniform: Uniform | None = None
    """`[low, high]`"""
    log_uniform: LogUniform | None = None
    """`[low, high]`, both above 0."""
    choice: Annotated[list[Any], Field(min_length=1)] | None = None
    """Values of any kind, which are equally likely."""
    random_walk: RandomWalk | None = None
    """A walk between bounds."""
    periodic: Periodic | None = None
    """A wave between bounds."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"give exactly one of {', '.join(type(self).model_fields)}")
        return self

    def values(self, rng: random.Random, every_steps: int) -> Iterator[Any]:
        if kind := self.uniform or self.log_uniform or self.random_walk or self.periodic:
            return kind.values(rng, every_steps)
        return (options[_below(len(options), rng)] for options in repeat(self.choice or []))


def _constant_as_choice(value: Any) -> Any:
    return {"choice": [value]} if isinstance(value, int | float | str) else value


class GenerateConfig(Settings):
    """Regimes of equal length, whose axes are drawn or computed."""

    every_steps: Duration
    """How long each regime lasts."""
    axes: dict[Label, Annotated[AxisSource, BeforeValidator(_constant_as_choice)]] = Field(
        min_length=1
    )
    """Each axis, and where its values come from. A bare value is held throughout."""
    count: Count | None = None
    """How many regimes. When unset, as many as `rollout.total_steps` reaches."""
    seed: _Seed = 0
    """Seeds the draws. `${seed}` is the run's seed."""

    @model_validator(mode="after")
    def _check_axes(self) -> Self:
        for name, source in self.axes.items():
            if source.periodic and source.periodic.period_steps < 2 * self.every_steps:
                raise SettingError(
                    ("axes", name, "periodic", "period_steps"),
                    f"the wave is read every {self.every_steps} steps, which is too seldom to show "
                    f"a period of {source.periodic.period_steps}. Lower every_steps",
                )
        return self

    def entries(self, total_steps: int | None, run_seed: int | None) -> list[dict[str, Any]]:
        """The regimes. Those with equal values share a label."""
        if self.count is None and total_steps is None:
            raise SettingError(("count",), "is required where no run gives the length")
        regimes = self.count or -(-(total_steps or 0) // self.every_steps)
        check_size(("count" if self.count else "every_steps",), regimes, len(self.axes))
        seed = _resolved(self.seed, run_seed)
        # A stream for each axis, so that adding an axis or a regime changes no other value.
        streams = [
            source.values(random.Random(f"{seed}/{name}"), self.every_steps)
            for name, source in self.axes.items()
        ]
        labels: dict[str, str] = {}
        entries = []
        for index, values in enumerate(islice(zip(*streams, strict=True), regimes)):
            axes = dict(zip(self.axes, values, strict=True))
            label = labels.setdefault(repr(values), self._label(index, axes))
            entries.append({"regime_id": label, "duration_steps": self.every_steps, **axes})
        return entries

    def _label(self, index: int, axes: Mapping[str, Any]) -> str:
        """Choices are named by their values, so that a label means the same under every seed."""
        options = {name: source.choice for name, source in self.axes.items()}
        varied = [name for name, own in options.items() if own is None or len(own) > 1]
        if varied and all(options[name] for name in varied):
            return " ".join(f"{name}={axes[name]}" for name in varied)
        return f"regime_{index}"


class ShuffleConfig(Settings):
    """Puts the regimes in a random order."""

    seed: _Seed = 0
    """Seeds the order. `${seed}` is the run's seed."""
    passes: Count = 1
    """How many times to go through the regimes, each time in a new order."""

    def order(self, labels: Sequence[str], run_seed: int | None) -> list[int]:
        """Positions in `labels`. A pass avoids starting with the label that ended the last."""
        rng = random.Random(f"{_resolved(self.seed, run_seed)}/shuffle")
        order: list[int] = []
        for _ in range(self.passes):
            ranks = [rng.random() for _ in labels]
            turn = sorted(range(len(labels)), key=ranks.__getitem__)
            others = (
                at for at, x in enumerate(turn) if not order or labels[x] != labels[order[-1]]
            )
            order += [turn.pop(next(others, 0)), *turn]
        return order


def check_size(path: tuple[str, ...], regimes: int, axes: int = 1) -> None:
    """Refuse a schedule beyond the limits, before it is made."""
    if regimes > MAX_REGIMES:
        problem = f"{regimes:,} regimes are more than the limit of {MAX_REGIMES:,}"
    elif regimes * axes > MAX_AXIS_VALUES:
        problem = f"{regimes * axes:,} axis values are more than the limit of {MAX_AXIS_VALUES:,}"
    else:
        return
    raise SettingError(path, f"{problem}. Use fewer and longer regimes, with linear_drift between")


def _resolved(seed: int | str, run_seed: int | None) -> int | str:
    if seed != SEED:
        return seed
    if run_seed is None:
        raise SettingError(("seed",), f"{SEED} needs a run with a seed. Set run.seed or --seed")
    return run_seed


def _below(bound: int, rng: random.Random) -> int:
    """Python promises the same sequence in every version for `random()` alone."""
    return int(rng.random() * bound)
