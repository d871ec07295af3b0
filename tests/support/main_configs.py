"""A small `main_config`, and types of a user's own for its `create_config` to name."""

import random
from typing import ClassVar

import numpy as np
from experiments import PROGRAMS
from gymnasium import spaces
from worlds import Gauge

from sealegs.config import BUFFER_REGISTRY, ENV_REGISTRY, POLICY_REGISTRY, REWARD_MODEL_REGISTRY
from sealegs.config.python.defaults import merge
from sealegs.entry import (
    BaseEnv,
    BaseEnvTimestep,
    BaseRewardModel,
    DequeBuffer,
    DQNPolicy,
    Policy,
    serial_pipeline,
)

SMALL = {
    "exp_name": "exp",
    "max_env_step": 160,
    "env": {"collector_env_num": 2, "evaluator_env_num": 2, "n_evaluator_episode": 2},
    "policy": {
        "model": {"encoder_hidden_size_list": [8]},
        "learn": {"batch_size": 16},
        "collect": {"n_sample": 16},
        "eval": {"evaluator": {"eval_freq": 6}},
    },
}


def pair(env_type="cartpole", policy_type="dqn", create=None, **changes):
    types = {"env": {"type": env_type}, "policy": {"type": policy_type}}
    return merge(SMALL, changes), merge(types, create or {})


def pipeline(cfg, *arguments, **options):
    return serial_pipeline(cfg, *arguments, programs=PROGRAMS, **options)


@ENV_REGISTRY.register("tipping")
class Tipping(BaseEnv):
    """Pays `tip` plus a random amount for action 1, and is cut short after three steps."""

    config: ClassVar = {"tip": 1.0, "tray": {"size": 3, "shape": "round"}}

    def __init__(self, cfg):
        self._cfg = cfg
        self.observation_space, self.action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def seed(self, seed):
        self._rng = np.random.RandomState(seed)

    def reset(self):
        self._age = 0
        return np.ones(1, np.float32)

    def step(self, action):
        self._age += 1
        done, pay = self._age == self._cfg.tray.size, self._cfg.tip + self._rng.rand() / 100
        return BaseEnvTimestep(np.ones(1), action * pay, done, {"TimeLimit.truncated": done})


@ENV_REGISTRY.register("gauge")
class ConfiguredGauge(Gauge):
    config: ClassVar = {"length": 5}

    def __init__(self, cfg):
        super().__init__(cfg.length, cfg.level)


@POLICY_REGISTRY.register("huber_dqn")
class HuberDQN(DQNPolicy):
    config: ClassVar = {"learn": {"learning_rate": 0.05, "huber": 1.0}}

    def algorithm(self, seed):
        own = {"huber_threshold": self.cfg.learn.huber, "double": self.cfg.double}
        return merge(super().algorithm(seed), {"params": own})


@POLICY_REGISTRY.register("dice")
class Dice(Policy):
    def algorithm(self, seed):
        return {"name": "random", "params": {"seed": seed}}


@BUFFER_REGISTRY.register("sharp")
class Sharp(DequeBuffer):
    config: ClassVar = {"priority_power_factor": 1.0}


@BUFFER_REGISTRY.register("newest_first")
class NewestFirst(DequeBuffer):
    def sample(self, size):
        raise NotImplementedError


class Average:
    def __init__(self):
        self.value = np.zeros(())


@REWARD_MODEL_REGISTRY.register("contrary")
class Contrary(BaseRewardModel):
    """Learns to predict the reward from the action, and pays the opposite."""

    config: ClassVar = {"learning_rate": 0.2, "clear_buffer_per_iters": 3, "fails": False}

    def __init__(self, config, device, tb_logger):
        import torch

        self.cfg, self.tb_logger, self.data, self.average = config, tb_logger, [], Average()
        self.network = torch.nn.Embedding(2, 1).to(device)
        self.optimizer = torch.optim.Adam(self.network.parameters(), config.learning_rate)

    def collect_data(self, data):
        self.data += data

    def train(self):
        assert not self.cfg.fails, "a fault of its own"
        for step in random.sample(self.data, 8):
            self.optimizer.zero_grad()
            (self.network(step["action"]) - step["reward"]).square().sum().backward()
            self.optimizer.step()
            self.average.value = 0.9 * self.average.value + 0.01 * step["reward"].numpy()
        self.tb_logger.add_scalar("rows", len(self.data), 0)

    def clear_data(self):
        self.data.clear()

    def estimate(self, data):
        data = self.reward_deepcopy(data)
        for step in data:
            step["reward"] = self.average.value.item() - self.network(step["action"])[0].detach()
        return data

    def state_dict(self):
        return self.network.state_dict()

    def load_state_dict(self, state):
        self.network.load_state_dict(state)
