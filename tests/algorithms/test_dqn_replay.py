"""The replay buffer and its sum tree, against plain Python."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealegs.algorithms.backend import Window
from sealegs.algorithms.dqn import priorities
from sealegs.algorithms.dqn.replay import Replay
from sealegs.algorithms.dqn.settings import ReplaySettings
from sealegs.errors import SettingError

GAMMA, COPIES, CAPACITY = 0.5, 2, 15


def replay_of(**params):
    params = {"buffer_steps": CAPACITY, "gamma": GAMMA, **params}
    layout = {"observation_size": 1, "action_shape": (), "mask_size": 2, "copies": COPIES}
    return Replay(ReplaySettings.parse(params), **layout)


def tick(number, ends=("", "")):
    """A step of each copy. Its observation is its step, and its reward is one more."""
    step = np.float32([[number * COPIES + copy for copy in range(COPIES)]])
    flags = [np.array([[end == kind for end in ends]]) for kind in ("terminated", "truncated")]
    return Window(step[..., None], step % 2, step + 1, step[..., None] + 0.5, *flags)


THREE_STEP = replay_of(n_steps=3)
ADD, SAMPLE = jax.jit(THREE_STEP.add), jax.jit(THREE_STEP.sample)
END = st.sampled_from(["", "", "", "terminated", "truncated"])


@settings(max_examples=40)
@given(st.lists(st.tuples(END, END), min_size=1, max_size=20))
def test_an_n_step_return_follows_one_copy_to_its_episodes_end_or_its_newest_step(ticks):
    buffer = THREE_STEP.empty()
    for number, ends in enumerate(ticks):
        buffer = ADD(buffer, tick(number, ends))
    sample = jax.tree.map(np.asarray, SAMPLE(buffer, np.arange(CAPACITY, dtype=np.uint32)))

    ends = [end for pair in ticks for end in pair]
    steps = sample.observation[:, 0].astype(int)
    assert set(steps) == set(range(len(ends))[-CAPACITY:])
    for row, first in enumerate(steps):
        summed = [first]
        while len(summed) < 3 and not ends[summed[-1]] and summed[-1] + COPIES < len(ends):
            summed.append(summed[-1] + COPIES)
        assert sample.reward[row] == sum(GAMMA**k * (step + 1) for k, step in enumerate(summed))
        assert sample.discount[row] == GAMMA ** len(summed) * (ends[summed[-1]] != "terminated")
        assert sample.next_observation[row, 0] == summed[-1] + 0.5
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
        buffer = replay.reprioritize(replay.add(buffer, tick(0)), np.int32([0, 1]), np.r_[1, -9.0])
        return replay.sample(replay.add(buffer, tick(1)), picks)

    sample = sampled(replay.empty(), replay.draw_picks(np.random.default_rng(0), (10_000,)))

    np.testing.assert_allclose(np.bincount(sample.row) / 10_000, [0.1, 0.3, 0.3, 0.3], atol=0.02)
    np.testing.assert_allclose(sample.rarity, np.where(sample.row == 0, 1, 1 / 3), rtol=1e-4)


@pytest.mark.parametrize("prioritized", [False, True])
def test_a_cleared_buffer_replays_nothing_from_before(prioritized):
    replay = replay_of(prioritized=prioritized, n_steps=1)
    picks = replay.draw_picks(np.random.default_rng(0), (200,))

    @jax.jit
    def seen(buffer, clears):
        buffer = replay.clear(replay.add(replay.add(buffer, tick(0)), tick(1)), clears)
        return replay.sample(replay.add(buffer, tick(2)), picks).observation[:, 0]

    assert set(seen(replay.empty(), np.True_).tolist()) == {4, 5}
    assert set(seen(replay.empty(), np.False_).tolist()) == set(range(6))


def test_a_buffer_larger_than_memory_is_refused_before_it_is_made():
    huge = ReplaySettings.parse({"buffer_steps": 2**30})
    with pytest.raises(SettingError, match=r"buffer_steps: .* Give at most"):
        Replay(huge, observation_size=10**5, action_shape=(), mask_size=2, copies=1)
