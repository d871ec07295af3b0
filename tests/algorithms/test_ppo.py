"""PPO's loss against answers worked out by hand, and the buffer that its updates draw from."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from by_hand import agent_for
from experiments import experiment
from gymnasium import spaces
from recall import Cue

from sealegs import Agent, Trainer
from sealegs.algorithms.advantages import generalized_advantages
from sealegs.algorithms.ppo.buffer import Steps
from sealegs.algorithms.ppo.loss import Batch, ppo_loss
from sealegs.buffers.rollout import Rollout
from sealegs.errors import InputError


def loss_and_gradient(ratio, advantage, *, box=False, value=0.0, target=0.0, **params):
    """For one step under a policy of zeros, whose critic says 1, and which was less or more likely
    to take that step's action. Gives the loss, its metrics, and the biases' gradients."""
    algorithm = agent_for(Cue(box=box), hidden_sizes=[], **params).algorithm
    weights = jax.tree.map(np.zeros_like, algorithm.groups.example)
    weights["critic"]["layers"][0]["bias"][:] = 1
    action, now = ([[2.0]], -2 - np.log(2 * np.pi) / 2) if box else ([0], np.log(1 / 3))
    columns = ([x] for x in (now - np.log(ratio), value, advantage, target))
    batch = Batch(jnp.zeros((1, 2)), None, jnp.array(action), *map(jnp.array, columns))
    (loss, metrics), gradient = jax.value_and_grad(ppo_loss, has_aux=True)(
        weights, batch, algorithm.policy, algorithm.settings
    )
    slopes = {name: gradient[name]["layers"][0]["bias"] for name in ("actor", "critic")}
    return float(loss), metrics, slopes | {"log_std": gradient.get("log_std")}


@pytest.mark.parametrize(
    ("ratio", "advantage", "expected", "is_clipped"),
    [
        (1.1, 2, -2.2, False),
        (1.5, 2, -2.4, True),
        (1.5, -2, 3.0, False),
        (0.5, 2, -1.0, False),
        (0.5, -2, 1.6, True),
    ],
)
def test_the_objective_stops_paying_only_past_the_clip(ratio, advantage, expected, is_clipped):
    loss, metrics, slopes = loss_and_gradient(ratio, advantage, value_weight=0, entropy_weight=0)
    assert loss == pytest.approx(expected, rel=1e-5)
    assert float(metrics["kl"][0]) == pytest.approx(ratio - 1 - np.log(ratio), rel=1e-4)
    unclipped = -ratio * advantage * np.array([2, -1, -1]) / 3
    np.testing.assert_allclose(slopes["actor"], unclipped * (not is_clipped), rtol=1e-5)
    wide = loss_and_gradient(ratio, advantage, value_weight=0, entropy_weight=0, clip_ratio=0.9)
    np.testing.assert_allclose(wide[2]["actor"], unclipped, rtol=1e-5)


def test_a_gaussians_mean_and_deviation_follow_the_score():
    _, _, slopes = loss_and_gradient(1, 0.5, box=True, entropy_weight=0.25)
    np.testing.assert_allclose(slopes["actor"], [-0.5 * 2], rtol=1e-5)
    np.testing.assert_allclose(slopes["log_std"], [-0.5 * (2**2 - 1) - 0.25], rtol=1e-5)


@pytest.mark.parametrize(("clip", "error", "slope"), [(None, 2, -2), (0.2, 2.8, 0), (5, 2, -2)])
def test_the_value_loss_and_the_entropy_bonus(clip, error, slope):
    loss, _, slopes = loss_and_gradient(1, 0, target=3, clip_value=clip, entropy_weight=0.1)
    assert loss == pytest.approx(0.5 * error**2 - 0.1 * np.log(3), rel=1e-5)
    np.testing.assert_allclose(slopes["critic"], [slope], rtol=1e-5)


@pytest.mark.parametrize("num_envs", [1, 4])
def test_buffered_advantages_are_those_of_one_long_rollout(num_envs):
    params = {"buffer_steps": 24, "hidden_sizes": []}
    rollout = {"window_steps": 8, "num_envs": num_envs}
    with Trainer(
        experiment("recall:Cue", None, {"name": "ppo", "params": params}, rollout=rollout)
    ) as trainer:
        buffer = trainer.algorithm.buffer
    rng, shape = np.random.default_rng(0), (40 // num_envs, num_envs)
    reward, value, following = rng.normal(size=(3, *shape)).astype(np.float32)
    terminated, truncated = (rng.random(shape) < 0.1 for _ in range(2))
    seen = rng.normal(size=(*shape, 2)).astype(np.float32)
    whole = Rollout(seen, np.ones(shape, int), reward, seen, terminated, truncated & ~terminated)

    def advantages(span):
        part = jax.tree.map(lambda x: x[span], whole)
        options = {"gamma": 0.9, "gae_lambda": 0.8}
        return part, generalized_advantages(part, value[span], following[span], **options).ravel()

    state, alone = jax.device_put(buffer.init()), []
    for start in range(0, shape[0], 8 // num_envs):
        window, advantage = advantages(slice(start, start + 8 // num_envs))
        rows, blank = window.rows(), np.zeros(8)
        steps = Steps(rows.observation, None, rows.action, blank, blank, advantage, rows.ended)
        state, alone = buffer.add(state, steps, window, 0.72, slice(None)), [*alone, *advantage]
    held = buffer.get(state, np.arange(16, 40) % 24, masked=False)
    np.testing.assert_array_equal(held.observation, whole.rows().observation[16:])
    np.testing.assert_allclose(held.advantage, advantages(slice(None))[1][16:], atol=1e-5)
    assert not np.allclose(held.advantage, alone[16:], atol=0.1)


def test_a_window_as_long_as_the_buffer_is_plain_ppo():
    def weights(**params):
        agent = agent_for(Cue(), window_steps=128, hidden_sizes=[4], **params).learn(Cue(), 256)
        return agent.state.params["weights"]["actor"]["layers"][0]["weight"]

    np.testing.assert_array_equal(weights(buffer_steps=128), weights(buffer_steps=None))
    assert not np.allclose(weights(buffer_steps=129), weights(buffer_steps=None))


def test_pixels_are_held_as_bytes_and_a_buffer_too_large_is_refused():
    arguments = "ppo", spaces.Box(0, 255, (20, 20, 3), np.uint8), spaces.Discrete(2)
    assert [x.dtype for x in Agent(*arguments).state.buffer.observations] == [np.uint8]
    with pytest.raises(InputError, match=r"buffer_steps.*at most"):
        Agent(*arguments, buffer_steps=10**12)
