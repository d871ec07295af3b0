import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from synthetic_runs import climb, trace_of, write_run

from sealegs.analysis import MemoryRun, aggregate
from sealegs.errors import InputError

EXACT = ["regime_id", "per_configuration_reward", "forgetting", "stability", "info.cost"]


def by_regime(trace, **options):
    return aggregate(MemoryRun(trace), **options).regimes["per_configuration_reward"].to_list()


def episodic_trace(num_envs, steps=6000):
    random = np.random.default_rng(num_envs)
    segments = [(label, climb(steps, 900) + random.normal(0, 1, steps)) for label in "abab"]
    ended = random.random(4 * steps) < 0.02
    cost = np.where(ended, random.random(4 * steps), np.nan)
    return trace_of(segments, num_envs=num_envs, ended=ended, info={"cost": cost})


def test_an_episode_that_spans_a_shift_counts_where_it_ends():
    trace = trace_of([("a", [1] * 3), ("b", [1] * 6)], ended=[0, 1, 0, 0, 0, 1, 1, 0, 0])
    # Returns of 2, 4 and 1. The last two steps are in an episode that never ended.
    assert by_regime(trace) == [2, (4 + 1) / 2]
    assert by_regime(trace, signal="reward") == [1, 1]


def test_zero_shot_return_is_that_of_the_first_episode_begun_after_the_shift():
    trace = trace_of([("a", [100] * 2), ("b", [1] * 5)], ended=[0, 0, 1, 0, 1, 0, 1])
    assert aggregate(MemoryRun(trace)).scores["zero_shot_reward"].item() == 2
    rewards = [("a", [9, 9]), ("b", [9, 1, 3, 1])]
    copies = trace_of(rewards, num_envs=2, ended=[0, 1, 1, 0, 1, 1])
    assert aggregate(MemoryRun(copies)).scores["zero_shot_reward"].item() == (3 + 2) / 2


def test_each_copy_has_episodes_of_its_own():
    trace = episodic_trace(num_envs=3, steps=600)
    episode = ("env_index", "episode")
    expected = (
        trace.with_columns(value=pl.col("reward").sum().over(episode))
        .filter("terminated")
        .group_by("regime_id", maintain_order=True)
        .agg(per_configuration_reward=pl.col("value").mean(), stability=pl.col("value").var())
    )
    assert_frame_equal(aggregate(MemoryRun(trace)).regimes.select(expected.columns), expected)


def test_one_time_limit_at_the_very_end_does_not_make_a_world_episodic():
    assert aggregate(MemoryRun(trace_of([("a", [1, 2, 3])], ended=[0, 0, 1]))).signal == "reward"


def test_runs_are_never_compared_on_different_signals():
    runs = [MemoryRun(trace_of([("a", [1, 1, 1])], ended=[end, 0, 0])) for end in (0, 1)]
    study = aggregate(runs)
    assert [digest.signal for digest in study.digests] == ["reward", "reward"]
    assert any("only some runs" in caution for caution in study.cautions)


def test_a_traced_key_can_be_the_signal_and_the_table_names_it():
    trace = trace_of([("a", [0, 0]), ("b", [0, 0])], info={"cost": np.array([1, 3, np.nan, 5])})
    assert by_regime(trace, signal="cost") == by_regime(trace, signal="info.cost") == [2, 5]
    study = aggregate(MemoryRun(trace), signal="cost", lower_is_better=True)
    assert study.scores.select("lifetime_reward", "info.cost").row(0) == (-3, 3)
    assert "Signal: negated info.cost." in study.tables[0].caption
    with pytest.raises(InputError, match="Did you mean 'cost'"):
        by_regime(trace, signal="cots")


def test_from_step_scores_only_the_later_part():
    trace = trace_of([("a", [9, 9]), ("b", [5, 1]), ("a", [2, 4])])
    assert by_regime(trace, from_step=3) == [1, 3]
    shifts = [aggregate(MemoryRun(trace), from_step=step).shifts["shift_step"] for step in (2, 3)]
    assert [steps.to_list() for steps in shifts] == [[2, 4], [4]]
    with pytest.raises(InputError, match="ends before step 6"):
        by_regime(trace, from_step=6)


@pytest.mark.parametrize("num_envs", [1, 4])
@pytest.mark.parametrize("signal", ["return", "reward", "cost"])
def test_a_window_level_trace_gives_what_the_steps_give(tmp_path, num_envs, signal):
    trace = episodic_trace(num_envs)
    steps, windows = (
        aggregate(write_run(tmp_path / str(size), trace, window_steps=size), signal=signal)
        for size in (None, 256)
    )
    assert_frame_equal(
        windows.regimes.select(EXACT), steps.regimes.select(EXACT), rel_tol=0, abs_tol=1e-9
    )
    resolution = dict(windows.metrics.select("metric", "resolution").rows())
    assert resolution["forgetting"] == 1
    assert resolution["adaptation_speed"] == (1 if signal == "return" else 256)
    assert ("resolution of 256 steps" in windows.tables[0].caption) == (signal != "return")
    if signal == "return":
        assert_frame_equal(windows.shifts, steps.shifts)


def test_long_windows_take_under_a_hundredth_of_the_disk(tmp_path):
    steps, windows = (
        write_run(tmp_path / str(size), episodic_trace(1), window_steps=size) / "traces.jsonl"
        for size in (None, 2048)
    )
    assert windows.stat().st_size < steps.stat().st_size / 100


@pytest.mark.parametrize("window_steps", [None, 256])
def test_compression_changes_no_score(tmp_path, window_steps):
    plain, compressed = (
        write_run(tmp_path / str(flag), episodic_trace(1), window_steps=window_steps, compress=flag)
        for flag in (False, True)
    )
    assert_frame_equal(aggregate(compressed).scores, aggregate(plain).scores)


def test_a_run_in_memory_scores_as_it_does_on_disk(tmp_path):
    trace = episodic_trace(2).with_columns(pl.col("reward").cast(pl.Float32))
    trace.write_ndjson(tmp_path / "run.jsonl")
    assert_frame_equal(aggregate(MemoryRun(trace)).scores, aggregate(tmp_path).scores)


def test_another_tools_trace_may_skip_steps_and_hold_anything_else(tmp_path):
    rewards = np.concatenate([np.ones(1000), climb(1000, 100)])
    rows = (
        {
            "step": 10 * (i + 1),
            "regime_id": i // 1000,
            "reward": r,
            "info": {"note": "x"},
            "obs": [],
        }
        for i, r in enumerate(rewards.tolist())
    )
    (tmp_path / "theirs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    shift = aggregate(tmp_path / "theirs.jsonl").shifts.row(0, named=True)
    assert (shift["family"], shift["to"], shift["shift_step"]) == ("theirs", "1", 10_010)
    assert shift["adaptation_speed"] == pytest.approx(1000, rel=0.02)


@pytest.mark.parametrize(
    ("third", "problem"),
    [
        (None, "step 3 follows step 1. Lines are missing"),
        ({"step": 0, "regime_id": "a", "reward": 1}, "step 0 follows step 1"),
        ({"step": 2, "regime_id": "a"}, "reward is missing"),
        ({"step": 2, "regime_id": "a", "reward": float("nan")}, "reward is nan"),
    ],
)
def test_a_row_that_cannot_be_scored_is_named(tmp_path, third, problem):
    path = write_run(tmp_path, trace_of([("a", [1] * 5)]), status="stopped") / "traces.jsonl"
    lines = path.read_text().splitlines()
    lines[2:3] = [json.dumps(third)] if third else []
    path.write_text("\n".join(lines))
    with pytest.raises(InputError, match=f"traces.jsonl:3: {problem}"):
        aggregate(path)
