"""Checking a search against its sweep before anything runs, and putting its values in a variant."""

from collections.abc import Mapping, Sequence
from typing import Any

from sealegs.config.documents import Document
from sealegs.config.parsing.source import Source
from sealegs.config.schemas.search import SearchConfig, key_path
from sealegs.config.schemas.sweep import SweepConfig, Variant
from sealegs.config.values.frozen import thaw
from sealegs.errors import InputError, SettingError, suggest
from sealegs.training.setup.resolve import CompiledExperiment, compile_experiment

FROZEN_PREFIX = "frozen_"
"""Begins the objectives that come from the frozen-policy matrix."""


def with_settings(
    sweep: SweepConfig, variant: Variant, settings: Mapping[str, Any], family: str | None = None
) -> Variant:
    """The variant with tuned values, whose faults are then blamed on the lines of their ranges."""
    values = {}
    for key, value in settings.items():
        source = sweep.source.under("search", "ranges", variant.origin, key)
        mark = source.marks.get(()) or sweep.source.marks.get(())  # a Python file has no lines
        values[key_path(key)] = Document(thaw(value), Source(marks={(): mark} if mark else {}))
    return variant.changed(values, family)


def with_ranges_checked(
    sweep: SweepConfig, variants: Sequence[Variant], assignments: Sequence[str]
) -> list[Variant]:
    """Refuse a search that cannot work. Each tuned setting gets a valid value of its range."""
    assert sweep.search is not None
    search, checked = sweep.search, []
    with sweep.source.locating():
        direction_of(search)
        for name in (assignment.partition("=")[0].strip() for assignment in assignments):
            if any(name in ranges for ranges in search.ranges.values()):
                raise InputError(f"--set {name}: the search chooses this setting")
        for variant in variants:
            if variant.origin in search.ranges:
                variant = _check_ranges(sweep, search, variant)
                _check_trials(search, compile_experiment(variant.cell(search.seeds[0])))
            checked.append(variant)
    return checked


def direction_of(search: SearchConfig) -> str:
    """`maximize` or `minimize`. It refuses an unknown objective."""
    from sealegs.analysis.scoring.metrics import FROZEN_METRICS, all_metrics

    known = all_metrics() | {FROZEN_PREFIX + name: x for name, x in FROZEN_METRICS.items()}
    name = search.objective
    if name not in known and not name.startswith("info."):
        raise SettingError(
            ("search", "objective"),
            f"unknown metric {name!r}. {suggest(name, known)} A traced value is named info.KEY, "
            "and a metric of your own needs its --plugin.",
        )
    better = known[name].better if name in known else 0
    if search.direction is None and not better:
        problem = f"nothing says whether more of {name} is better. Give maximize or minimize"
        raise SettingError(("search", "direction"), problem)
    return search.direction or ("maximize" if better > 0 else "minimize")


def _check_ranges(sweep: SweepConfig, search: SearchConfig, variant: Variant) -> Variant:
    """Try every end and choice. One is at fault if neither corner of the others makes it valid."""
    ranges = search.ranges[variant.origin]
    corners = [{key: x.values[end] for key, x in ranges.items()} for end in (0, -1)]

    def first_valid(change: Mapping[str, Any]) -> Variant | InputError:
        faults = []
        for corner in corners:
            try:
                changed = with_settings(sweep, variant, {**corner, **change})
                compile_experiment(changed.cell(search.seeds[0]))
            except InputError as error:
                faults.append(error)
            else:
                return changed
        return faults[0]

    tried = [first_valid({key: x}) for key, each in ranges.items() for x in each.values]
    if faults := [str(x) for x in tried if isinstance(x, InputError)]:
        raise InputError("\n".join(f"{x} (family {variant.family})" for x in dict.fromkeys(faults)))
    return next(x for x in tried if isinstance(x, Variant))


def _check_trials(search: SearchConfig, config: CompiledExperiment) -> None:
    rollout, family, objective = config.rollout, config.run.algorithm_id, search.objective
    if (steps := search.steps) and (steps > rollout.total_steps or steps % rollout.num_envs):
        raise SettingError(
            ("search", "steps"),
            f"give at most rollout.total_steps ({rollout.total_steps:,}), in a multiple of "
            f"rollout.num_envs ({rollout.num_envs}), not {steps:,}",
        )
    key = objective.removeprefix("info.")
    if key != objective and key not in config.trace.info_keys:
        problem = f"the family {family} does not trace {key!r}. Add it to trace.info_keys"
        raise SettingError(("search", "objective"), problem)
    if objective.startswith(FROZEN_PREFIX) and config.evaluation is None:
        problem = f"{objective} needs an evaluation section, which the family {family} lacks"
        raise SettingError(("search", "objective"), problem)
