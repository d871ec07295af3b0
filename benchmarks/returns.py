"""Training a learner and reading its episodes' returns, for the benchmarks of learning."""

import functools
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Episodes = tuple[np.ndarray, np.ndarray]
"""The step at which each episode ended, and its return."""


def train(
    env: str | Mapping[str, Any],
    backend: str,
    params: Mapping[str, Any],
    steps: int,
    seed: int,
    **rollout: int,
) -> Episodes:
    programs = _programs()
    import polars as pl

    import sealegs

    document = {
        "env": {"id": env} if isinstance(env, str) else env,
        "algorithm": {"name": backend, "params": {**params, "seed": seed}},
        "rollout": {"total_steps": steps, "auto_reset": True, **rollout},
        "run": {"seed": seed},
    }
    trace = sealegs.run(document, programs=programs).trace
    episodes = trace.group_by(pl.col("^(episode|env_index)$")).agg(
        pl.col("reward").sum(),
        end=pl.col("step").filter(pl.col("terminated") | pl.col("truncated")).max() + 1,
    )
    episodes = episodes.drop_nulls().sort("end")
    return episodes["end"].to_numpy(), episodes["reward"].to_numpy()


def final_return(episodes: Episodes, steps: int) -> float:
    """The mean return of the episodes that end in the last tenth of training."""
    ends, returns = episodes
    return float(returns[ends > 0.9 * steps].mean())


def summary(values: Sequence[float]) -> str:
    each = " ".join(f"{x:.4g}" for x in values)
    spread = statistics.stdev(values) if len(values) > 1 else float("nan")
    return f"{statistics.mean(values):.4g} +- {spread:.2g} ({each})"


@functools.cache
def _programs() -> Any:
    from sealegs.training.process import prepare_process

    prepare_process(device="cpu")
    from sealegs.training.programs import ProgramCache

    return ProgramCache()
