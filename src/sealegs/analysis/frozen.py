"""The frozen-policy matrix: every regime's score after every segment, and what follows from it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import polars as pl

from sealegs.analysis.digest import Digest
from sealegs.analysis.options import Scoring
from sealegs.analysis.runs import Run
from sealegs.analysis.scores import mean
from sealegs.analysis.worlds import grouped, worlds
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
        """The normalised mean of the training curve over the segment that ended in a stage."""
        stage, begin = self.stages[index], self.stages[index - 1].step if index else 0
        scale = self.scales.get(stage.trained_on or "")
        if scale is None or begin < self.digest.first_step:
            return None
        parts = [part.moments for part in self.digest.segments if begin <= part.step < stage.step]
        if not (count := sum(part.count for part in parts)):
            return None
        level = sum(part.count * (part.mean or 0) for part in parts) / count
        return scale(level)


def read_matrices(digests: Sequence[Digest]) -> list[Matrix]:
    """The matrix of each run that has one."""
    matrices = {}
    for world in worlds(digests).values():
        stages = {digest.run: own for digest in world if (own := _stages(digest))}
        scales = _scales([(run.family, own) for run, own in stages.items()])
        for digest in world:
            if digest.run in stages:
                matrices[digest.run] = Matrix(digest, stages[digest.run], scales)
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
            areas = restarts[matrix.digest.run] if _curve_is_score(matrix, scoring) else {}
            figures = {
                "cycle": number,
                "final_performance": mean(matrix.normalized(end, regime) for regime in latest),
                "forgetting": mean(_gain(matrix, end, own, name) for name, own in latest.items()),
                "zero_shot_transfer": mean(_zero_shot(matrix, index) for index in cycle),
                "forward_transfer": mean(
                    _forward(matrix.area(index), areas.get(index)) for index in cycle
                ),
            }
            yield matrix, figures


def _curve_is_score(matrix: Matrix, scoring: Scoring) -> bool:
    """Whether the signal is in the units of the frozen scores, as an area under it must be."""
    units = "return" if matrix.digest.episodic else "reward"
    return matrix.digest.signal == units and not scoring.lower_is_better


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


def _stages(digest: Digest) -> list[Stage]:
    """Empty unless the policy was scored both untrained and after a segment."""
    rows = digest.run.evaluations()
    if rows.is_empty():
        return []
    if lacking := [name for name in _FIELDS if name not in rows.columns]:
        raise InputError(f"{digest.run.place}: its evaluations have no field {lacking[0]!r}.")
    rows = rows.filter(
        pl.col("occasion").is_in(["start", "segment"]),
        pl.col("score").cast(pl.Float64, strict=False).is_finite(),
    )
    stages = [
        Stage(step, trained_on, {row["regime_id"]: float(row["score"]) for row in scores})
        for (step, trained_on), scores in grouped(
            rows.sort("step", maintain_order=True).iter_rows(named=True),
            lambda row: (row["step"], row["trained_on"] if row["occasion"] == "segment" else None),
        ).items()
    ]
    return stages if len(stages) > 1 and stages[0].trained_on is None else []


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
