"""Reduces a run to what scoring and plotting need, so that no two traces are in memory at once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sealegs.analysis.options import Scoring
from sealegs.analysis.scoring.paper import RunningMeans, discounted_return
from sealegs.analysis.scoring.sustained import Climb
from sealegs.analysis.traces.lifetime import Lifetime, Segment, read_lifetime
from sealegs.analysis.traces.return_curve import bin_edges, return_curve
from sealegs.analysis.traces.runs import Run
from sealegs.analysis.traces.series import Moments, Series
from sealegs.errors import InputError, suggest

CURVE_BINS = 600
ALIGNED_BINS = (20, 80)
"""Bins before a shift, and after it."""
MAX_SINGLE_SHIFTS = 50


@dataclass(frozen=True)
class SegmentDigest:
    """What one run did in one segment."""

    segment: Segment
    step: int
    steps: int
    moments: Moments
    """Of the signal's values: one for each episode, or else one for each step."""
    over_time: Moments
    """Of the signal by step. For returns, the mean is the area under their curve, per step."""
    tail_mean: float | None
    settled: float | None
    zero_shot: float | None
    info: Mapping[str, Moments]
    climb: Climb | None
    """For the sustained protocol."""
    paper_times: tuple[int | None, int | None] | None
    """Adaptation speed and recovery time, for the paper's protocol, given an upper bound."""


@dataclass(frozen=True)
class Digest:
    """What one run did, from the first step that is scored."""

    run: Run
    signal: str
    """`reward`, `return` or `info.KEY`."""
    by_episode: bool
    """Whether the signal has one value for each episode."""
    episodic: bool
    resolution: int
    starts_inside_a_row: bool
    upper_bound: float | None
    first_step: int
    end_step: int
    length: int
    segments: list[SegmentDigest]
    whole: Moments
    over_time: Moments
    """As in `SegmentDigest`."""
    undiscounted_reward: float
    cumulative_reward: float
    curves: Mapping[tuple[str, str], Series]
    """By step, under a kind (`signal`, `component` or `info`) and a name."""
    aligned: Series | None
    """The signal by steps since a shift, over all shifts."""
    single_shifts: Mapping[int, Series]
    """The same for each shift, by its number from 1. Of very many, some evenly spaced ones."""


def digest(run: Run, scoring: Scoring) -> Digest | None:
    """Read a run. None if it ends before the first step that is scored."""
    key = None if scoring.signal in (None, "reward", "return") else scoring.signal
    lifetime = read_lifetime(run, key and key.removeprefix("info."))
    begin = math.ceil(lifetime.position_at(scoring.from_step) - 1e-6)
    segments = [
        part if part.start >= begin else replace(part, start=begin, shifted_from=None)
        for part in lifetime.segments
        if part.stop > begin
    ]
    if not segments:
        return None

    name, signal = _choose_signal(run, lifetime, scoring)
    upper_bound = scoring.upper_bound
    if scoring.lower_is_better:
        signal, upper_bound = signal.negated(), None if upper_bound is None else -upper_bound
    elif upper_bound is None and name == "reward":
        upper_bound = _ceiling(run)
    signal = signal.between(begin, lifetime.length)
    running = None
    if scoring.protocol == "paper" and upper_bound is not None and signal.counts.any():
        running = RunningMeans(signal, upper_bound, scoring)

    by_episode = name == "return" or (
        name == f"info.{run.setting('evaluation', 'signal')}"
        and bool(run.setting("evaluation", "per_episode"))
    )
    zero_shots = _zero_shots(name, signal, lifetime, segments, scoring, by_episode=by_episode)

    limits = [limit for part in segments for limit in (part.start, part.stop)]
    boundaries = np.unique([begin, *limits, lifetime.length]).astype(float)
    edges, over_time = bin_edges(boundaries), signal
    if by_episode:
        heights = return_curve(signal, edges, boundaries)
        widths = np.where(np.isfinite(heights), np.diff(edges), 0)
        over_time = Series.of_sums(edges, widths, widths * np.nan_to_num(heights))

    first_step, end_step = lifetime.step_at(np.array([begin, lifetime.length]))
    positions = np.unique(np.linspace(begin, lifetime.length, CURVE_BINS + 1).round())
    if len(segments) <= CURVE_BINS:
        positions = np.union1d(positions, edges)
    plotted = {
        ("signal", name): signal,
        **{("component", key): series for key, series in lifetime.components.items()},
        **{("info", key): series for key, series in lifetime.info.items()},
    }
    reward = lifetime.reward.between(begin, lifetime.length)
    steps_per_row = (end_step - first_step) / (lifetime.length - begin)
    return Digest(
        run=run,
        signal=name,
        by_episode=by_episode,
        episodic=lifetime.episodic,
        resolution=lifetime.resolution,
        starts_inside_a_row=begin not in lifetime.reward.edges,
        upper_bound=upper_bound,
        first_step=round(first_step),
        end_step=round(end_step),
        length=lifetime.length,
        segments=[
            _segment(part, signal, over_time, zero_shot, lifetime, running, scoring)
            for part, zero_shot in zip(segments, zero_shots, strict=True)
        ],
        whole=signal.moments(),
        over_time=over_time.moments(),
        undiscounted_reward=float((reward.counts * reward.means).sum()),
        cumulative_reward=discounted_return(reward, scoring.gamma),
        curves={
            key: Series.of_sums(lifetime.step_at(positions), *series.sums(positions))
            for key, series in plotted.items()
        },
        aligned=_aligned(signal, segments, steps_per_row),
        single_shifts=_single_shifts(signal, segments, steps_per_row),
    )


def _choose_signal(run: Run, lifetime: Lifetime, scoring: Scoring) -> tuple[str, Series]:
    episodic = lifetime.episodic and scoring.protocol == "sustained"
    name = (
        scoring.signal
        or run.setting("evaluation", "signal")
        or ("return" if episodic else "reward")
    )
    if name == "reward":
        return name, lifetime.reward
    if name == "return":
        if not len(lifetime.episodes.ends):
            raise InputError(f"{run.place}: no episode ends, so the signal cannot be 'return'.")
        return name, lifetime.returns()
    key = name.removeprefix("info.")
    traced = [key for key, series in lifetime.info.items() if series.counts.any()]
    if key not in traced and (key not in lifetime.info or "format_version" not in run.metadata):
        raise InputError(
            f"{run.place}: has no signal {name!r}. {suggest(key, ['reward', 'return', *traced])} "
            "A run traces the keys of info that trace.info_keys lists."
        )
    return f"info.{key}", lifetime.info[key]


def _ceiling(run: Run) -> float | None:
    ceiling = run.metadata.get("reward_ceiling")
    return float(ceiling) if isinstance(ceiling, int | float) and math.isfinite(ceiling) else None


def _zero_shots(
    name: str,
    signal: Series,
    lifetime: Lifetime,
    segments: list[Segment],
    scoring: Scoring,
    *,
    by_episode: bool,
) -> list[float | None]:
    if not by_episode:
        window = scoring.zero_shot_window
        return [signal.between(x.start, x.start + window).moments().mean for x in segments]
    # The first steps are in an episode that earned most of its return before the shift.
    if name != "return":
        ends = lifetime.episodes.ends
        values = signal.binned(np.stack([ends, ends + 1], -1))[:, 0]
        episodes = replace(lifetime.episodes, returns=values)
        firsts = replace(lifetime, episodes=episodes).first_returns(segments)
        return [x if x == x else None for x in firsts]
    returns = lifetime.first_returns(segments)
    return [value and -value for value in returns] if scoring.lower_is_better else returns


def _segment(
    segment: Segment,
    signal: Series,
    over_time: Series,
    zero_shot: float | None,
    lifetime: Lifetime,
    running: RunningMeans | None,
    scoring: Scoring,
) -> SegmentDigest:
    start, stop = segment.start, segment.stop
    own = signal.between(start, stop)
    tail_steps = max(1, round((stop - start) * scoring.tail_fraction))
    tail_mean = own.between(stop - tail_steps, stop).moments().mean
    climb = (
        Climb.of(own, lifetime, scoring.tail_fraction) if scoring.protocol == "sustained" else None
    )
    shifted = segment.shifted_from is not None
    step, end_step = lifetime.step_at(np.array([start, stop]))
    return SegmentDigest(
        segment=segment,
        step=round(step),
        steps=round(end_step - step),
        moments=own.moments(),
        over_time=over_time.between(start, stop).moments(),
        tail_mean=tail_mean,
        settled=climb.settled if climb else tail_mean,
        zero_shot=zero_shot,
        info={key: series.between(start, stop).moments() for key, series in lifetime.info.items()},
        climb=climb,
        paper_times=(running.adaptation_speed(start), running.recovery_time(start))
        if running and shifted
        else None,
    )


def _single_shifts(
    signal: Series, segments: list[Segment], steps_per_row: float
) -> dict[int, Series]:
    pairs = [[a, b] for a, b in pairwise(segments) if b.shifted_from is not None]
    chosen = np.linspace(0, len(pairs) - 1, min(len(pairs), MAX_SINGLE_SHIFTS)).round()
    return {
        index + 1: series.between(
            (pairs[index][0].start - pairs[index][1].start) * steps_per_row, math.inf
        )
        for index in map(int, chosen)
        if (series := _aligned(signal, pairs[index], steps_per_row))
    }


def _aligned(signal: Series, segments: list[Segment], steps_per_row: float) -> Series | None:
    """Each side of a shift is followed only as far as the next shift."""
    bounds = np.array(
        [(a.start, b.start, b.stop) for a, b in pairwise(segments) if b.shifted_from is not None]
    )
    if not len(bounds):
        return None
    earliest, shifts, latest = bounds.T[:, :, None]
    before, after = ALIGNED_BINS
    width = np.median(latest - shifts) / after
    offsets = np.unique((np.arange(-before, after + 1) * width).round())
    counts, sums = signal.sums(np.clip(shifts + offsets, earliest, latest))
    return Series.of_sums(offsets * steps_per_row, counts.sum(axis=0), sums.sum(axis=0))
