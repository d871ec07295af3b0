"""Matching a spreadsheet's column names, such as `Demand`, to an environment's axes."""

from collections import defaultdict
from collections.abc import Iterable

from sealegs.config.parsing.spelling import folded
from sealegs.config.schemas.schedule import ScheduleConfig
from sealegs.envs.axes.binding import Binding
from sealegs.envs.axes.check import axis_names
from sealegs.envs.axes.distortions import DISTORTIONS
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.layers import Env
from sealegs.regimes.provider import Provider
from sealegs.regimes.scheduled import Timeline
from sealegs.training.setup.resolve import CompiledExperiment


def respelled_timeline(
    config: CompiledExperiment, provider: Provider, env: Env | CompiledEnv
) -> Timeline | None:
    """The run's schedule with its axes in the case that `env` uses, or None if none differs.

    Only the environment can say whether a column `Tout` means `Tout` or `tout`. The stored schedule
    keeps the file's spelling, and is known by `mixed_labels`, which every CSV file sets.
    """
    if config.regime.provider != "scheduled":
        return None
    schedule = config.regime.params["schedule"]
    if not schedule["mixed_labels"]:
        return None
    names = axis_names(provider.known_regimes())
    offered = env.axes if isinstance(env, CompiledEnv) else Binding(env, names).axes
    if not (meant := _other_spellings({*names.values()}, [*offered, *DISTORTIONS])):
        return None
    regimes = [{meant.get(key, key): x for key, x in row.items()} for row in schedule["regimes"]]
    return Timeline(ScheduleConfig.parse({**schedule, "regimes": regimes}))


def _other_spellings(names: set[str], offered: Iterable[str]) -> dict[str, str]:
    """For each name that is not offered, the one axis that differs only in case or hyphens."""
    by_folded = defaultdict(set)
    for axis in offered:
        by_folded[folded(axis)].add(axis)
    matches = {name: by_folded[folded(name)] for name in names}
    return {
        name: min(axes) for name, axes in matches.items() if len(axes) == 1 and not axes & names
    }
