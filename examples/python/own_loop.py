"""A DQN loop of one's own in PyTorch, with the compiled configuration, a buffer and a checkpoint.

    python examples/python/own_loop.py

Run it again, and it carries on from its checkpoint with a new episode.
"""

import copy
import math
from pathlib import Path

import numpy as np
import torch

from sealegs.checkpoint import Checkpoint
from sealegs.config import Configurable, compile_config
from sealegs.entry import CartPoleEnv, DequeBuffer

main_config = {
    "exp_name": "runs/own_loop",
    "policy": {"learning_rate": 5e-4, "other": {"replay_buffer": {"replay_buffer_size": 20_000}}},
    "steps_per_session": 10_000,
}


class Agent(Configurable):
    config = {  # noqa: RUF012
        "width": 64,
        "discount_factor": 0.99,
        "nstep": 3,
        "learn": {"learning_rate": 1e-3, "batch_size": 64, "target_update_freq": 100},
        "other": {"eps": {"end": 0.05, "decay": 2000}},
    }

    def __init__(self, cfg):
        self.cfg = cfg
        layers = torch.nn.Linear(4, cfg.width), torch.nn.ReLU(), torch.nn.Linear(cfg.width, 2)
        self.network = torch.nn.Sequential(*layers)
        self.target = copy.deepcopy(self.network)
        self.optimizer = torch.optim.Adam(self.network.parameters(), cfg.learn.learning_rate)

    def act(self, obs, step, rng):
        eps = self.cfg.other.eps
        if rng.random() < eps.end + (1 - eps.end) * math.exp(-step / eps.decay):
            return int(rng.integers(2))
        return int(self.network(torch.from_numpy(obs)).argmax())

    def learn(self, batch, step):
        obs, action, reward, discount, next_obs, *_ = map(torch.from_numpy, batch)
        with torch.no_grad():
            target = reward + discount * self.target(next_obs).max(-1).values
        value = self.network(obs).gather(-1, action[:, None])[:, 0]
        self.optimizer.zero_grad()
        ((value - target) ** 2).mean().backward()
        self.optimizer.step()
        if step % self.cfg.learn.target_update_freq == 0:
            self.target.load_state_dict(self.network.state_dict())


def main():
    cfg = compile_config(
        main_config, env=CartPoleEnv, policy=Agent, buffer=DequeBuffer, renew_dir=False
    )
    torch.manual_seed(cfg.seed)
    env, agent, policy = CartPoleEnv(cfg.env).make(), Agent(cfg.policy), cfg.policy
    buffer = DequeBuffer(
        policy.other.replay_buffer, discount_factor=policy.discount_factor, nstep=policy.nstep
    )
    rng, progress = np.random.default_rng(cfg.seed), {"step": 0, "returns": []}
    parts = {"network": agent.network, "target": agent.target, "optimizer": agent.optimizer}
    checkpoint = Checkpoint(**parts, buffer=buffer, rng=rng, progress=progress)
    if (path := Path(cfg.exp_name, "checkpoint")).exists():
        checkpoint.load(path)

    last = progress["step"] + cfg.steps_per_session
    while progress["step"] < last:
        obs, _ = env.reset(seed=int(rng.integers(2**31)))
        total, done = 0.0, False
        while not done:
            action = agent.act(obs, progress["step"], rng)
            next_obs, reward, terminated, truncated, _ = env.step(action)
            done = terminated or truncated
            step = {"obs": obs, "action": action, "reward": reward, "next_obs": next_obs}
            buffer.push(step | {"done": done, "truncated": not terminated and truncated})
            if (batch := buffer.sample(policy.learn.batch_size)) is not None:
                agent.learn(batch, progress["step"])
            obs, total = next_obs, total + reward
            progress["step"] += 1
        progress["returns"].append(total)
    checkpoint.save(path)
    print(f"Step {progress['step']:,}: mean return {np.mean(progress['returns'][-10:]):.0f}")
    return progress["step"], buffer.count()


if __name__ == "__main__":
    main()
