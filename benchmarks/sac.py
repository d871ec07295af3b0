"""`sac` beside Stable-Baselines3 and SBX, which have RL Baselines3 Zoo's settings.

    python benchmarks/sac.py time [TASK...]     seconds until a return is reached, with our defaults
    python benchmarks/sac.py steps [TASK...]    steps until it is reached, with our preset
    python benchmarks/sac.py rate               steps a second, with their settings on both sides

Each run is a whole process on one core, and every side keeps its compiled programs between runs.
A return is reached when ten training episodes in a row average it. In `time`, a peer is stopped at
five times our median. Linux only.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path

from ruamel.yaml import YAML
from speed import CONTENDERS, CORES, finish, peer_python, start

PRESET = Path(__file__).parent.parent / "examples/sac_few_samples.yaml"
SEEDS = {"sealegs": 5, "sbx": 3, "stable_baselines3": 3}
MUJOCO = {"learning_starts": 10_000}
LANDER = MUJOCO | {"falling_learning_rate": 7.3e-4, "tau": 0.01}
LANDER |= {"policy_kwargs": {"net_arch": [400, 300]}}
TASKS = {  # environment, the return to reach, the most steps, the Zoo's settings
    "pendulum": ("Pendulum-v1", -180, 40_960, {"learning_rate": 1e-3}),
    "lunar-lander": ("LunarLanderContinuous-v3", 230, 499_968, LANDER),
    "half-cheetah": ("HalfCheetah-v5", 4000, 999_936, MUJOCO),
    "double-pendulum": ("InvertedDoublePendulum-v5", 9100, 102_400, MUJOCO),
}
DEFAULT_TASKS = {
    "time": ["pendulum", "lunar-lander", "half-cheetah"],
    "steps": ["pendulum", "double-pendulum"],
    "rate": ["pendulum"],
}
THEIR_SETTINGS = {
    "hidden_sizes": [256, 256],
    "minibatch_size": 256,
    "warmup_steps": 100,
    "buffer_steps": 1_000_000,
    "n_steps": 1,
    "target_step_size": 0.005,
    "actor_every_gradient_steps": 1,
    "critic_layer_norm": False,
    "normalize_observations": False,
    "reward_rms": None,
    "target_entropy_start": -1,
}


def run(package: str, work: dict, seed: int, peers: Path, limit: float | None) -> dict:
    python = sys.executable if package == "sealegs" else peer_python(peers, "sb3")
    command = [python, CONTENDERS / "sac_until.py", json.dumps(work), seed, package]
    cache = {"JAX_COMPILATION_CACHE_DIR": str(peers / "cache")}
    cache["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.05"
    started = time.perf_counter()
    process = start(command, CORES[:1], **{} if package == "sealegs" else cache)
    try:
        process.wait(limit)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
        return {"time": math.inf}
    seconds, result = time.perf_counter() - started, json.loads(finish(process).splitlines()[-1])
    unreached = {} if result["reached"] else {"time": math.inf, "steps": math.inf}
    return result | {"time": seconds} | unreached


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("measure", choices=DEFAULT_TASKS)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--only", nargs="+", choices=SEEDS, default=SEEDS)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--peers", type=Path, default=Path(".peers"))
    options = parser.parse_args()
    measure, first = options.measure, options.first_seed
    for task in options.tasks or DEFAULT_TASKS[measure]:
        work = dict(zip(("env", "target", "steps", "theirs"), TASKS[task], strict=True), ours={})
        if measure == "steps":
            work["ours"] = YAML(typ="safe").load(PRESET)["algorithm"]["params"]
        if measure == "rate":
            work |= {"ours": THEIR_SETTINGS, "target": math.inf, "steps": 2048}
        limit = None
        for package in options.only:
            seeds = range(first, first + SEEDS[package])
            figures = [run(package, work, x, options.peers, limit)[measure] for x in seeds]
            median, each = statistics.median(figures), ", ".join(f"{x:,.1f}" for x in figures)
            print(f"{task}, {package}: {measure} {median:,.1f} ({each})", flush=True)
            if measure == "time" and package == "sealegs" and median < math.inf:
                limit = 5 * median


if __name__ == "__main__":
    main()
