"""Environments that need a memory, and recurrent modules as users write them."""

from typing import NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces


class Cue(gymnasium.Env):
    """Shows a sign at the first step, and pays for repeating it at the last, `delay` steps on."""

    observation_space = spaces.Box(-1, 1, (2,))

    def __init__(self, delay=3, box=False, masked=False, ending="terminated"):
        self.delay, self.masked, self.ending = delay, masked, ending
        self.action_space = spaces.Box(-1, 1, (1,)) if box else spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.time = self.np_random.choice([-1, 1]), 0
        return np.float32([self.sign, 0]), self.info()

    def step(self, action):
        assert not (self.masked and action == 1)
        answer = action[0] if np.ndim(action) else action - 1
        is_last, self.time = self.time == self.delay, self.time + 1
        ends = is_last and self.ending == "terminated", is_last and self.ending == "truncated"
        observation = np.float32([0, self.time == self.delay])
        return observation, float(is_last * answer * self.sign), *ends, self.info()

    def info(self):
        return {"action_mask": np.int8([1, 0, 1])} if self.masked else {}


class Sometimes(gymnasium.Env):
    """Its episodes last five steps. One in every `period` succeeds, at its second step only."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)
    period = 1

    def reset(self, *, seed=None, options=None):
        self.episode, self.time = 0 if seed is not None else self.episode + 1, 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time += 1
        success = self.time == 2 and self.episode % self.period == 0
        return np.zeros(1, np.float32), 2.0, False, self.time == 5, {"success": success}


class Play(NamedTuple):
    observations: list
    actions: list
    reward: float


def play(policy, env, seed):
    """One episode of a frozen policy."""
    policy.reset()
    (observation, info), seen, actions, ended = env.reset(seed=seed), [], [], False
    while not ended:
        seen.append(observation)
        actions.append(policy.act(observation, mask=info.get("action_mask")))
        observation, reward, *ends, info = env.step(actions[-1])
        ended = any(ends)
    return Play(seen, actions, reward)


def torch_lstm(inputs, state_size):
    import torch

    class LSTM(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.cell = torch.nn.LSTMCell(inputs, state_size // 2)

        def forward(self, x, state):
            hidden, cell = self.cell(x, state.chunk(2, dim=-1))
            return hidden, torch.cat([hidden, cell], dim=-1)

    return LSTM()


def flax_gru(state_size):
    from flax import linen

    class GRU(linen.Module):
        @linen.compact
        def __call__(self, x, state):
            state, output = linen.GRUCell(state_size)(state, x)
            return output, state

    return GRU()


def nnx_gru(inputs, state_size, rngs):
    from flax import nnx

    class GRU(nnx.Module):
        def __init__(self):
            self.cell = nnx.GRUCell(inputs, state_size, rngs=rngs)

        def __call__(self, x, state):
            state, output = self.cell(state, x)
            return output, state

    return GRU()


def stateless(inputs, state_size):
    import torch

    return torch.nn.GRUCell(inputs, state_size)


def torch_critic(inputs, outputs):
    import torch

    layers = torch.nn.Linear(inputs, 16), torch.nn.ReLU(), torch.nn.Linear(16, outputs)
    return torch.nn.Sequential(*layers)
