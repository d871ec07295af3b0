"""One piece of work done by Stable-Baselines3 or SBX, as named last. See ../speed.py."""

import importlib
import json
import statistics
import sys
import time

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env


def main(work: dict, seed: int, package: str) -> dict:
    torch.set_num_threads(1)
    library = importlib.import_module(package)
    env = make_vec_env(work["env"], work["copies"], seed=seed)
    settings = {
        "seed": seed,
        "learning_rate": work["learning_rate"],
        "gamma": work["gamma"],
        "batch_size": work["minibatch"],
        "policy_kwargs": {"net_arch": work["hidden"]},
    }
    ticks = work["window"] // work["copies"]
    if work["algorithm"] == "ppo":
        settings |= {"n_steps": ticks, "n_epochs": work["epochs"], "ent_coef": 0.01}
    else:
        settings |= {
            "train_freq": ticks,
            "buffer_size": work["buffer"],
            "learning_starts": work["warmup"],
            "exploration_fraction": 0.2,
            "target_update_interval": work["target_every"],
        }
    model = getattr(library, work["algorithm"].upper())("MlpPolicy", env, **settings)

    class Stopwatch(BaseCallback):
        def _on_step(self) -> bool:
            if self.num_timesteps == work["untimed"] + work["copies"]:
                self.started = time.perf_counter()
            return True

    model.learn(work["steps"], callback=(watch := Stopwatch()), log_interval=None)
    episodes = list(model.ep_info_buffer)[-20:]
    return {
        "rate": (model.num_timesteps - work["untimed"]) / (time.perf_counter() - watch.started),
        "return": statistics.mean(float(episode["r"]) for episode in episodes),
    }


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]), int(sys.argv[2]), sys.argv[3])))
