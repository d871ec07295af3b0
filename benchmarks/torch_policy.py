"""One PyTorch network, trained by PPO on CartPole-v1 in Sealegs and in Stable-Baselines3.

    python benchmarks/torch_policy.py [--steps 40960] [--repeats 3] [--window 2048] [--epochs 10]

Both get Stable-Baselines3's default network and settings, and one thread. A timing covers building
and training. Sealegs's also covers compiling, and writing its trace and checkpoints.
"""

import argparse
import statistics
import tempfile
import time

from sealegs.training.process import prepare_process

prepare_process(device="cpu")

import torch  # noqa: E402
from stable_baselines3 import PPO  # noqa: E402
from torch import nn  # noqa: E402

from sealegs import run  # noqa: E402


def tower(inputs, outputs, gain):
    layers = [nn.Linear(inputs, 64), nn.Linear(64, 64), nn.Linear(64, outputs)]
    for layer, scale in zip(layers, [2**0.5, 2**0.5, gain], strict=True):
        nn.init.orthogonal_(layer.weight, scale)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])


class ActorCritic(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.actor, self.critic = tower(inputs, outputs, 0.01), tower(inputs, 1, 1.0)

    def forward(self, x):
        return self.actor(x), self.critic(x)


def in_sealegs(options, seed):
    params = {"seed": seed, "epochs": options.epochs, "entropy_weight": 0.0}
    params |= {"learning_rate": 3e-4, "minibatch_size": 64, "buffer_steps": None}
    params |= {"normalize_observations": False, "normalize_values": False}
    rollout = {"window_steps": options.window, "total_steps": options.steps, "auto_reset": True}
    with tempfile.TemporaryDirectory() as folder:
        trace = run(
            {
                "env": {"id": "CartPole-v1"},
                "algorithm": {
                    "name": "ppo",
                    "params": params,
                    "policy": {"id": f"{__name__}:ActorCritic"},
                },
                "rollout": rollout,
                "run": {"seed": seed, "output_dir": folder},
            }
        ).trace
    return trace.group_by("episode", maintain_order=True).len()["len"][-21:-1].mean()


def in_stable_baselines3(options, seed):
    model = PPO(
        "MlpPolicy",
        "CartPole-v1",
        n_steps=options.window,
        n_epochs=options.epochs,
        seed=seed,
        device="cpu",
    )
    model.learn(options.steps)
    return statistics.mean(episode["r"] for episode in list(model.ep_info_buffer)[-20:])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name, default in {"steps": 40_960, "repeats": 3, "window": 2048, "epochs": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    torch.set_num_threads(1)
    trainers = {"Sealegs": in_sealegs, "Stable-Baselines3": in_stable_baselines3}
    seconds, returns = ({name: [] for name in trainers} for _ in range(2))
    for seed in range(options.repeats):
        for name, train in trainers.items():
            started = time.perf_counter()
            returns[name].append(train(options, seed))
            seconds[name].append(time.perf_counter() - started)
    ours, theirs = rates = [options.steps / statistics.median(x) for x in seconds.values()]
    for name, rate in zip(trainers, rates, strict=True):
        late = ", ".join(f"{x:.0f}" for x in returns[name])
        print(f"{name:18} {rate:7,.0f} steps a second, each seed's late return: {late}")
    print(f"Sealegs is {ours / theirs:.2f}x as fast")


if __name__ == "__main__":
    main()
