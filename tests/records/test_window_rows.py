import json
from itertools import pairwise

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from synthetic_runs import trace_of

from sealegs.records.windows import WindowRows


def random_trace(num_envs):
    random = np.random.default_rng(num_envs)
    ticks = [("a", 21), ("b", 3), ("a", 37)]
    steps = 61 * num_envs
    return trace_of(
        [(label, random.normal(size=n * num_envs)) for label, n in ticks],
        num_envs=num_envs,
        ended=random.random(steps) < 0.1,
        info={"cost": np.where(random.random(steps) < 0.5, np.nan, random.random(steps))},
        reward_components={"speed": random.random(steps).astype(np.float32)},
    )


def text_of(*frames):
    return "".join(frame.write_ndjson() for frame in frames)


@given(st.sampled_from([1, 3]), st.lists(st.integers(0, 61), max_size=6))
def test_the_bytes_depend_on_neither_chunks_nor_resumes(num_envs, cuts):
    trace = random_trace(num_envs)
    unbroken = WindowRows(8 * num_envs, num_envs)
    expected = text_of(unbroken.reduce(trace), unbroken.flush())

    windows, text = WindowRows(8 * num_envs, num_envs), ""
    for start, stop in pairwise([0, *sorted(cuts), 61]):
        text += text_of(windows.reduce(trace[start * num_envs : stop * num_envs]))
        windows.flush()
        state, windows = windows.state_dict(), WindowRows(8 * num_envs, num_envs)
        windows.load_state_dict(state)
    assert text + text_of(windows.flush()) == expected


def test_a_window_is_split_at_a_shift_and_keeps_whole_returns():
    trace = trace_of([("a", [1, 2, 3]), ("b", [4, 5])], ended=[0, 1, 0, 0, 1])
    windows = WindowRows(4, 1)
    rows = map(json.loads, text_of(windows.reduce(trace), windows.flush()).splitlines())
    fields = ("step", "steps", "regime_id", "reward_sum", "reward_spread", "episode_returns")
    assert [[row[name] for name in fields] for row in rows] == [
        [0, 3, "a", 6, 2, [3]],
        [3, 1, "b", 4, 0, []],
        [4, 1, "b", 5, 0, [12]],
    ]


def test_an_episode_that_a_fresh_world_cut_off_has_no_return():
    trace = trace_of([("a", [1, 2, 3, 4])], ended=[0, 0, 0, 1])
    trace = trace.with_columns(fresh_world=pl.Series([None, None, True, None]))
    assert WindowRows(4, 1).reduce(trace)["episode_returns"].to_list() == [[7]]
