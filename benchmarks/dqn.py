"""The dqn backend beside a published result, and its speed as its buffer grows.

    python benchmarks/dqn.py cleanrl     CleanRL's settings on CartPole-v1 and Acrobot-v1
    python benchmarks/dqn.py capacity    time a step, with buffers of 1,000 to 10,000,000 steps

For its speed beside Stable-Baselines3, see `speed.py gymnasium-dqn`.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

from sealegs.training.process import prepare_process

EXAMPLE = Path(__file__).parent.parent / "examples/cartpole_dqn.yaml"
PUBLISHED = {"CartPole-v1": (488.7, 16.1), "Acrobot-v1": (-91.5, 7.2)}
"""The mean return at the end of training, and its deviation over seeds."""
LAST_EPISODES = 100
CAPACITIES = (10**3, 10**5, 10**7)
UNTIMED_STEPS, TIMED_STEPS = 1024, 8192


def cleanrl(options: argparse.Namespace) -> bool:
    import polars as pl

    import sealegs
    from sealegs.training.compiling import compile_experiment
    from sealegs.training.programs import ProgramCache

    programs, agrees = ProgramCache(), True
    for env in options.envs:
        scores = []
        for seed in range(1, options.seeds + 1):
            changes = [f"env.id={env}", f"algorithm.params.seed={seed}"]
            trace = sealegs.run(compile_experiment(EXAMPLE, changes, seed), programs=programs).trace
            episodes = trace.group_by("episode", maintain_order=True).agg(
                pl.sum("reward"), ended=(pl.col("terminated") | pl.col("truncated")).any()
            )
            scores.append(episodes.filter("ended")["reward"].tail(LAST_EPISODES).mean())
            print(f"{env} seed {seed}: {scores[-1]:.1f}", flush=True)
        mean, (theirs, deviation) = statistics.mean(scores), PUBLISHED[env]
        print(
            f"{env}: {mean:.1f} +- {statistics.stdev(scores):.1f}, published {theirs} +- {deviation}"
        )
        agrees &= mean >= theirs - deviation
    return agrees


def microseconds_a_step(env: str, buffer_steps: int, prioritized: bool) -> float:
    import sealegs

    class Stopwatch(sealegs.Hook):
        def __init__(self) -> None:
            self.times: list[float] = []

        def next_due(self, step: int) -> int:
            return max(UNTIMED_STEPS, step + TIMED_STEPS // 8)

        def on_due(self, trainer: sealegs.Trainer) -> None:
            self.times.append(time.perf_counter())

    params = {"buffer_steps": buffer_steps, "prioritized": prioritized}
    rollout = {"window_steps": 16, "total_steps": UNTIMED_STEPS + TIMED_STEPS, "auto_reset": True}
    document = {"env": {"id": env}, "algorithm": {"name": "dqn", "params": params}}
    sealegs.run(document | {"rollout": rollout, "run": {"seed": 0}}, hooks=[watch := Stopwatch()])
    spans = [end - start for start, end in zip(watch.times, watch.times[1:], strict=False)]
    return 1e6 * statistics.median(spans) / (TIMED_STEPS // 8)


def capacity(_: argparse.Namespace) -> bool:
    print(f"{'microseconds a step':34}" + "".join(f"{steps:12,}" for steps in CAPACITIES))
    for env in ("CartPole-v1", "gymnax/CartPole-v1"):
        for replay in ("uniform", "prioritised"):
            times = [microseconds_a_step(env, n, replay != "uniform") for n in CAPACITIES]
            figures = "".join(f"{each:12.1f}" for each in times)
            print(f"{env:20}{replay:14}{figures}{times[-1] / times[0]:8.2f}x", flush=True)
    return True


def main() -> None:
    parts = {"cleanrl": cleanrl, "capacity": capacity}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--envs", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    prepare_process(device="cpu")
    sys.exit(not parts[options.part](options))


if __name__ == "__main__":
    main()
