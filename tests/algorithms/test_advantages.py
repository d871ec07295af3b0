"""Advantages and values against answers that are known beforehand."""

import numpy as np
import pytest
from experiments import experiment

import sealegs
from sealegs.algorithms import Rollout, generalized_advantages

GAMMA, LAMBDA, LENGTH = 0.9, 0.8, 12


def by_definition(reward, value, next_value, terminated, truncated):
    """The discounted sum of TD errors from each step to the end of its episode or the window."""
    errors = reward + GAMMA * next_value * ~terminated - value
    ended = terminated | truncated
    stops = [next((u + 1 for u in range(t, LENGTH) if ended[u]), LENGTH) for t in range(LENGTH)]
    return [
        sum((GAMMA * LAMBDA) ** (u - t) * errors[u] for u in range(t, stop))
        for t, stop in enumerate(stops)
    ]


def computed(*columns):
    reward, value, next_value, *ends = (column[:, None] for column in columns)
    rollout = Rollout(None, None, reward, None, *ends)
    return generalized_advantages(rollout, value, next_value, gamma=GAMMA, gae_lambda=LAMBDA)[:, 0]


@pytest.mark.parametrize("seed", range(5))
def test_advantages_equal_their_definition(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(3, LENGTH)).astype(np.float32)
    ending = rng.permutation([1, 1, 2, 2, *[0] * (LENGTH - 4)])
    terminated, truncated = ending == 1, ending == 2
    expected = by_definition(*numbers, terminated, truncated)
    assert computed(*numbers, terminated, truncated) == pytest.approx(expected, abs=1e-5)
    assert computed(*numbers, truncated, terminated) != pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize(
    ("terminated", "truncated", "value"),
    [(True, False, 1), (False, True, 2), (True, True, 1), (False, False, 2)],
)
def test_the_critic_bootstraps_past_a_time_limit_and_not_past_an_end(terminated, truncated, value):
    """Each step pays 1, so at a discount of a half the value is 1 if it is the last, else 2."""
    params = {"gamma": 0.5, "learning_rate": 0.01, "hidden_sizes": [8], "normalize_values": False}
    ends = {"terminated": terminated, "truncated": truncated}
    document = experiment("worlds:Endless", ends, {"name": "ppo", "params": params}, steps=8192)
    with sealegs.Trainer(document) as trainer:
        trainer.train()
    policy, params = trainer.algorithm.policy, trainer.agent.state.params
    inputs = policy.normalize(np, params, np.ones((1, 1), np.float32))
    assert policy.evaluate(np, params["weights"], inputs, None)[1] == pytest.approx(value, abs=0.05)
