"""PPO with and without the `rnd` reward model, on a sparse MiniGrid task.

    python benchmarks/rnd.py

The task is MiniGrid-Empty-16x16 with episodes of at most 48 steps. The goal is 27 steps away, and
nothing else pays. A run has solved it if its final policy, sampling its actions, reaches the goal
in 90% of 20 episodes. Both arms have the default settings. The task, its length and rnd's defaults
were chosen on other seeds.
"""

import argparse
import sys
import time

from sealegs.training.process import prepare_process

ENV = {
    "id": "minigrid:MiniGrid-Empty-16x16-v0",
    "kwargs": {"max_steps": 48},
    "wrappers": ["minigrid.wrappers:ImgObsWrapper", "FlattenObservation"],
}
ROLLOUT = {"window_steps": 256, "num_envs": 4, "auto_reset": True}
ARMS = {"ppo": [], "rnd": ["rnd"]}
EPISODES = 20


def train(models: list, seed: int, steps: int, programs) -> tuple[float, float, int | None]:
    """The final policy's share of successes and mean return, and the step of the first reward."""
    import numpy as np

    from sealegs import Trainer
    from sealegs.entry import create_env

    experiment = {
        "env": ENV,
        "algorithm": {"name": "ppo", "params": {"seed": seed, "reward_models": models}},
        "rollout": ROLLOUT | {"total_steps": steps},
        "run": {"seed": seed},
    }
    with Trainer(experiment, programs=programs) as trainer:
        paid = np.flatnonzero(trainer.train().trace["reward"].to_numpy())
        policy = trainer.agent.policy(greedy=False, seed=seed)
    env, returns = create_env(experiment), []
    for episode in range(EPISODES):
        (observation, _), ended = env.reset(seed=episode), [False]
        while not any(ended):
            observation, reward, *ended, _ = env.step(policy.act(observation))
        returns.append(reward)
    return np.mean(np.array(returns) > 0), np.mean(returns), int(paid[0]) if len(paid) else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(21, 26))
    parser.add_argument("--steps", type=int, default=128_000)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    options = parser.parse_args()
    prepare_process(device="cpu")
    from sealegs.training.programs import ProgramCache

    programs = ProgramCache()
    for arm in options.arms:
        solved = 0
        for seed in options.seeds:
            success, mean, first = train(ARMS[arm], seed, options.steps, programs)
            solved += success >= 0.9
            found = "never" if first is None else f"at step {first:,}"
            print(f"{arm}, seed {seed}: success {success:.0%}, return {mean:.2f}, goal {found}")
            sys.stdout.flush()
        print(f"{arm}: {solved} of {len(options.seeds)} seeds solved in {options.steps:,} steps")
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
