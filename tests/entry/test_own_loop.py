"""The buffers as objects, and the example that trains with one."""

import runpy

import numpy as np
import pytest

from sealegs.checkpoint import Checkpoint
from sealegs.entry import AdvancedReplayBuffer, NaiveReplayBuffer
from sealegs.errors import InputError


def step(number, **flags):
    obs = np.full((2, 2), number)
    return {
        "obs": obs,
        "action": number % 3,
        "reward": 1,
        "next_obs": obs + 1,
        "done": False,
    } | flags


def test_a_buffer_returns_what_was_pushed_and_tells_a_time_limit_from_an_end():
    buffer = NaiveReplayBuffer({"replay_buffer_size": 4}, discount_factor=0.5, nstep=2)
    assert buffer.sample(1) is None
    for each in (step(0), step(1), step(2, done=True), step(3), step(4, done=True, truncated=True)):
        buffer.push(each)

    seen = {}
    for batch in (buffer.sample(4) for _ in range(12)):
        assert (batch.obs.shape, batch.action.dtype) == ((4, 2, 2), np.int64)
        columns = batch.reward, batch.discount, batch.next_obs[:, 0, 0], batch.action
        seen |= dict(zip(batch.obs[:, 0, 0], zip(*columns, strict=True), strict=True))
    assert seen == {1: (1.5, 0, 3, 1), 2: (1, 0, 3, 2), 3: (1.5, 0.25, 5, 0), 4: (1, 0.5, 5, 1)}
    with pytest.raises(InputError, match="like the first"):
        buffer.push([step(5), step(6)])


def test_a_restored_buffer_goes_on_as_the_original_does():
    original, restored = (AdvancedReplayBuffer(priority=True) for _ in range(2))
    for number in range(8):
        original.push([step(number), step(number + 50)])
    batch = original.sample(16)
    original.update(batch, batch.obs[:, 0, 0])
    Checkpoint(buffer=original).save("saved")
    Checkpoint(buffer=restored).load("saved")

    for buffer in (original, restored):
        buffer.push([step(8), step(58)])
    batch = original.sample(16)
    np.testing.assert_equal(batch, restored.sample(16))
    assert batch.weight.min() < batch.weight.max() == 1
    with pytest.raises(Exception, match="had a size of 4096"):
        Checkpoint(buffer=AdvancedReplayBuffer({"replay_buffer_size": 9})).load("saved")


def test_the_example_loop_carries_on_from_its_checkpoint(repository):
    example = runpy.run_path(str(repository / "examples/python/own_loop.py"))
    example["main_config"]["steps_per_session"] = 80
    first, _ = example["main"]()
    second, held = example["main"]()
    assert held == second >= first + 80
