"""What a reader must know before trusting a comparison."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

from sealegs.analysis.options import Scoring
from sealegs.analysis.scoring.digest import Digest
from sealegs.analysis.scoring.frozen import Matrix
from sealegs.analysis.scoring.scores import RunScore
from sealegs.analysis.scoring.worlds import equally_long, grouped, share_a_schedule, worlds
from sealegs.analysis.traces.runs import Run
from sealegs.analysis.traces.tuning import Search
from sealegs.phrases import listed

_READY_MADE = ("scripted", "bundle")
"""Backends that have a seed, and a policy that it does not initialise."""


def cautions(
    runs: Sequence[Run], scores: Sequence[RunScore], matrices: Sequence[Matrix], scoring: Scoring
) -> list[str]:
    """A sentence or two for each reason to doubt the tables."""
    digests = [score.digest for score in scores]
    found = [
        *_absent_runs(runs, digests, scoring),
        *_labels_only(digests),
        *_within_families(digests),
        *_separate_worlds(digests),
        *_between_runs(digests),
        *_yardsticks(scores, scoring),
        *_matrices(digests, matrices, scoring),
    ]
    return list(dict.fromkeys(found))


def edge_cautions(searches: Sequence[Search]) -> Iterator[str]:
    """A sentence for each family whose search may have been too narrow."""
    for family, tuned in (item for search in searches for item in search.families.items()):
        if paths := [setting.path for setting in tuned.settings if setting.at_edge]:
            yield (
                f"The search for {family} ended at the edge of the range of {listed(paths)}. A "
                "wider range may do better."
            )


def _absent_runs(runs: Sequence[Run], digests: Sequence[Digest], scoring: Scoring) -> Iterator[str]:
    scored = {digest.run for digest in digests}
    for (status, used), own in grouped(runs, lambda run: (run.status, run in scored)).items():
        names = listed(run.name for run in own)
        if damage := next((run.damage for run in own if run.damage), None):
            yield f"{status.capitalize()} runs, left out: {names} ({damage})."
        elif status == "repeated":
            yield f"Runs with the seeds and the results of another, left out: {names}."
        elif status != "finished":
            fate = "scored as far as they got" if used else "left out"
            yield f"{status.capitalize()} runs, {fate}: {names}."
        elif not used:
            yield f"Runs that end before step {scoring.from_step:,}, left out: {names}."


def _labels_only(digests: Sequence[Digest]) -> Iterator[str]:
    if families := [each.run.family for each in digests if each.run.labels_only]:
        yield (
            f"Labels only: the schedule changed nothing in the world of {listed(families)}, so "
            "there is no shift there, and no adaptation, recovery or forgetting."
        )
    partly = [each.run for each in digests if not each.run.labels_only]
    if axes := [axis for run in partly for axis in run.metadata.get("unread_axes") or ()]:
        yield f"Nothing read these axes of the schedule: {listed(axes)}."
    if axes := [axis for run in partly for axis in run.metadata.get("inert_axes") or ()]:
        yield f"These axes of the schedule had no effect: {listed(axes)}."
    for group in (each for run in partly for each in run.metadata.get("equivalent_regimes") or ()):
        yield f"These regimes are one world, with no shift among them: {listed(group)}."


def _within_families(digests: Sequence[Digest]) -> Iterator[str]:
    arms = grouped((digest.run for digest in digests), lambda run: (run.family, run.task))
    tasks = Counter(family for family, _ in arms)
    if pooled := [(family, task) for family, task in arms if tasks[family] > 1]:
        yield (
            f"Several tasks ({listed(task or 'none' for _, task in pooled)}) are pooled in "
            f"{listed(family for family, _ in pooled)}: the task with the largest rewards "
            "weighs most."
        )
    if fixed := [family for (family, _), runs in arms.items() if _start_alike(runs)]:
        yield (
            f"The initialisation of {listed(fixed)} never varied, so the intervals leave out its "
            "effect. Write seed: ${seed} in algorithm.params."
        )
    for (family, _), runs in arms.items():
        if unlike := runs[0].other_settings:
            yield (
                f"The runs of {family} are not pooled with the others of their name, from which "
                f"they differ in {listed(unlike)}. Name them with run.algorithm_id."
            )
    if repeated := [family for (family, _), runs in arms.items() if _repeat_a_seed(runs)]:
        yield (
            f"Some runs of {listed(repeated)} have the same seed, and may not be independent. "
            "If they are different arms, give each its own run.algorithm_id."
        )


def _start_alike(runs: Sequence[Run]) -> bool:
    if runs[0].setting("algorithm", "name") in _READY_MADE:
        return False
    seeds = [run.setting("algorithm", "params", "seed") for run in runs]
    return seeds[0] is not None and 1 < seeds.count(seeds[0]) == len(seeds)


def _repeat_a_seed(runs: Sequence[Run]) -> bool:
    seeds = [run.seed for run in runs if run.seed is not None]
    return len(set(seeds)) < len(seeds)


def _separate_worlds(digests: Sequence[Digest]) -> Iterator[str]:
    runs = [digest.run for digest in digests]
    for (task, world), own in grouped(runs, lambda run: (run.task, run.world)).items():
        where = "" if task is None else f" in task {task}"
        for kind, names in (item for run in own for item in run.mismatches.items()):
            yield (
                f"Mismatched {kind}{where}: world {world} ({listed(run.family for run in own)}) "
                f"differs from another in {listed(names)}. Runs of different worlds are not "
                "pooled, and get no difference, regret or probability against each other."
            )
    for run in runs:
        if run.inputs.mixed:
            yield f"The world of {run.name} changed while it ran: {listed(run.inputs.mixed)}."


def _between_runs(digests: Sequence[Digest]) -> Iterator[str]:
    for task, own in grouped(digests, lambda digest: digest.run.task).items():
        where = "" if task is None else f" in task {task}"
        if not equally_long(own):
            ends = [each.end_step for each in own]
            yield (
                f"Runs{where} differ in length, from {min(ends):,} to {max(ends):,} steps. Each "
                "is scored over its own steps. Only families whose runs are all equally long get "
                "a difference, regret or probability against each other."
            )
    for (task, *_), world in worlds(digests).items():
        if not share_a_schedule(world):
            families = grouped(world, lambda digest: digest.run.family)
            odd = [name for name, own in families.items() if not share_a_schedule(own)] or [
                name
                for pair in combinations(families, 2)
                if not share_a_schedule([each for name in pair for each in families[name]])
                for name in pair
            ]
            where = "" if task is None else f" in task {task}"
            yield f"Mismatched schedules{where}: the runs of {listed(odd)} met different regimes."


def _yardsticks(scores: Sequence[RunScore], scoring: Scoring) -> Iterator[str]:
    if alone := [score.digest.run.family for score in scores if not score.outside_reference]:
        uses = "adaptation, recovery and regret" if scoring.protocol == "sustained" else "regret"
        yield (
            f"With no other family to compare, {listed(alone)} is its own reference: {uses} can "
            "tell when it settled, but not whether it settled well."
        )
    bounds = [score.digest.upper_bound for score in scores]
    if scoring.protocol == "paper" and None in bounds:
        yield (
            "Without an upper bound, the paper's adaptation, recovery and performance gap are "
            "undefined. Give --upper-bound, or train with a reward specification."
        )
    on_defaults = scoring.protocol == "paper" and None in (scoring.alpha, scoring.epsilon)
    if on_defaults and any(bound <= 0 for bound in bounds if bound is not None):
        yield "The paper's default alpha and epsilon assume an upper bound above zero."
    if scoring.signal is None and scoring.protocol == "sustained":
        digests = [score.digest for score in scores]
        if any(digest.episodic and digest.signal == "reward" for digest in digests):
            yield "Episodes end in only some runs, so all are scored on the reward per step."


def _matrices(
    digests: Sequence[Digest], matrices: Sequence[Matrix], scoring: Scoring
) -> Iterator[str]:
    scored = {matrix.digest.run for matrix in matrices}
    runs = [each.run for each in digests if each.run not in scored]
    lacking = [run.name for run in runs if run.setting("evaluation", "after_segments")]
    if lacking and scoring.signal is not None:
        yield (
            f"The evaluations of {listed(lacking)} did not record {scoring.signal}, so they have "
            "no frozen-policy figures."
        )
    unscaled = [
        regime
        for matrix in matrices
        for regime in matrix.stages[0].scores
        if regime not in matrix.scales
    ]
    if unscaled:
        yield (
            f"No family beat the untrained policy in {listed(unscaled)}, so the frozen-policy "
            "figures leave that out."
        )
