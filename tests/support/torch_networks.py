"""PyTorch modules for `algorithm.policy`, sound and faulty."""

import numpy as np
import torch
from torch import nn


class ActorCritic(nn.Module):
    def __init__(self, inputs, outputs, width=8):
        super().__init__()
        self.trunk = nn.Linear(inputs, width)
        self.actor, self.critic = nn.Linear(width, outputs), nn.Linear(width, 1)
        self.unused = nn.Linear(1, 1)
        self.register_buffer("offset", torch.randn(width))

    def forward(self, x):
        hidden = torch.tanh(self.trunk(x) + self.offset)
        return self.actor(hidden), self.critic(hidden)


def actor_alone(action_space):
    return nn.Sequential(nn.Hardtanh(-0.9, 0.9, inplace=True), nn.LazyLinear(action_space.n))


def convolutional(observation_space, outputs):
    channels = observation_space.shape[0]
    return nn.Sequential(nn.Conv2d(channels, 2, 3), nn.Flatten(), nn.LazyLinear(outputs))


class Through(nn.Linear):
    def __init__(self, inputs, outputs, function):
        super().__init__(inputs, outputs)
        self.function = function

    def forward(self, x):
        return self.function(super().forward(x))


def faulty(inputs, outputs, fault):
    linear = nn.Linear(inputs, outputs)
    fixed = torch.tensor(np.random.default_rng().random(), dtype=torch.float32)
    functions = {
        "hidden_dropout": nn.functional.dropout,
        "hidden_batch_statistics": lambda y: y - y.mean(0),
        "detached": torch.detach,
        "distribution": lambda y: torch.distributions.Categorical(logits=y),
        "wide_values": lambda y: (y, y),
        "unseeded_constant": lambda y: y + fixed,
    }
    if fault in functions:
        return Through(inputs, outputs, functions[fault])
    if fault == "unseeded_weights":
        linear.bias.data += fixed
        return linear
    return {
        "dropout": nn.Sequential(linear, nn.Dropout()),
        "resting_dropout": nn.Sequential(linear, nn.Dropout()).eval(),
        "batch_norm": nn.Sequential(linear, nn.BatchNorm1d(outputs)),
        "softmax": nn.Sequential(linear, nn.Softmax(-1)),
        "wrong_outputs": nn.Linear(inputs, outputs + 1),
        "wrong_inputs": nn.Linear(inputs + 1, outputs),
        "double": nn.Linear(inputs, outputs).double(),
        "frozen": nn.Linear(inputs, outputs).requires_grad_(False),
        "no_module": "linear",
    }[fault]
