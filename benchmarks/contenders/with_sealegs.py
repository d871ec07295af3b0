"""One piece of work done by Sealegs, with the trace and the checkpoints on. See ../speed.py."""

import json
import sys
import tempfile
import time


def document(work: dict, seed: int | str) -> dict:
    """The peers standardise neither observations nor values, so here neither does Sealegs."""
    params = {
        "seed": seed,
        "hidden_sizes": work["hidden"],
        "learning_rate": work["learning_rate"],
        "gamma": work["gamma"],
        "minibatch_size": work["minibatch"],
        "normalize_observations": False,
    }
    if work["algorithm"] == "ppo":
        params |= {"epochs": work["epochs"], "normalize_values": False}
        params |= {"buffer_steps": None, "entropy_weight": 0.01}
    else:
        params |= {
            "shared_sizes": [],
            "dueling": False,
            "double": False,
            "layer_norm": False,
            "reward_rms": None,
            "n_steps": 1,
            "gradient_steps": 1,
            "buffer_steps": work["buffer"],
            "warmup_steps": work["warmup"],
            "epsilon_decay_steps": work["steps"] // 5,
            "target_every_gradient_steps": work["target_every"] // work["window"],
        }
    return {
        "env": {"id": "gymnax/" * work["compiled"] + work["env"]},
        "algorithm": {"name": work["algorithm"], "params": params},
        "rollout": {
            "window_steps": work["window"],
            "total_steps": work["steps"],
            "num_envs": work["copies"],
            "auto_reset": True,
        },
    }


def main(work: dict, seed: int) -> dict:
    from sealegs.training.process import prepare_process

    prepare_process(device="cpu")
    import sealegs

    times = []

    class Stopwatch(sealegs.Hook):
        def next_due(self, step: int) -> int:
            return work["untimed"] if step < work["untimed"] else work["steps"]

        def on_due(self, trainer: sealegs.Trainer) -> None:
            times.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as directory:
        experiment = document(work, seed) | {"run": {"seed": seed, "output_dir": directory}}
        with sealegs.Trainer(experiment, hooks=[Stopwatch()]) as trainer:
            trainer.train()
    return {
        "rate": (work["steps"] - work["untimed"]) / (times[1] - times[0]),
        "return": trainer.recorder.scoreboard.recent_returns.mean(),
    }


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]), int(sys.argv[2]))))
