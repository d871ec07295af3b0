"""What a step costs when the caller drives an `Agent`, beside a step of the trainer.

    python benchmarks/agent.py

Both include the environment's own step and the updates, on CartPole-v1 with default settings.
"""

import statistics
import tempfile
import time

from sealegs.training.process import prepare_process

prepare_process(device="cpu")

import gymnasium  # noqa: E402

import sealegs  # noqa: E402

UNTIMED, STEPS, REPEATS = 4096, 40_960, 5


def by_hand(backend):
    env = gymnasium.make("CartPole-v1", disable_env_checker=True)
    agent = sealegs.Agent(backend, env.observation_space, env.action_space)
    observation, _ = env.reset(seed=0)
    for step in range(STEPS):
        if step == UNTIMED:
            started = time.perf_counter()
        observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
        agent.observe(observation, reward, terminated, truncated)
        if terminated or truncated:
            observation, _ = env.reset()
    return time.perf_counter() - started


def by_trainer(backend):
    times = []

    class Stopwatch(sealegs.Hook):
        def next_due(self, step):
            return UNTIMED if step < UNTIMED else STEPS

        def on_due(self, trainer):
            times.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as directory:
        experiment = {
            "env": {"id": "CartPole-v1"},
            "algorithm": {"name": backend},
            "rollout": {"total_steps": STEPS, "auto_reset": True},
            "run": {"seed": 0, "output_dir": directory},
        }
        with sealegs.Trainer(experiment, hooks=[Stopwatch()]) as trainer:
            trainer.train()
    return times[1] - times[0]


def main():
    for backend in ("ppo", "dqn", "ppo_lcm", "discrete_hill_climbing", "random"):
        rounds = [(by_hand(backend), by_trainer(backend)) for _ in range(REPEATS)]
        own, trained = (
            statistics.median(x) / (STEPS - UNTIMED) * 1e6 for x in zip(*rounds, strict=True)
        )
        print(f"{backend:24}by hand {own:5.1f} us  trainer {trained:5.1f} us  {own / trained:.2f}x")


if __name__ == "__main__":
    main()
