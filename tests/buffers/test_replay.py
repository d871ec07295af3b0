"""The replay buffer and its sum tree, against plain Python."""

import functools

import jax
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from sealegs.buffers import priorities
from sealegs.buffers.observations import Field, fields_of
from sealegs.buffers.replay import ReplayBuffer
from sealegs.buffers.rollout import Rollout
from sealegs.buffers.settings import ReplayBufferSettings
from sealegs.errors import SettingError
from sealegs.policies.spaces import observation_layout

GAMMA, ENVS, CAPACITY = 0.5, 2, 15


def replay_of(size=1, window_steps=CAPACITY, **params):
    settings = ReplayBufferSettings.parse({"buffer_steps": CAPACITY, "gamma": GAMMA, **params})
    layout = {"action_shape": (), "mask_size": 2, "num_envs": ENVS, "window_steps": window_steps}
    return ReplayBuffer(settings, [Field(slice(0, size))], **layout)


def timestep(number, ends=("", ""), size=1):
    """A step of each env. Its observation is its step, and its reward is one more.

    The final observation of an episode is half a step on.
    """
    step = np.float32([[number * ENVS + env for env in range(ENVS)]])
    flags = [np.array([[end == kind for end in ends]]) for kind in ("terminated", "truncated")]
    seen, following = (
        np.repeat(np.float32(x)[..., None], size, -1)
        for x in (step, step + np.where(flags[0] | flags[1], 0.5, ENVS))
    )
    return Rollout(seen, step % 2, step + 1, following, *flags)


@functools.cache
def three_step(size):
    replay = replay_of(size, n_steps=3)
    return replay.init(), jax.jit(replay.add), jax.jit(replay.sample)


END = st.sampled_from(["", "", "", "terminated", "truncated"])


@pytest.mark.parametrize("size", [1, 100], ids=["in the row", "stored once"])
@settings(max_examples=40)
@given(timesteps=st.lists(st.tuples(END, END), min_size=1, max_size=20))
def test_an_n_step_return_follows_one_env_to_its_episodes_end_or_its_newest_step(size, timesteps):
    buffer, add, draw = three_step(size)
    for number, ends in enumerate(timesteps):
        buffer = add(buffer, timestep(number, ends, size))
    sample = jax.tree.map(np.asarray, draw(buffer, np.arange(CAPACITY, dtype=np.uint32)))

    ends = [end for pair in timesteps for end in pair]
    steps = sample.observation[:, 0].astype(int)
    assert set(steps) == set(range(len(ends))[-CAPACITY:])
    for row, first in enumerate(steps):
        summed = [first]
        while len(summed) < 3 and not ends[summed[-1]] and summed[-1] + ENVS < len(ends):
            summed.append(summed[-1] + ENVS)
        assert sample.reward[row] == sum(GAMMA**k * (step + 1) for k, step in enumerate(summed))
        assert sample.discount[row] == GAMMA ** len(summed) * (ends[summed[-1]] != "terminated")
        if sample.discount[row]:
            assert sample.next_observation[row, -1] == summed[-1] + (
                0.5 if ends[summed[-1]] else ENVS
            )
        assert sample.weight[row] == 1
        assert sample.action[row] == first % 2


def test_the_tree_draws_rows_in_proportion_to_their_priorities():
    rows, masses = np.int32([0, 17, 255, 256, 299]), np.float32([1, 2, 3, 0, 4])
    levels = jax.jit(priorities.assign)(priorities.empty_levels(300), rows, masses)
    uniform = np.random.default_rng(0).random((len(levels), 20_000), np.float32)
    uniform[:, :2] = [0, np.nextafter(np.float32(1), 0)]

    drawn, priority = map(np.asarray, jax.jit(priorities.draw)(levels, uniform))

    assert set(drawn) == {0, 17, 255, 299}
    np.testing.assert_allclose([(drawn == row).mean() for row in rows], masses / 10, atol=0.015)
    np.testing.assert_array_equal(priority, masses[np.searchsorted(rows, drawn)])


def test_errors_become_priorities_and_a_new_step_gets_the_highest():
    replay = replay_of(prioritized=True, priority_exponent=0.5, n_steps=1)

    @jax.jit
    def sampled(buffer, picks):
        buffer = replay.update_priorities(
            replay.add(buffer, timestep(0)), np.int32([0, 1]), np.r_[1, -9.0]
        )
        return replay.sample(replay.add(buffer, timestep(1)), picks)

    sample = sampled(replay.init(), replay.draw(np.random.default_rng(0), (10_000,)))

    np.testing.assert_allclose(np.bincount(sample.row) / 10_000, [0.1, 0.3, 0.3, 0.3], atol=0.02)
    np.testing.assert_allclose(sample.weight, np.where(sample.row == 0, 1, 1 / 3), rtol=1e-4)


def test_a_step_whose_final_observation_is_gone_has_no_weight():
    replay = replay_of(100, window_steps=4, n_steps=1)
    buffer = jax.device_put(replay.init())
    for number in range(4):
        buffer = replay.add(buffer, timestep(number, ("truncated", "truncated"), 100))
    sample = replay.sample(buffer, np.arange(8, dtype=np.int32))
    assert sample.weight.tolist() == [0] * 4 + [1] * 4
    assert sample.next_observation[4:, 0].tolist() == [4.5, 5.5, 6.5, 7.5]


def test_pixels_and_categories_are_held_as_bytes_and_come_back_exactly():
    image = spaces.Box(0, 255, (9, 9, 3), np.uint8)
    space = spaces.Dict(
        {"image": image, "room": spaces.Discrete(5), "speed": spaces.Box(-9, 9)}, seed=0
    )
    layout = observation_layout(space)
    settings = ReplayBufferSettings.parse({"buffer_steps": 1600, "n_steps": 1})
    sizes = {"action_shape": (), "mask_size": 2, "num_envs": 1, "window_steps": 4}
    replay = ReplayBuffer(settings, fields_of(layout, space), **sizes)
    seen = np.stack([layout.encode(np, space.sample()) for _ in range(5)])[:, None]
    zeros = np.zeros((4, 1))
    rollout = Rollout(seen[:-1], zeros, zeros, seen[1:], zeros > 0, zeros > 0)
    sample = jax.jit(lambda x: replay.sample(replay.add(x, rollout), np.arange(4)))(replay.init())
    np.testing.assert_array_equal(sample.observation, seen[:-1, 0])
    np.testing.assert_array_equal(sample.next_observation, seen[1:, 0])
    assert replay.bytes_per_step < 1.25 * (243 + 5 + 4)


def test_a_buffer_larger_than_memory_is_refused_before_it_is_made():
    with pytest.raises(SettingError, match=r"buffer_steps: .* Give at most"):
        replay_of(10**5, buffer_steps=2**30)
