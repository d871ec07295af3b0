"""One piece of work done by a Sealegs sweep, with its traces and checkpoints. See ../gpu.py."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import sealegs
from sealegs.sweeps.foreman import Watcher


def sweep(work: dict, seeds: list[int], directory: str) -> dict:
    """Every setting is Rejax's, whatever our default is."""
    params = {
        "seed": "${seed}",
        "hidden_sizes": work["hidden"],
        "shared_sizes": [],
        "activation": "tanh",
        "layer_norm": False,
        "learning_rate": work["learning_rate"],
        "anneal_learning_rate": False,
        "optimizer": "adam",
        "max_grad_norm": 0.5,
        "buffer_steps": None,
        "epochs": work["epochs"],
        "minibatch_size": work["minibatch"],
        "gamma": work["gamma"],
        "gae_lambda": 0.95,
        "clip_ratio": 0.2,
        "clip_value": None,
        "entropy_weight": 0.01,
        "value_weight": 0.5,
        "initial_log_std": 0.0,
        "normalize_observations": False,
        "normalize_values": False,
        "normalize_advantages": True,
        "recompute_advantages": False,
        "reward_centring": 0.0,
        "methods": [],
    }
    rollout = {"window_steps": work["window"], "total_steps": work["steps"], "auto_reset": True}
    base = {
        "env": {"id": f"gymnax/{work['env']}"},
        "algorithm": {"name": "ppo", "params": params},
        "rollout": rollout | {"num_envs": work["copies"]},
        "trace": {"level": work["trace"]},
        "run": {"device": work["device"]},
    }
    return {"base": base, "seeds": seeds, "vmap_seeds": len(seeds), "output_dir": directory}


class Stopwatch(Watcher):
    """When the last cell reported each step, after the first quarter of the run."""

    def __init__(self) -> None:
        self.times: dict[int, float] = {}

    def on_start(self, cells, workers) -> None:
        self._last = cells[-1]

    def on_steps(self, cell, step) -> None:
        if cell is self._last and step >= cell.total_steps // 4:
            self.times[step] = time.perf_counter()


def last_return(directory: Path) -> float:
    from sealegs.records.checkpoints import read_part

    progress = read_part(max(directory.glob("checkpoints/checkpoint-*")), "progress")
    return float(progress["recorder"]["scoreboard"]["recent_returns"].mean())


def main(work: dict, seeds: list[int]) -> dict:
    with tempfile.TemporaryDirectory() as directory:
        watch = Stopwatch()
        result = sealegs.run(sweep(work, seeds, directory), report=False, watcher=watch)
        ended = time.time()
        returns = [last_return(run.paths.directory) for run in result.runs.values()]
    first, last = min(watch.times), max(watch.times)
    rate = len(seeds) * (last - first) / (watch.times[last] - watch.times[first])
    return {"rate": rate, "return": statistics.mean(returns), "ended": ended}


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]), list(map(int, sys.argv[2:])))))
