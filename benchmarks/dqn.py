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
TURNS, TURN_STEPS, UNTIMED_STEPS = 7, 1024, 16


def cleanrl(options: argparse.Namespace) -> bool:
    import polars as pl

    import sealegs
    from sealegs.training.programs import ProgramCache
    from sealegs.training.setup.resolve import compile_experiment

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
        ours = f"{mean:.1f} +- {statistics.stdev(scores):.1f}"
        print(f"{env}: {ours}, published {theirs} +- {deviation}")
        agrees &= mean >= theirs - deviation
    return agrees


def microseconds_a_step(env: str, prioritized: bool) -> list[float]:
    """For each capacity. The runs take turns, so that a busy moment slows them all alike."""
    import sealegs

    class Turn(sealegs.Hook):
        def __init__(self) -> None:
            self.seconds: list[float] = []

        def on_start(self, trainer: sealegs.Trainer) -> None:
            self._first = trainer.step

        def next_due(self, step: int) -> int:
            return self._first + (
                UNTIMED_STEPS if step < self._first + UNTIMED_STEPS else TURN_STEPS
            )

        def on_due(self, trainer: sealegs.Trainer) -> None:
            if trainer.step == self._first + UNTIMED_STEPS:
                self._started = time.perf_counter()
            else:
                self.seconds.append(time.perf_counter() - self._started)
                trainer.stop()

    rollout = {"window_steps": 16, "total_steps": 10**6, "auto_reset": True}
    turns, trainers = [Turn() for _ in CAPACITIES], []
    for steps, turn in zip(CAPACITIES, turns, strict=True):
        algorithm = {"name": "dqn", "params": {"buffer_steps": steps, "prioritized": prioritized}}
        document = {"env": {"id": env}, "algorithm": algorithm, "rollout": rollout}
        trainers.append(sealegs.Trainer(document | {"run": {"seed": 0}}, hooks=[turn]))
    for trainer in trainers * TURNS:
        trainer.train()
    return [1e6 * statistics.median(x.seconds) / (TURN_STEPS - UNTIMED_STEPS) for x in turns]


def capacity(_: argparse.Namespace) -> bool:
    print(f"{'microseconds a step':34}" + "".join(f"{steps:12,}" for steps in CAPACITIES))
    for env in ("CartPole-v1", "gymnax/CartPole-v1"):
        for replay in ("uniform", "prioritised"):
            times = microseconds_a_step(env, prioritized=replay != "uniform")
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
