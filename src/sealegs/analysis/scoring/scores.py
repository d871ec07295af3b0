"""The metrics of one run: per shift, per regime, and over its whole life."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from sealegs.analysis.options import Scoring
from sealegs.analysis.scoring.digest import Digest, SegmentDigest
from sealegs.analysis.scoring.metrics import WHOLE_LIFE
from sealegs.analysis.scoring.own_metrics import measure_own
from sealegs.analysis.scoring.reference import Reference, references, segment_key
from sealegs.analysis.scoring.sustained import adaptation_and_recovery
from sealegs.analysis.scoring.worlds import comparable, grouped, worlds
from sealegs.analysis.traces.series import Moments

References = Mapping[tuple[str, int], Reference]


@dataclass(frozen=True)
class ShiftScore:
    """What followed one shift. A time is None where it is undefined.

    A censored time never came. The sustained protocol gives it as `horizon`, the paper's as None.
    """

    shift_step: int
    previous: str
    to: str
    zero_shot_reward: float | None
    adaptation_speed: int | None
    adaptation_censored: bool
    recovery_time: int | None
    recovery_censored: bool
    horizon: int
    """The steps that were looked at."""
    reference_level: float | None
    reference_family: str | None


@dataclass(frozen=True)
class RegimeScore:
    """What a run did under one label."""

    steps: int
    per_configuration_reward: float | None
    forgetting: float | None
    stability: float | None
    stability_per_segment: list[float | None]
    performance_gap: float | None
    info: dict[str, float | None]


@dataclass(frozen=True)
class RunScore:
    """Every metric of one run."""

    digest: Digest
    shifts: list[ShiftScore]
    regimes: dict[str, RegimeScore]
    regret: float | None
    outside_reference: bool
    own: Mapping[str, float | None]
    """The user's own metrics."""

    def totals(self) -> dict[str, float | None]:
        """A number for each metric. Times that never came count as their horizon."""
        regimes, shifts = self.regimes.values(), self.shifts
        # A regime and its aliases share one figure for forgetting, which must count once.
        origins = {part.segment.origin: part.segment.label for part in self.digest.segments}
        info, of_returns = self.digest.segments[0].info, self.digest.signal == "return"
        return {
            "lifetime_reward": self.digest.over_time.mean,
            **({"mean_episode_return": self.digest.whole.mean} if of_returns else {}),
            "regret": self.regret,
            "per_configuration_reward": mean(r.per_configuration_reward for r in regimes),
            "adaptation_speed": mean(
                s.horizon if s.adaptation_censored else s.adaptation_speed for s in shifts
            ),
            "recovery_time": mean(
                s.horizon if s.recovery_censored else s.recovery_time for s in shifts
            ),
            "forgetting": mean(self.regimes[label].forgetting for label in origins.values()),
            "stability": mean(regime.stability for regime in regimes),
            "performance_gap": mean(regime.performance_gap for regime in regimes),
            "zero_shot_reward": mean(shift.zero_shot_reward for shift in shifts),
            "undiscounted_reward": self.digest.undiscounted_reward,
            "cumulative_reward": self.digest.cumulative_reward,
            **{f"info.{key}": _info_mean(self.digest.segments, key) for key in info},
            **self.own,
        }

    def to_dict(self) -> dict[str, Any]:
        """Plain values, under the names that the paper's evaluation code uses."""
        totals = self.totals()
        per_regime = {label: asdict(regime) for label, regime in self.regimes.items()}
        for regime in per_regime.values():
            per_segment = regime.pop("stability_per_segment")
            regime["stability"] = {"per_segment": per_segment, "pooled": regime["stability"]}
        shifts = [asdict(shift) for shift in self.shifts]

        return {
            "upper_bound": self.digest.upper_bound,
            **{name: totals[name] for name in WHOLE_LIFE if name in totals},
            **self.own,
            "per_regime": per_regime,
            "shifts": [{"from": shift.pop("previous"), **shift} for shift in shifts],
        }


def score_runs(digests: Sequence[Digest], scoring: Scoring) -> list[RunScore]:
    """Score each run against the others of its world."""
    scores = {}
    for world in worlds(digests).values():
        levels = references(world, scoring)
        longest = max(world, key=lambda digest: digest.end_step)
        families = grouped(world, lambda digest: digest.run.family)
        # All of a family or none: the runs that went on longest are no fair sample of it.
        has_regret = {name: comparable([longest, *own]) for name, own in families.items()}
        for digest in world:
            scores[digest.run] = RunScore(
                digest,
                _shifts(digest, levels, scoring),
                _regimes(digest, levels, scoring),
                _regret(digest, levels) if has_regret[digest.run.family] else None,
                outside_reference=all(reference.outside for reference in levels.values()),
                own=measure_own(digest.run, scoring.from_step),
            )
    return [scores[digest.run] for digest in digests]


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are defined."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _shifts(digest: Digest, levels: References, scoring: Scoring) -> list[ShiftScore]:
    shifts = []
    ever_rose = any(part.climb.rise for part in digest.segments if part.climb)
    for before, part in zip([None, *digest.segments], digest.segments, strict=False):
        if part.segment.shifted_from is None:
            continue
        reference = levels.get(segment_key(part))
        times, horizon = part.paper_times, digest.length - part.segment.start
        if scoring.protocol == "sustained":
            times, horizon = _sustained_times(before, part, reference, scoring), part.steps
            if times == (0, 0) and reference and not reference.outside and not ever_rose:
                times = None  # Nothing tells always good from always bad.
        adaptation, recovery = times or (None, None)
        never = horizon if times and scoring.protocol == "sustained" else None
        shifts.append(
            ShiftScore(
                shift_step=part.step,
                previous=part.segment.shifted_from,
                to=part.segment.label,
                zero_shot_reward=part.zero_shot,
                adaptation_speed=never if adaptation is None else adaptation,
                adaptation_censored=times is not None and adaptation is None,
                recovery_time=never if recovery is None else recovery,
                recovery_censored=times is not None and recovery is None,
                horizon=horizon,
                reference_level=reference.level if reference else None,
                reference_family=reference.family if reference else None,
            )
        )
    return shifts


def _sustained_times(
    before: SegmentDigest | None, part: SegmentDigest, reference: Reference | None, scoring: Scoring
) -> tuple[int | None, int | None] | None:
    if part.climb is None or reference is None:
        return None
    if not reference.outside and not part.climb.rise and before and before.climb:
        # Alone, a run that fell and stayed down would be its own reference, and so "recovered".
        fall = before.climb.settled - part.climb.settled
        if fall > reference.band + 3 * before.climb.error:
            return None, None
    return adaptation_and_recovery(part.climb, reference.level, reference.band, scoring)


def _regimes(digest: Digest, levels: References, scoring: Scoring) -> dict[str, RegimeScore]:
    forgetting = _forgetting(digest.segments)
    regimes = {}
    for label, parts in grouped(digest.segments, lambda part: part.segment.label).items():
        pooled = Moments.pooled(part.moments for part in parts)
        first, bound = parts[0], digest.upper_bound
        reference = levels.get(segment_key(first))
        if bound is None and scoring.protocol == "sustained" and reference and reference.outside:
            bound = reference.level
        regimes[label] = RegimeScore(
            steps=sum(part.steps for part in parts),
            per_configuration_reward=pooled.mean,
            forgetting=forgetting[first.segment.origin],
            stability=pooled.variance,
            stability_per_segment=[part.moments.variance for part in parts],
            performance_gap=_difference(bound, first.tail_mean),
            info={key: _info_mean(parts, key) for key in first.info},
        )
    return regimes


def _forgetting(parts: Sequence[SegmentDigest]) -> dict[str, float | None]:
    """By origin. A regime that gives way to its own alias is still in the same encounter."""
    encounters: dict[str, list[list[Moments]]] = {}
    previous = None
    for part in parts:
        visits = encounters.setdefault(part.segment.origin, [])
        if previous != (part.segment.origin, part.segment.start):
            visits.append([])
        visits[-1].append(part.moments)
        previous = (part.segment.origin, part.segment.stop)
    return {
        origin: _difference(*(Moments.pooled(visit).mean for visit in visits[:2]))
        if len(visits) > 1
        else None
        for origin, visits in encounters.items()
    }


def _regret(digest: Digest, levels: References) -> float | None:
    return Moments.pooled(
        Moments(part.over_time.count, levels[segment_key(part)].level - part.over_time.mean, 0)
        for part in digest.segments
        if part.over_time.mean is not None and segment_key(part) in levels
    ).mean


def _info_mean(parts: Iterable[SegmentDigest], key: str) -> float | None:
    return Moments.pooled(part.info[key] for part in parts).mean


def _difference(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second
