"""Which runs can share their compiled programs."""

import json
from typing import Any

from sealegs.config.values.plain_data import writable
from sealegs.rollouts.programs import Programs
from sealegs.training.inputs.user_code import learning_entries
from sealegs.training.setup.env_setup import EnvSetup

_MAX_ENTRIES = 16


class ProgramCache:
    """Lets a series of runs skip tracing and compiling what an earlier one already has.

    It cannot see a class being defined again, so keep one no longer than the code stays the same.
    """

    def __init__(self) -> None:
        self._programs: dict[str, Programs] = {}

    def programs_for(self, setup: EnvSetup, role: str) -> Programs:
        key = role + program_key(setup)
        self._programs[key] = self._programs.pop(key, Programs())
        if len(self._programs) > _MAX_ENTRIES:
            del self._programs[next(iter(self._programs))]
        return self._programs[key]


def program_key(setup: EnvSetup) -> str:
    """Equal for runs that compile to the same programs."""
    return json.dumps(writable(_program_settings(setup)))


def _program_settings(setup: EnvSetup) -> list[Any]:
    """Whatever can end up as a constant in compiled code. Seeds and axis values cannot."""
    config = setup.config
    algorithm = config.algorithm.to_dict()
    # A plugin might close over its seed, against the rules, and must not get another run's.
    if all(entry.is_built_in for entry in learning_entries(config)):
        algorithm["params"] = _without_seeds(algorithm["params"])
    sections = [config.env, config.rollout, config.reward, config.trace]
    evaluation = config.evaluation and _without_seeds(config.evaluation.to_dict())
    labels = setup.task.regimes if getattr(setup.env, "regime_labels", ()) else None
    regimes: list[Any] = [
        labels,
        len(setup.task.regimes),
        sorted(setup.axes),
        sorted(setup.distortions),
    ]
    regimes.append(str(setup.task.observations))
    regimes.append(sorted(name for name, axis in setup.axes.items() if axis.ends_episode))
    flags = [setup.source.waits_for_episode_end, setup.provider.observes, config.run.device]
    return [
        algorithm,
        [section and section.to_dict() for section in sections],
        evaluation,
        regimes,
        flags,
    ]


def _without_seeds(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _without_seeds(v) for k, v in value.items() if k.rpartition("_")[2] != "seed"}
    return list(map(_without_seeds, value)) if isinstance(value, list) else value
