"""A document's schedules at the compile boundary: inlined, expanded and checked."""

import itertools
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sealegs.config.documents import Document, read_document
from sealegs.config.parsing.source import within
from sealegs.config.schemas.experiment import ExperimentConfig
from sealegs.config.schemas.schedule import ScheduleConfig, check_multiple
from sealegs.errors import KeyPath, SettingError
from sealegs.regimes.scheduled import Timeline

SCHEDULE_PATHS = (("regime", "params", "schedule"), ("env", "kwargs", "schedule"))
MAX_EVALUATIONS = 100_000
"""Regimes probed, times the segments after which they are."""


def inline_schedule(document: Document, path: KeyPath) -> None:
    """`Document.inline`, for a file that may name a CSV file beside itself."""
    if not isinstance(name := document.at(path), str | Path):
        return
    with within(*path):
        schedule = read_document(document.source.find(name))
    holder, key = schedule.data, "csv"
    if isinstance(holder.get(key), dict):
        holder, key = holder[key], "path"
    if isinstance(holder.get(key), str):
        with suppress(SettingError):  # it may lie beside the experiment
            holder[key] = str(schedule.source.find(holder[key]))
    document.put(path, schedule)


def compile_schedules(document: Document, config: ExperimentConfig) -> None:
    """Replace each schedule that Sealegs itself follows with an ordinary one, written out."""
    is_followed = (config.regime.provider == "scheduled", config.env.id.startswith("sealegs/"))
    for path in itertools.compress(SCHEDULE_PATHS, is_followed):
        inline_schedule(document, path)
        if isinstance(data := document.at(path), Mapping | ScheduleConfig):
            source = document.source.under(*path)
            with within(*path):
                schedule = ScheduleConfig.parse(data, source)
                _check_durations(schedule, config.rollout.num_envs)
                if schedule.is_recipe:
                    run = (config.rollout.total_steps, config.run.seed)
                    document.put(path, expanded := schedule.expanded_document(source, *run))
                    schedule = ScheduleConfig.parse(expanded.data)
                    _check_durations(schedule, config.rollout.num_envs)
            _check_evaluation_size(schedule, config)


def _check_durations(schedule: ScheduleConfig, num_envs: int) -> None:
    """All envs shift together, so a duration is a whole number of timesteps."""
    if schedule.generate:
        check_multiple(("generate", "every_steps"), schedule.generate.every_steps, num_envs)
    if schedule.csv:
        check_multiple(("csv", "steps_per_row"), schedule.csv.steps_per_row or 0, num_envs)
    for index, entry in enumerate(schedule.regimes):
        check_multiple(("regimes", index, "duration_steps"), entry.duration_steps or 0, num_envs)


def _check_evaluation_size(schedule: ScheduleConfig, config: ExperimentConfig) -> None:
    """Probing every regime after every segment grows with the square of a schedule's length."""
    if config.evaluation is None or not config.evaluation.after_segments:
        return
    timeline = Timeline(schedule)
    probed = len(config.evaluation.regimes or {regime.root for regime in timeline.known_regimes()})
    step: int | None = 0
    for _ in range(MAX_EVALUATIONS // probed):
        if (step := timeline.next_shift(step or 0)) is None or step >= config.rollout.total_steps:
            return
    raise SettingError(
        ("evaluation",),
        f"scoring {probed:,} regimes after every segment is more than the limit of "
        f"{MAX_EVALUATIONS:,} scores. List a few in evaluation.regimes, or set after_segments to "
        "false and give every_steps",
    )
