"""Splits a family whose runs had different learners, and finds runs that repeat another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sealegs.analysis.comparing.config_diff import differing_leaves, leaves
from sealegs.analysis.scoring.digest import Digest
from sealegs.analysis.scoring.worlds import grouped
from sealegs.analysis.traces.runs import Run
from sealegs.config.releases import upgraded_algorithm
from sealegs.errors import KeyPath


def separate_learners(runs: Sequence[Run]) -> dict[Run, Run]:
    """Each run under a family name that it shares only with other seeds of the same learner.

    A family may have other settings in each task. Only those that differ within one are split.
    """
    placed = {}
    for family, own in grouped(runs, lambda run: run.family).items():
        tasks = [_by_learner(x) for x in grouped(own, lambda run: run.task).values()]
        learners = _by_learner([group[0] for task in tasks if len(task) > 1 for group in task])
        for group in (group for task in tasks for group in task):
            matches = (n for n, x in enumerate(learners) if not _differences(group[0], x[0]))
            index = next(matches, 0)
            for run in group:
                placed[run] = run
                if index:
                    name = f"{family} (settings {index + 1})"
                    differences = _differences(run, learners[0][0])
                    placed[run] = replace(run, family=name, other_settings=differences)
    return placed


def repeated_runs(digests: Sequence[Digest]) -> set[Run]:
    """The runs with the family, seeds and results of an earlier one, as a copied folder has."""

    def outcome(digest: Digest) -> tuple[Any, ...]:
        run = digest.run
        settings = repr([run.setting("algorithm"), run.setting("env")])
        results = digest.end_step, digest.undiscounted_reward, digest.cumulative_reward
        return run.family, run.task, run.seed, settings, results, repr(digest.whole)

    seeded = (digest for digest in digests if digest.run.seed is not None)
    return {digest.run for same in grouped(seeded, outcome).values() for digest in same[1:]}


def _by_learner(runs: Sequence[Run]) -> list[list[Run]]:
    groups: list[list[Run]] = []
    for run in runs:
        # Against two seeds, since a setting can equal one run's seed by chance.
        same = (x for x in groups if not any(_differences(run, y) for y in (x[0], x[-1])))
        if (group := next(same, None)) is None:
            groups.append(group := [])
        group.append(run)
    return groups


def _differences(run: Run, other: Run) -> list[str]:
    found = run.inputs.learner_differences(other.inputs)
    if run.setting("algorithm") is None or other.setting("algorithm") is None:
        return found
    ours, theirs = _settings(run), _settings(other)
    if run.release != other.release:  # a setting that only one release has is no difference
        added = {x for x in ours.keys() ^ theirs.keys() if all(isinstance(k, str) for k in x)}
        ours, theirs = ({k: x[k] for k in x if k not in added} for x in (ours, theirs))
    return [*differing_leaves([ours, theirs], [run.seed, other.seed]), *found]


def _settings(run: Run) -> Mapping[KeyPath, Any]:
    """What decides how the run learns. The schedule is part of the world."""
    paths = [("algorithm",), ("rollout",), ("regime",), ("env", "wrappers"), ("run", "start_from")]
    sections = {path: run.setting(*path) for path in paths}
    algorithm = upgraded_algorithm({"name": None, "params": {}, **run.setting("algorithm")})
    sections["algorithm",] = {key: x for key, x in algorithm.items() if key != "defaults"}
    found = {k: v for path, section in sections.items() for k, v in leaves(section, path).items()}
    of_env = (("rollout", "total_steps"), ("regime", "params", "schedule"))
    return {k: v for k, v in found.items() if not any(k[: len(x)] == x for x in of_env)}
