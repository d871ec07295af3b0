"""Sealegs beside its peers: the same networks, settings and step counts, in turn.

    python benchmarks/speed.py [NAME...] [--repeats 3] [--peers .peers]

Each turn is a new process, held to one core unless the work is a sweep. A steady rate leaves out
imports and compiling on every side. Sealegs writes its trace and checkpoints, and the peers write
nothing. Every contender must beat a return that no untrained policy reaches. Linux only.
"""

import argparse
import compileall
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from contenders.with_sealegs import document

import sealegs
from sealegs.rollouts.programs import COMPILER_OPTIONS
from sealegs.training.process import SMALL_LOOPS

CONTENDERS = Path(__file__).parent / "contenders"
PEERS = {
    "rejax": ["rejax==0.1.3", "gymnax==0.0.9", "jax==0.10.2"],
    "sb3": [
        "torch==2.13.0",
        "stable-baselines3==2.9.2",
        "sbx-rl==0.28.0",
        "jax==0.10.2",
        "gymnasium[box2d,mujoco]==1.3.0",
    ],
}
CORES = sorted(os.sched_getaffinity(0))[:2]

PPO = {"algorithm": "ppo", "env": "CartPole-v1", "copies": 1, "hidden": [64, 64], "minibatch": 64}
PPO |= {"learning_rate": 3e-4, "gamma": 0.99, "untimed": 4096, "must_beat": 50}
LONG, SHORT = PPO | {"window": 2048, "epochs": 10}, PPO | {"window": 64, "epochs": 4}
WIDE = PPO | {"env": "Pendulum-v1", "copies": 16, "hidden": [256, 256], "minibatch": 256}
WIDE |= {"window": 2048, "epochs": 10, "gamma": 0.9, "learning_rate": 1e-3, "must_beat": -1000}
DQN = PPO | {"algorithm": "dqn", "copies": 4, "window": 4, "learning_rate": 1e-3}
DQN |= {"buffer": 50_000, "warmup": 1024, "target_every": 256}
GYMNASIUM, GYMNAX = {"compiled": False, "steps": 40_960}, {"compiled": True, "steps": 409_600}

STEADY = {
    "gymnasium-2048x10": LONG | GYMNASIUM,
    "gymnasium-64x4": SHORT | GYMNASIUM,
    "gymnax-2048x10": LONG | GYMNAX,
    "gymnax-64x4": SHORT | GYMNAX,
    "gymnasium-wide": WIDE | GYMNASIUM | {"steps": 61_440},
    "gymnax-wide": WIDE | GYMNAX | {"steps": 61_440},
    "gymnasium-dqn": DQN | GYMNASIUM | {"steps": 61_440},
    "gymnax-dqn": DQN | GYMNAX | {"steps": 102_400},
}
SWEEP, SEEDS = SHORT | {"compiled": True, "steps": 500_000}, range(8)

Turn = Callable[[int], dict]


def peer_python(folder: Path, name: str) -> str:
    python, ready = folder / name / "bin/python", folder / name / ".ready"
    if not ready.exists():
        print(f"Installing {' '.join(PEERS[name])} in {folder / name}", flush=True)
        subprocess.run([sys.executable, "-m", "venv", folder / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS[name]], check=True)
        ready.touch()
    return str(python.absolute())


def start(command: list, cores: list[int], directory: str | None = None, **variables: str):
    return subprocess.Popen(
        ["taskset", "--cpu-list", ",".join(map(str, cores)), *map(str, command)],
        cwd=directory,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process: subprocess.Popen) -> str:
    printed, complaints = process.communicate()
    if process.returncode:
        sys.exit(f"{process.args} failed:\n{complaints}")
    return printed


def steady_turns(work: dict, peers: Path) -> dict[str, Turn]:
    def turn(python: str, script: str, rest: list[str], seed: int, **variables: str) -> dict:
        command = [python, CONTENDERS / f"with_{script}.py", json.dumps(work), seed, *rest]
        return json.loads(finish(start(command, CORES[:1], **variables)).splitlines()[-1])

    turns = {"Sealegs": partial(turn, sys.executable, "sealegs", [])}
    if work["compiled"]:
        rejax = partial(turn, peer_python(peers, "rejax"), "rejax", [])
        flags = " ".join([SMALL_LOOPS, *(f"--{key}={x}" for key, x in COMPILER_OPTIONS.items())])
        return turns | {"Rejax": rejax, "Rejax with our XLA flags": partial(rejax, XLA_FLAGS=flags)}
    baselines = partial(turn, peer_python(peers, "sb3"), "baselines")
    turns["Stable-Baselines3"] = partial(baselines, ["stable_baselines3"])
    # SBX's DQN does not learn from these settings, so its speed would say nothing.
    return turns | ({"SBX": partial(baselines, ["sbx"])} if work["algorithm"] == "ppo" else {})


def sweep_turns(peers: Path, scratch: str) -> dict[str, Turn]:
    """Whole processes on both cores. Both sides keep compiled programs between turns."""

    def ours(_: int) -> dict:
        with tempfile.TemporaryDirectory() as directory:
            sweep = {"base": document(SWEEP, "${seed}"), "seeds": [*SEEDS], "output_dir": "out"}
            Path(directory, "sweep.json").write_text(json.dumps(sweep))
            command = [sys.executable, "-m", "sealegs", "run", "--matrix", "sweep.json"]
            started = time.perf_counter()
            finish(start([*command, "--no-report"], CORES, directory))
            seconds = time.perf_counter() - started
            summaries = [json.loads(x.read_text()) for x in Path(directory).rglob("summary.json")]
        returns = [row["mean_return"] for x in summaries for row in x["regimes"].values()]
        return {"rate": len(returns) * SWEEP["steps"] / seconds, "return": statistics.mean(returns)}

    def theirs(processes: int, _: int) -> dict:
        command = [peer_python(peers, "rejax"), CONTENDERS / "with_rejax.py", json.dumps(SWEEP)]
        started = time.perf_counter()
        running = [
            start(
                [*command, *SEEDS[n::processes]],
                CORES[n::processes],
                JAX_COMPILATION_CACHE_DIR=scratch,
            )
            for n in range(processes)
        ]
        returns = [json.loads(finish(process))["return"] for process in running]
        rate = len(SEEDS) * SWEEP["steps"] / (time.perf_counter() - started)
        return {"rate": rate, "return": statistics.mean(returns)}

    return {
        "Sealegs": ours,
        "Rejax, one vmap of 8": partial(theirs, 1),
        "Rejax, two vmaps of 4": partial(theirs, 2),
    }


def compare(name: str, turns: dict[str, Turn], must_beat: float, repeats: int) -> bool:
    rounds = [{who: turn(seed) for who, turn in turns.items()} for seed in range(repeats)]
    medians = {
        who: [statistics.median(each[who][key] for each in rounds) for key in ("rate", "return")]
        for who in turns
    }
    print(name)
    for who, (rate, score) in medians.items():
        ratio = "" if who == "Sealegs" else f"{medians['Sealegs'][0] / rate:6.2f}x"
        verdict = "" if score > must_beat else "  DID NOT LEARN"
        print(f"  {who:26}{rate:9,.0f} steps/s   return {score:7.1f}  {ratio}{verdict}", flush=True)
    return all(score > must_beat for _, score in medians.values())


def start_up(repeats: int) -> None:
    """The default 1,024-step run against the imports that it cannot do without."""
    least = {"env": {"id": "CartPole-v1"}, "algorithm": {"name": "ppo"}}
    commands = {
        "import jax, optax": ["-c", "import jax, optax"],
        "sealegs run": ["-m", "sealegs", "run", "--config", "run.json"],
    }
    seconds = {name: [] for name in commands}
    for _ in range(1 + 3 * repeats):
        with tempfile.TemporaryDirectory() as directory:
            text = json.dumps(least | {"rollout": {"auto_reset": True}})
            Path(directory, "run.json").write_text(text)
            for name, command in commands.items():
                started = time.perf_counter()
                finish(start([sys.executable, *command], CORES, directory))
                seconds[name].append(time.perf_counter() - started)
    imports, run = (statistics.median(each[1:]) for each in seconds.values())
    print(f"start-up\n  imports {imports:.2f} s, the run {run:.2f} s: {run / imports:.2f}x")


def share_of_peak(peers: Path) -> None:
    """The wide work's matrix products, against one large product on the same core."""
    work = STEADY["gymnax-wide"]
    rate = steady_turns(work, peers)["Sealegs"](0)["rate"]
    # A step runs the actor once and three networks to prepare, and then in each epoch two networks
    # forward and backward, which costs three times the forward pass.
    passes = 1 + 3 + work["epochs"] * 2 * 3
    ours = rate * passes * 2 * math.prod(work["hidden"])
    peak = float(finish(start([sys.executable, CONTENDERS / "one_product.py"], CORES[:1])))
    print(f"peak\n  {ours / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s: {ours / peak:.0%}")


def main() -> None:
    names = [*STEADY, "sweep", "start-up", "peak"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peers", type=Path, default=Path(".peers"))
    options, learnt = parser.parse_args(), True
    compileall.compile_dir(sealegs.__path__[0], quiet=1)  # as pip has done for the peers
    for name in options.names or names:
        if name in ("start-up", "peak"):
            start_up(options.repeats) if name == "start-up" else share_of_peak(options.peers)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            work = SWEEP if name == "sweep" else STEADY[name]
            peers = options.peers
            turns = sweep_turns(peers, scratch) if name == "sweep" else steady_turns(work, peers)
            learnt &= compare(name, turns, work["must_beat"], options.repeats)
    sys.exit(not learnt)


if __name__ == "__main__":
    main()
