import json

import numpy as np
import polars as pl
import pytest
from experiments import experiment, regime, train
from scipy import stats
from synthetic_runs import trace_of, write_run

from sealegs.analysis import MemoryRun, aggregate


def episodes_of(segments):
    """A trace of (label, [(length, return), ...]) segments."""
    rewards = [(x, np.concatenate([np.full(n, r / n) for n, r in own])) for x, own in segments]
    ended = np.concatenate([np.arange(n) == n - 1 for _, own in segments for n, _ in own])
    return trace_of(rewards, ended=ended)


def run_of(family, segments, seed=0):
    return MemoryRun(episodes_of(segments), metadata={"algorithm_id": family, "seed": seed})


@pytest.mark.parametrize("level", ["steps", "windows"])
def test_the_mean_return_in_a_regime_is_the_summarys(level):
    regimes = [regime("earth", 2000), regime("long", length=2.0)]
    rollout = {"num_envs": 2, "window_steps": 256}
    document = experiment(
        "CartPole-v1", steps=4096, regimes=regimes, rollout=rollout, trace={"level": level}
    )
    result = train(document, "runs")
    study = aggregate("runs")
    expected = [row["mean_return"] for row in result.summary["regimes"].values()]
    assert study.regimes["per_configuration_reward"].to_list() == pytest.approx(expected)
    (table,) = [x for x in study.tables if x.title == "Mean episode return in each regime"]
    shown = [float(column.cells[0].text) for column in table.columns[1:]]
    assert shown == pytest.approx(expected, abs=0.05)


def test_long_episodes_weigh_no_more_than_short_ones():
    hovers = run_of("hovers", [("a", ([(10, -100)] * 5 + [(150, 100)]) * 200)])
    lands = run_of("lands", [("a", [(50, 0)] * 800)])
    scores = aggregate(hovers, lands).scores
    for name in ("lifetime_reward", "mean_episode_return", "per_configuration_reward"):
        assert scores[name].to_list() == pytest.approx([-400 / 6, 0])
    assert scores["regret"].to_list() == pytest.approx([400 / 6, 0])


@pytest.mark.parametrize("window_steps", [None, 256])
def test_a_point_is_the_mean_of_the_episodes_that_end_in_it(tmp_path, window_steps):
    random = np.random.default_rng(0)
    ended = random.random(20_000) < np.linspace(0.5, 0.1, 20_000)
    trace = trace_of([("a", np.ones(5000)), ("b", np.ones(15_000))], ended=ended)
    ends = np.flatnonzero(ended)
    expected = stats.binned_statistic(ends, np.diff(ends, prepend=-1), bins=np.r_[0:20_001:100])
    study = aggregate(write_run(tmp_path, trace, window_steps=window_steps))
    assert study.curves["mean"].to_numpy() == pytest.approx(expected.statistic)
    assert study.scores["lifetime_reward"].item() == pytest.approx(expected.statistic.mean())
    assert study.scores["mean_episode_return"].item() == pytest.approx((ends[-1] + 1) / len(ends))


def test_a_gap_between_episodes_is_bridged_but_not_across_a_shift():
    study = aggregate(run_of("ppo", [("a", [(1, 0), (99, 99)]), ("b", [(100, 7)])]))
    assert study.curves["mean"].to_list() == pytest.approx([*range(100), *[7] * 100])
    assert study.scores["lifetime_reward"].item() == pytest.approx((49.5 + 7) / 2)


def test_every_format_says_that_the_lifetime_figure_is_an_area():
    study = aggregate(run_of("ppo", [("a", [(5, 1)] * 9)]))
    for format in ("markdown", "csv", "json"):
        assert "Area under return curve" in study.render(format)
    assert "Areas are under the curve" in study.render("latex")
    assert "Lifetime reward" not in study.render("markdown")
    assert "area under" in study.write_scores("scores.csv").read_text()


def test_times_count_from_the_shift_and_not_from_the_first_value():
    late = [(500, 0), *[(10, 0)] * 20, *[(10, 1)] * 130]
    study = aggregate(run_of("ppo", [("a", [(10, 1)] * 50), ("b", late)]))
    assert study.shifts["recovery_time"].item() == 709


def test_a_zero_shot_return_is_never_taken_from_a_later_regime():
    trace = trace_of([("a", [1] * 3), ("b", [1]), ("c", [1, 9, 9])], ended=[1, 0, 0, 0, 1, 0, 1])
    assert aggregate(MemoryRun(trace)).shifts["zero_shot_reward"].to_list() == [None, 18]


def test_the_difference_is_that_of_the_chosen_statistic():
    levels = {"base": [1, 2, 3, 4, 5], "lucky": [0, 1, 2, 3, 100]}
    runs = [
        run_of(family, [("a", [(2, level)] * 4)], seed)
        for family, own in levels.items()
        for seed, level in enumerate(own)
    ]
    for statistic, expected in (("mean", 18.2), ("iqm", -1)):
        study = aggregate(runs, statistic=statistic)
        row = study.metrics.filter(family="lucky", metric="lifetime_reward")
        assert row["difference"].item() == pytest.approx(expected)
        (column,) = [x for x in study.tables[1].columns if x.title == "Difference"]
        assert float(column.cells[1].text) == expected
        assert set(pl.read_csv(study.render("csv").encode())["difference_of"]) == {statistic}
        assert json.loads(study.render("json"))["options"]["statistic"] == statistic
