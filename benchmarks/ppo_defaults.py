"""`name: ppo` beside Stable-Baselines3's default settings, in the same number of steps.

    python benchmarks/ppo_defaults.py [TASK...] [--seeds 5] [--first-seed 100] [--real]

The figure is the share of the other settings' gain over random play that ours reach, from the mean
return of the episodes that end in the last tenth of training. The other settings run in Sealegs.
`--real` also runs them in Stable-Baselines3 itself, to show that the two agree.
"""

import argparse
import statistics
from typing import Any

import gymnasium
import numpy as np
from returns import Episodes, final_return, summary, train

SB3 = {
    "learning_rate": 3e-4,
    "buffer_steps": None,
    "epochs": 10,
    "minibatch_size": 64,
    "entropy_weight": 0,
    "normalize_observations": False,
    "normalize_values": False,
}
SB3_WINDOW = 2048
MINIGRID = {
    "id": "minigrid:MiniGrid-DoorKey-5x5-v0",
    "wrappers": ["minigrid.wrappers:ImgObsWrapper", "FlattenObservation"],
}
TASKS: dict[str, tuple[Any, int]] = {
    "LunarLander": ("LunarLander-v3", 307_200),
    "Pendulum": ("Pendulum-v1", 204_800),
    "Hopper": ("Hopper-v5", 204_800),
    "Walker2d": ("Walker2d-v5", 204_800),
    "Reacher": ("Reacher-v5", 204_800),
    "InvertedDoublePendulum": ("InvertedDoublePendulum-v5", 204_800),
    "DoorKey": (MINIGRID, 102_400),
}
RANDOM_STEPS = 20_480


def stable_baselines3(env_id: str, steps: int, seed: int) -> Episodes:
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.monitor import Monitor

    torch.set_num_threads(1)
    env: Monitor = Monitor(gymnasium.make(env_id))
    PPO("MlpPolicy", env, seed=seed, device="cpu").learn(steps)
    return np.cumsum(env.get_episode_lengths()), np.array(env.get_episode_rewards())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--real", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for task in options.tasks or TASKS:
        env, steps = TASKS[task]
        runs = {
            "ours": [train(env, "ppo", {}, steps, seed) for seed in seeds],
            "theirs": [train(env, "ppo", SB3, steps, x, window_steps=SB3_WINDOW) for x in seeds],
        }
        if options.real and isinstance(env, str):
            runs["real"] = [stable_baselines3(env, steps, seed) for seed in seeds]
        returns = {name: [final_return(x, steps) for x in own] for name, own in runs.items()}
        floor = train(env, "random", {}, RANDOM_STEPS, seeds[0])[1].mean()
        ours, theirs = (statistics.mean(returns[name]) - floor for name in ("ours", "theirs"))
        figures = "; ".join(f"{name} {summary(own)}" for name, own in returns.items())
        print(
            f"{task}: {ours / theirs:.2f} of their gain. {figures}; random {floor:.4g}", flush=True
        )


if __name__ == "__main__":
    main()
