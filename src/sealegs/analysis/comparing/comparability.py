"""Sorts each task's runs into worlds: the same environment, code, schedule, reward and length."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sealegs.analysis.comparing.config_diff import differing_leaves, leaves
from sealegs.analysis.comparing.drawn_schedules import could_be_drawn
from sealegs.analysis.scoring.worlds import grouped
from sealegs.analysis.traces.runs import Run

_PREPROCESSING = {
    f"{name}Observation"
    for name in (
        *("Dtype", "Filter", "Flatten", "FrameStack", "Grayscale"),
        *("Normalize", "Rescale", "Reshape", "Resize", "TimeAware"),
    )
}
"""Gymnasium wrappers that change only how the agent's input is presented."""


class _Setup:
    """What one run's world was made of. What another tool's run does not record matches all."""

    def __init__(self, run: Run) -> None:
        self.run = run
        env = dict(run.setting("env") or {})
        env["wrappers"] = [
            each for each in env.get("wrappers") or () if each.get("id") not in _PREPROCESSING
        ]
        self.env = leaves(env, ("env",))
        self.schedule = _canonical(run.schedule)
        regimes = run.schedule.get("regimes") if isinstance(run.schedule, Mapping) else None
        self.labels = tuple(entry.get("regime_id") for entry in regimes or ())
        self.reward = reward_of(run)
        self.total_steps = run.setting("rollout", "total_steps")

    def mismatches(
        self, other: "_Setup", *, schedules_by_seed: bool, paired: bool, by_reward: bool
    ) -> dict[str, list[str]]:
        """By kind, what differs between the two worlds."""
        found = {}
        if changed := self.run.inputs.differences(other.run.inputs):
            found["code or files"] = changed
        if not (self.run.config and other.run.config):
            return found
        seeds = [self.run.seed, other.run.seed]
        if self.env and other.env and (paths := differing_leaves([self.env, other.env], seeds)):
            found["environments"] = paths
        drawn = schedules_by_seed and self._has_another_seed(other)
        if self.schedule != other.schedule and not (
            drawn and (paired or could_be_drawn(self.run, other.run))
        ):
            found["schedules"] = ["the schedule"]
        if len({self.total_steps, other.total_steps} - {None}) > 1:
            found["lengths"] = ["rollout.total_steps"]
        if by_reward and self.reward != other.reward:
            found["rewards"] = ["reward.spec"]
        return found

    def _has_another_seed(self, other: "_Setup") -> bool:
        seeds = {self.run.seed, other.run.seed}
        return len(seeds) == 2 and None not in seeds


def separate_worlds(runs: Sequence[Run], *, by_reward: bool) -> dict[Run, Run]:
    """Each run with the number of its world. A family that spans several is split by name.

    Without `by_reward`, runs that differ only in their reward share a world.
    """
    placed = {}
    for setups in grouped(map(_Setup, runs), lambda each: each.run.task).values():
        families = grouped(setups, lambda each: each.run.family)
        schedules_by_seed = any(map(_drew_schedules, families.values()))
        paired = sum(map(_has_a_schedule_per_seed, families.values())) > 1
        worlds: list[list[_Setup]] = []
        for family, own in families.items():
            used: list[int] = []
            for setup in own:
                world = len(worlds)
                mismatches: dict[str, list[str]] = {}
                for index in dict.fromkeys([*used, *range(len(worlds))]):
                    differences = (
                        setup.mismatches(
                            other,
                            schedules_by_seed=schedules_by_seed,
                            paired=paired,
                            by_reward=by_reward,
                        )
                        for other in worlds[index]
                    )
                    if not (found := next(filter(None, differences), None)):
                        world = index
                        break
                    mismatches |= found
                if world == len(worlds):
                    worlds.append([])
                worlds[world].append(setup)
                used.append(world)
                name = family if world == used[0] else f"{family} (world {world + 1})"
                placed[setup.run] = replace(
                    setup.run, family=name, world=world + 1, mismatches=mismatches
                )
    return placed


def _drew_schedules(family: Sequence[_Setup]) -> bool:
    """Whether each seed may have drawn its schedule. A run stores the result, and not the recipe.

    Drawn values differ for every seed, and a drawn order changes the labels. Anything else is a
    schedule that was edited between runs.
    """
    seeds, schedules = {each.run.seed for each in family}, {each.schedule for each in family}
    return len(schedules) == len(seeds) > 1 or len({each.labels for each in family}) > 1


def _has_a_schedule_per_seed(family: Sequence[_Setup]) -> bool:
    """As when a script draws them itself. Two schedules may as well be one edit."""
    return len({each.schedule for each in family}) == len({each.run.seed for each in family}) > 2


def reward_of(run: Run) -> str:
    """Text that is equal for runs that were rewarded alike."""
    return _canonical([run.metadata.get("reward_spec"), run.setting("reward")])


def _canonical(section: object) -> str:
    return json.dumps(section, sort_keys=True, default=str)
