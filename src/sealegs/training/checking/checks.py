"""Finding out, before compute is spent, whether an environment can be trusted with a run."""

import re
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from sealegs.config.values.plain_data import as_json_data
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.restoring.methods import EnvironmentLost, restoring_method
from sealegs.errors import InputError, RunError, SealegsError, describe_with_place
from sealegs.phrases import shortened
from sealegs.regimes.regime import Regime, is_number
from sealegs.rollouts.records import EpisodeEnded
from sealegs.training.checking.trials import WINDOW_STEPS, Probe, Trials
from sealegs.training.setup.env_setup import EnvSetup
from sealegs.training.setup.resolve import ExperimentLike, compile_experiment

DEFAULT_STEPS = 2000
_MAX_REGIMES = 8

_FAULTS = {
    "masks": (
        "action mask",
        "Give the mask one element for each action, and leave some action open, such as doing "
        "nothing, until the episode ends.",
    ),
    "values": (
        "NaN or infinite",
        "Look for a division by zero, or a quantity that grows without bound under random actions.",
    ),
    "signals": (
        r"info\[|info holds",
        "Put that key in the info of every step, as one number, or stop asking for it.",
    ),
    "steps": ("", "Mend the environment, so that it takes any allowed action in every regime."),
}
"""What a driver says of each kind of fault, and the fix."""

_RESTORED_BY = {
    "snapshot": "from its state_dict",
    "replay_episode": "by replaying the present episode",
    "replay_all": "by replaying every action so far, which a state_dict would make instant",
}
_SAVE_IT = (
    "Give it state_dict() and load_state_dict(state), holding everything that step and reset "
    "change, as numbers, text, arrays and containers of them."
)


class Finding(NamedTuple):
    """The outcome of one check."""

    name: str
    status: Literal["ok", "failed", "skipped"]
    detail: str
    fix: str = ""


def check(experiment: ExperimentLike, *, steps: int = DEFAULT_STEPS) -> list[Finding]:
    """Try an experiment's environment with random actions. Nothing is trained or kept.

    A mistake in the document raises `InputError`, as it would for a run. `steps` is the length of
    each trial, rounded up to a multiple of 250.
    """
    return list(findings(experiment, steps=steps))


def findings(experiment: ExperimentLike, *, steps: int = DEFAULT_STEPS) -> Iterator[Finding]:
    """`check`, one finding at a time."""
    if steps < 1:
        raise InputError(f"steps must be at least 1, got {steps}")
    config = compile_experiment(experiment)
    with config.source.locating(), closing(EnvSetup(config)) as setup:
        setup.algorithm()
        yield Finding("builds", "ok", f"the agent reads {setup.task.observations}")
        yield from _Checks(setup, steps + -steps % WINDOW_STEPS).run()


class _Checks:
    def __init__(self, setup: EnvSetup, steps: int) -> None:
        self._setup, self._steps = setup, steps
        self._trials = Trials(setup, setup.config.run.seed or 0)
        regimes = setup.distinct_regimes()
        picks = np.linspace(0, len(regimes) - 1, min(len(regimes), _MAX_REGIMES))
        self._regimes = [regimes[round(pick)] for pick in picks]

    def run(self) -> Iterator[Finding]:
        try:
            first = yield from self._first_run()
            second = self._trials.run(self._regimes, self._steps)
        except RunError as error:
            yield _fault(error)
            yield Finding("the rest", "skipped", "they need an environment that steps")
            return
        yield from self._soundness(first)
        if (step := _parting(first.fingerprints, second.fingerprints)) is None:
            yield Finding("repeats", "ok", "one seed gives the same steps twice")
            yield self._restoring(first)
            yield from map(self._response, self._setup.axes)
        else:
            yield Finding(
                "repeats",
                "failed",
                f"under one seed and the same actions, two runs part at step {step}",
                "Call super().reset(seed=seed) in reset, and draw every random number from "
                "self.np_random. Keep no state in a class, a module or a file, and read no clock.",
            )
            yield Finding("restores, axes", "skipped", "they need an environment that repeats")
        for name in self._setup.unread_axes:
            fix = "Give it an attribute of that name, or name it in regime_axes for apply_regime."
            yield Finding(f"axis {name}", "failed", "the environment does not read it", fix)
        yield self._speed(min(first.seconds, second.seconds))

    def _first_run(self) -> Generator[Finding, None, Probe]:
        try:
            return self._trials.run(self._regimes, self._steps)
        except EpisodeEnded as ended:
            detail = f"an episode ends at step {ended.step}, and rollout.auto_reset is off"
            if ended.step + 1 < self._setup.config.rollout.total_steps:
                fix = "If this world is meant to start again, set rollout.auto_reset: true."
                yield Finding("episodes", "failed", f"{detail}, so the run would stop there", fix)
        self._trials.auto_reset = True
        return self._trials.run(self._regimes, self._steps)

    def _soundness(self, probe: Probe) -> Iterator[Finding]:
        setup = self._setup
        counts = (
            f"{self._steps:,} random steps, {len(self._regimes)} regimes, {probe.episodes} episodes"
        )
        yield Finding("steps", "ok", re.sub(r"\b(1 \w+)s", r"\1", counts))
        if probe.stray_step is None:
            yield Finding("values", "ok", "observations and rewards are finite")
        else:
            detail = f"step {probe.stray_step}: a discrete observation is outside its space"
            yield Finding("values", "failed", detail, "Widen observation_space, or clip the value.")
        if probe.is_masked:
            yield Finding("masks", "ok", "some action is always allowed")
        else:
            yield Finding("masks", "skipped", "it publishes none")
        keys = [*(setup.reward.signals if setup.reward else ()), *setup.config.trace.info_keys]
        if keys:
            yield Finding("signals", "ok", f"info holds {', '.join(dict.fromkeys(keys))}")
        else:
            yield Finding("signals", "skipped", "neither the reward nor the trace reads info")

    def _restoring(self, whole: Probe) -> Finding:
        env, trials = self._setup.env, self._trials
        # Twice, because a pause just after a reset would hide what an episode keeps.
        for step in (self._steps * 3 // 7, self._steps * 5 // 7 + 1):
            try:
                with tempfile.TemporaryDirectory() as folder:
                    path = Path(folder) / "world"
                    if obstacle := trials.save(self._regimes, self._steps, step, path):
                        return Finding("restores", "failed", obstacle, _SAVE_IT)
                    rest = trials.resume(self._regimes, self._steps, path).fingerprints
            except EnvironmentLost as error:
                return Finding("restores", "failed", str(error).partition(". To ")[0], _SAVE_IT)
            except Exception as error:
                cause = error if isinstance(error, SealegsError) else describe_with_place(error)
                return Finding("restores", "failed", f"saved at step {step}: {cause}", _SAVE_IT)
            first = self._steps - len(rest)
            if (parting := _parting(whole.fingerprints[first:], rest)) is not None:
                detail = f"restored at step {step}, it goes another way from step {first + parting}"
                return Finding(
                    "restores", "failed", detail, f"Its state lacks something. {_SAVE_IT}"
                )
        how = "as arrays" if isinstance(env, CompiledEnv) else _RESTORED_BY[restoring_method(env)]
        return Finding("restores", "ok", f"exactly, {how}")

    def _response(self, name: str) -> Finding:
        title, default = f"axis {name}", self._setup.axes[name].default
        if (pair := _contrast(self._setup.shifts.regimes, name, default)) is None:
            return Finding(title, "skipped", "the schedule gives it no second value to try")
        one, other = (_brief(regime.axes.get(name, default)) for regime in pair)
        for steps in sorted({WINDOW_STEPS, self._steps}):
            try:
                runs = [self._trials.run([regime], steps).fingerprints for regime in pair]
            except RunError as error:
                return _fault(error)._replace(name=title)
            if (step := _parting(*runs)) is not None:
                return Finding(title, "ok", f"{one} and {other} part at step {step}")
        return Finding(
            title,
            "failed",
            f"{one} and {other} give the same {self._steps:,} steps",
            "Read it in step. If something is worked out from it once, work that out again in "
            "apply_regime(axes). If it matters only in rare states, raise --steps.",
        )

    def _speed(self, seconds: float) -> Finding:
        rate, total = self._steps / seconds, self._setup.config.rollout.total_steps
        minutes = total / rate / 60
        needed = f"{minutes * 60:.2g} s" if minutes < 1 else f"{minutes:,.0f} min"
        detail = f"{rate:,.0f} steps a second, so {total:,} take {needed}, before any learning"
        return Finding("speed", "ok", detail)


def _fault(error: RunError) -> Finding:
    name = next(name for name, (words, _) in _FAULTS.items() if re.search(words, str(error)))
    return Finding(name, "failed", str(error), _FAULTS[name][1])


def _parting(one: Sequence[int], other: Sequence[int]) -> int | None:
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=True)) if a != b), None)


def _contrast(regimes: Sequence[Regime], name: str, default: Any) -> tuple[Regime, Regime] | None:
    """Two regimes that differ in one axis alone, by as much as the schedule ever moves it."""

    def value(regime: Regime) -> Any:
        return regime.axes.get(name, default)

    if type(default) is not object:  # which stands for a starting value that is not known
        regimes = [*regimes, Regime("default")][: max(len(regimes), 2)]
    if all(is_number(value(regime)) for regime in regimes):
        one, other = min(regimes, key=value), max(regimes, key=value)
    else:
        one, first = regimes[0], as_json_data(value(regimes[0]))
        other = next((x for x in regimes if as_json_data(value(x)) != first), one)
    if one is other:
        return None
    rest = {key: x for key, x in {**one.axes, **other.axes}.items() if key != name}
    low, high = ({name: x.axes[name]} if name in x.axes else {} for x in (one, other))
    return Regime(one.regime_id, rest | low), Regime(other.regime_id, rest | high)


def _brief(value: Any) -> str:
    return "its own value" if type(value) is object else shortened(str(as_json_data(value)), 40)
