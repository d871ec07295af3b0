"""Steps a second in the operations worlds, on one core.

    python benchmarks/operations_speed.py [--repeats 3]

A run is one copy of a world under the `paper` reward with a window-level trace, timed as a whole
once its programs are compiled. The face is stepped by a bare Python loop. The table gives medians.
"""

# ruff: noqa: E402
from sealegs.training.process import prepare_process

prepare_process(device="cpu")

import argparse
import statistics
import time
from functools import partial

import gymnasium
import numpy as np

import sealegs
from sealegs.training.programs import ProgramCache

PROGRAMS = ProgramCache()


def run(algorithm, steps, world):
    experiment = {
        "env": {"id": world},
        "reward": {"spec": "paper"},
        "algorithm": algorithm,
        "rollout": {"window_steps": 1024, "total_steps": steps},
        "trace": {"level": "windows"},
        "run": {"seed": 0},
    }
    return sealegs.run(experiment, programs=PROGRAMS).steps


def step_face(steps, world):
    env = gymnasium.make(world)
    _, info = env.reset(seed=0)
    for noise in np.random.default_rng(0).random((steps, env.action_space.n)):
        *_, info = env.step((noise * info["action_mask"]).argmax())
    return steps


CONTENDERS = {
    "Compiled, random": partial(run, {"name": "random"}, 307_200),
    "Compiled, PPO": partial(run, {"name": "ppo", "params": {"minibatch_size": 256}}, 102_400),
    "Face, random": partial(step_face, 5_000),
}


def steps_a_second(contender, world, repeats):
    contender(world)
    speeds = []
    for _ in range(repeats):
        started = time.perf_counter()
        speeds.append(contender(world) / (time.perf_counter() - started))
    return statistics.median(speeds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    print(f"| World | {' | '.join(CONTENDERS)} | Compiled / face |\n|---|---:|---:|---:|---:|")
    for world in ("sealegs/Outbound-v0", "sealegs/Inbound-v0"):
        speeds = [steps_a_second(each, world, repeats) for each in CONTENDERS.values()]
        cells = " | ".join(f"{round(speed, -2):,.0f}" for speed in speeds)
        print(f"| `{world}` | {cells} | {speeds[0] / speeds[-1]:.0f}x |")


if __name__ == "__main__":
    main()
