"""Whether PPO, SAC and hill climbing learn as they should, beside any published result.

    python benchmarks/learning.py [NAME...] [--seeds 5] [--first-seed 0]

The figure is the mean return of the episodes that end in the last tenth of training.
"""

import argparse

from returns import final_return, summary, train

CLEANRL = {
    "learning_rate": 2.5e-4,
    "anneal_learning_rate": True,
    "buffer_steps": None,
    "epochs": 4,
    "minibatch_size": 128,
    "entropy_weight": 0.01,
    "clip_value": 0.2,
    "value_weight": 0.25,  # CleanRL halves the squared error, and then weighs it by 0.5
    "normalize_observations": False,
    "normalize_values": False,
}
PENDULUM = {"gamma": 0.9, "learning_rate": 1e-3, "epochs": 10, "minibatch_size": 64}
FOUR_ENVS = {"total_steps": 500_000, "window_steps": 512, "num_envs": 4}

CASES = {  # environment, backend, params, rollout, what to expect
    "defaults": ("CartPole-v1", "ppo", {}, {"total_steps": 150_000}, "above 400"),
    "cleanrl": ("CartPole-v1", "ppo", CLEANRL, FOUR_ENVS, "CleanRL reports 490.0 +- 6.1"),
    "pendulum": (
        "Pendulum-v1",
        "ppo",
        PENDULUM,
        {"total_steps": 204_800, "window_steps": 4096, "num_envs": 4},
        "above -250",
    ),
    "hill-climbing": (
        "CartPole-v1",
        "discrete_hill_climbing",
        {},
        {"total_steps": 50_000},
        "random play gets 22",
    ),
}
SAC = {  # environment, steps, what to expect
    "pendulum": ("Pendulum-v1", 40_960, "RL Zoo reports -157, greedy"),
    "lunar-lander": ("LunarLanderContinuous-v3", 204_800, "RL Zoo reports 260 at 500,000 steps"),
    "half-cheetah": ("HalfCheetah-v5", 153_600, "RL Zoo reports 9,535 at a million steps"),
    "double-pendulum": ("InvertedDoublePendulum-v5", 40_960, "the most is about 9,360"),
    "walker": ("Walker2d-v5", 153_600, "standing still earns about 1,000"),
    "reacher": ("Reacher-v5", 51_200, "Gymnasium counts -3.75 as solved"),
}
for _name, (_env, _steps, _expected) in SAC.items():
    CASES[f"sac-{_name}"] = _env, "sac", {}, {"total_steps": _steps}, _expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for name in options.names or CASES:
        env, backend, params, rollout, expected = CASES[name]
        steps = rollout["total_steps"]
        runs = (train(env, backend, params, steps, seed, **rollout) for seed in seeds)
        print(f"{name}: {summary([final_return(x, steps) for x in runs])}; {expected}", flush=True)


if __name__ == "__main__":
    main()
