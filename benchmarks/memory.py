"""`memory: gru` beside sb3-contrib's RecurrentPPO, on POPGym tasks that need a memory.

    python benchmarks/memory.py [CONTENDER...] [--tasks NAME...] [--seeds 5] [--first-seed 100]

Each runs with its defaults, on one thread. The return is the mean of the episodes that end in the
last tenth of training. Sealegs's speed includes compiling for the first seed, and its trace.
"""

import argparse
import statistics
import time

import gymnasium
import numpy as np
from returns import Episodes, final_return, summary, train

TASKS = ("RepeatPreviousEasy", "RepeatFirstEasy", "PositionOnlyCartPoleEasy")
STEPS = 61_440


def recurrent_ppo(env_id: str, seed: int) -> Episodes:
    import torch
    from sb3_contrib import RecurrentPPO
    from stable_baselines3.common.monitor import Monitor

    torch.set_num_threads(1)
    env: Monitor = Monitor(gymnasium.make(env_id))
    RecurrentPPO("MlpLstmPolicy", env, seed=seed, device="cpu").learn(STEPS)
    return np.cumsum(env.get_episode_lengths()), np.array(env.get_episode_rewards())


CONTENDERS = {
    "gru": lambda env, seed: train(env, "ppo", {"memory": "gru"}, STEPS, seed),
    "memoryless": lambda env, seed: train(env, "ppo", {}, STEPS, seed),
    "RecurrentPPO": recurrent_ppo,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("contenders", nargs="*", metavar="CONTENDER", help=", ".join(CONTENDERS))
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    options = parser.parse_args()
    for task in options.tasks:
        for name in options.contenders or CONTENDERS:
            returns, speeds = [], []
            for seed in range(options.first_seed, options.first_seed + options.seeds):
                started = time.perf_counter()
                episodes = CONTENDERS[name](f"popgym:popgym-{task}-v0", seed)
                speeds.append(STEPS / (time.perf_counter() - started))
                returns.append(final_return(episodes, STEPS))
            speed = statistics.harmonic_mean(speeds)
            print(f"{task}, {name}: {summary(returns)}, {speed:,.0f} steps a second", flush=True)


if __name__ == "__main__":
    main()
