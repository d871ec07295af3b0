"""How much disk a cell will take, judged from its document alone."""

from sealegs.training.setup.resolve import CompiledExperiment

_STEP_BYTES = 155
"""A row of the trace with a discrete action, less the run's name."""
_WINDOW_BYTES = 330
_VALUE_BYTES = 12
"""A named number in a row, less its name."""
_UPDATE_BYTES = 200
_GZIP_SHARE = 0.06
_CHECKPOINT_BYTES = 150_000
"""With the default networks, and no replay buffer."""


def estimate_bytes(config: CompiledExperiment) -> int:
    rollout, trace = config.rollout, config.trace
    windows = rollout.total_steps / rollout.window_steps
    terms = [each["type"] for each in config.reward.spec["components"]] if config.reward else []
    named = sum(len(name) + _VALUE_BYTES for name in (*terms, *trace.info_keys))
    rows, row = (
        (rollout.total_steps, _STEP_BYTES) if trace.level == "steps" else (windows, _WINDOW_BYTES)
    )
    text = rows * (row + len(config.run.name.encode()) + named)
    checkpoints = config.checkpoint.keep_last * _CHECKPOINT_BYTES
    return round(
        text * (_GZIP_SHARE if trace.compress else 1) + windows * _UPDATE_BYTES + checkpoints
    )
