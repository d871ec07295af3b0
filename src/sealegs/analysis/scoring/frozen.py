"""The frozen-policy matrix: every regime's score after every segment, and what follows from it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import polars as pl

from sealegs.analysis.options import Scoring
from sealegs.analysis.scoring.digest import Digest
from sealegs.analysis.scoring.scores import mean
from sealegs.analysis.scoring.worlds import grouped, worlds
from sealegs.analysis.traces.runs import Run
from sealegs.errors import InputError

_FIELDS = ("step", "occasion", "trained_on", "regime_id", "score")


@dataclass(frozen=True)
class Stage:
    """A row of the matrix: the policy untrained, or as one segment left it."""

    step: int
    trained_on: str | None
    scores: Mapping[str, float]


@dataclass(frozen=True)
class Scale:
    """Puts one regime's untrained score at 0, and the best that a family reached at 1."""

    untrained: float
    best: float

    def __call__(self, score: float) -> float:
        return (score - self.untrained) / (self.best - self.untrained)


@dataclass(frozen=True)
class Matrix:
    """One run's matrix. A regime in which no family beat the untrained policy has no scale."""

    digest: Digest
    signal: str
    """What its scores are: `return`, `reward` or `info.KEY`."""
    stages: Sequence[Stage]
    scales: Mapping[str, Scale]

    def normalized(self, stage: Stage, regime: str | None) -> float | None:
        if regime is None or regime not in stage.scores or regime not in self.scales:
            return None
        return self.scales[regime](stage.scores[regime])

    def cycles(self) -> list[list[int]]:
        """Indices of stages. A cycle ends when the next segment repeats one of its regimes."""
        cycles: list[dict[str, int]] = []
        for index, stage in enumerate(self.stages):
            if stage.trained_on is not None:
                if not cycles or stage.trained_on in cycles[-1]:
                    cycles.append({})
                cycles[-1][stage.trained_on] = index
        return [list(cycle.values()) for cycle in cycles]

    def area(self, index: int) -> float | None:
        """The training curve's normalised area per step, in the segment that ended in a stage."""
        stage, begin = self.stages[index], self.stages[index - 1].step if index else 0
        scale = self.scales.get(stage.trained_on or "")
        if scale is None or begin < self.digest.first_step:
            return None
        parts = [part.over_time for part in self.digest.segments if begin <= part.step < stage.step]
        if not (count := sum(part.count for part in parts)):
            return None
        level = sum(part.count * (part.mean or 0) for part in parts) / count
        return scale(level)


def read_matrices(digests: Sequence[Digest], scoring: Scoring) -> list[Matrix]:
    """The matrix of each run whose evaluations recorded the signal.

    If none was asked for, that is the return where all scored episodes, or else the reward.
    """
    rows = {digest.run: _matrix_rows(digest) for digest in digests}
    signal = digests[0].signal
    if scoring.signal is None and not signal.startswith("info."):
        evaluated = [digest for digest in digests if rows[digest.run]]
        of_episodes = all(each.episodic and "return" in rows[each.run][0] for each in evaluated)
        signal = "return" if of_episodes else "reward"
    sign = -1 if scoring.lower_is_better else 1

    matrices = {}
    for world in worlds(digests).values():
        stages = {x.run: own for x in world if (own := _stages(x.run, rows[x.run], signal, sign))}
        scales = _scales([(run.family, own) for run, own in stages.items()])
        scores = [pair for own in stages.values() for x in own for pair in x.scores.items()]
        if (
            all(x.by_episode for x in world)
            and "success" in signal
            and all(0 <= x <= 1 for _, x in scores)
        ):
            scales = {regime: Scale(0, 1) for regime, _ in scores}  # as Continual World has it
        for digest in world:
            if digest.run in stages:
                matrices[digest.run] = Matrix(digest, signal, stages[digest.run], scales)
    return [matrices[digest.run] for digest in digests if digest.run in matrices]


def transfer(
    matrices: Sequence[Matrix], scoring: Scoring
) -> Iterator[tuple[Matrix, dict[str, Any]]]:
    """The figures of each run in each cycle that ends in the scored part."""
    by_run = {matrix.digest.run: matrix for matrix in matrices}
    restarts: dict[Run, dict[int, float | None]] = {}
    for world in worlds([matrix.digest for matrix in matrices]).values():
        own = [by_run[digest.run] for digest in world if digest.run.family == scoring.restart]
        longest = max((len(matrix.stages) for matrix in own), default=0)
        areas = {
            index: mean(matrix.area(index) for matrix in own if index < len(matrix.stages))
            for index in range(longest)
        }
        restarts |= {digest.run: areas for digest in world}

    for matrix in matrices:
        latest: dict[str | None, Stage] = {}
        for number, cycle in enumerate(matrix.cycles(), start=1):
            latest |= {matrix.stages[index].trained_on: matrix.stages[index] for index in cycle}
            end = matrix.stages[cycle[-1]]
            if end.step <= scoring.from_step:
                continue
            areas = restarts[matrix.digest.run] if matrix.signal == matrix.digest.signal else {}
            figures = {
                "cycle": number,
                "final_performance": mean(matrix.normalized(end, regime) for regime in latest),
                "forgetting": mean(_gain(matrix, end, own, name) for name, own in latest.items())
                if len(latest) > 1
                else None,
                "zero_shot_transfer": mean(_zero_shot(matrix, index) for index in cycle),
                "forward_transfer": mean(
                    _forward(matrix.area(index), areas.get(index)) for index in cycle
                ),
            }
            yield matrix, figures


def _gain(matrix: Matrix, base: Stage, stage: Stage, regime: str | None) -> float | None:
    """How much better `stage` is than `base` in one regime."""
    low, high = matrix.normalized(base, regime), matrix.normalized(stage, regime)
    return None if low is None or high is None else high - low


def _zero_shot(matrix: Matrix, index: int) -> float | None:
    """What earlier segments taught about a regime, just before its own begins."""
    stages = matrix.stages
    if index < 2:
        return None
    return _gain(matrix, stages[0], stages[index - 1], stages[index].trained_on)


def _forward(area: float | None, restart_area: float | None) -> float | None:
    if area is None or restart_area is None or restart_area >= 1:
        return None
    return (area - restart_area) / (1 - restart_area)


def _matrix_rows(digest: Digest) -> list[dict[str, Any]]:
    """The evaluations at the start and after segments, each with a field for every signal."""
    run, rows = digest.run, digest.run.evaluations()
    if rows.is_empty():
        return []
    if lacking := [name for name in _FIELDS if name not in rows.columns]:
        raise InputError(f"{run.place}: its evaluations have no field {lacking[0]!r}.")
    if "reward_score" in rows.columns:  # `score` is of an `info` key, which `info` holds too
        rows = rows.with_columns(score="reward_score")
    rows = rows.with_columns(pl.col("score").cast(pl.Float64, strict=False)).filter(
        pl.col("occasion").is_in(["start", "segment"]), pl.col("score").is_finite()
    )
    # As the evaluator decides: by episodes if they restart, unless a number of steps was given.
    restarts = run.setting("rollout", "auto_reset")
    by_episodes = digest.episodic if restarts is None else restarts
    by_episodes = by_episodes and run.setting("evaluation", "steps") is None

    def with_signals(row: dict[str, Any]) -> dict[str, Any]:
        row |= {f"info.{key}": value for key, value in (row.get("info") or {}).items()}
        if not by_episodes or row.get("episodes") == 0:
            return row | {"reward": row["score"]}
        if row.get("episodes") and row.get("steps"):
            row["reward"] = row["score"] * row["episodes"] / row["steps"]
        return row | {"return": row["score"]}

    return list(map(with_signals, rows.sort("step", maintain_order=True).iter_rows(named=True)))


def _stages(run: Run, rows: Sequence[Mapping[str, Any]], signal: str, sign: int) -> list[Stage]:
    """Empty unless the policy was scored both untrained and after a segment."""
    stages: list[Stage] = []
    for (step, label), own in grouped(
        rows, lambda row: (row["step"], row["trained_on"] if row["occasion"] == "segment" else None)
    ).items():
        scores = {
            run.canonical_regime(row["regime_id"]): sign * row[signal]
            for row in own
            if row.get(signal) is not None
        }
        trained_on = label and run.canonical_regime(label)
        if stages and stages[-1].trained_on == trained_on:
            stages.pop()  # Only the label changed, so the segment went on.
        stages.append(Stage(step, trained_on, scores))
    is_whole = len(stages) > 1 and stages[0].trained_on is None and stages[0].scores
    return stages if is_whole else []


def _scales(runs: Sequence[tuple[str, Sequence[Stage]]]) -> dict[str, Scale]:
    cells = [
        (regime, (family, index), score)
        for family, stages in runs
        for index, stage in enumerate(stages)
        for regime, score in stage.scores.items()
    ]
    scales = {}
    for regime, own in grouped(cells, lambda cell: cell[0]).items():
        means = {
            place: fmean(score for _, _, score in group)
            for place, group in grouped(own, lambda cell: cell[1]).items()
        }
        # The lowest, because a fixed rule is as good at the start as it will ever be.
        untrained = [level for (_, index), level in means.items() if not index]
        if untrained and (best := max(means.values())) > min(untrained):
            scales[regime] = Scale(min(untrained), best)
    return scales
