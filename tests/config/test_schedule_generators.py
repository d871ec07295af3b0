"""Schedules that are drawn, computed or shuffled."""

import itertools
from collections import Counter

import numpy as np
import pytest
from experiments import experiment, regime
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sealegs.config import ScheduleConfig
from sealegs.errors import InputError
from sealegs.training.setup.resolve import compile_experiment


def generate(count=2000, seed=0, **axes):
    recipe = {"every_steps": 10, "count": count, "seed": seed, "axes": axes}
    return ScheduleConfig.from_dict({"generate": recipe}).expand().regimes


def values(source, **options):
    return [entry.axes["x"] for entry in generate(x=source, **options)]


def compiled(schedule, **sections):
    return compile_experiment(experiment(regimes=schedule, **sections)).regime.params["schedule"]


def test_draws_follow_their_distributions():
    assert stats.kstest(values({"uniform": [2, 5]}), stats.uniform(2, 3).cdf).pvalue > 0.01
    logs = values({"log_uniform": [0.02, 2]})
    assert stats.kstest(logs, stats.loguniform(0.02, 2).cdf).pvalue > 0.01
    assert stats.kstest(logs, stats.uniform(0.02, 1.98).cdf).pvalue < 1e-9
    counts = Counter(values({"choice": ["a", "b", "c"]}))
    assert stats.chisquare([counts[name] for name in "abc"]).pvalue > 0.01


def test_a_random_walk_takes_normal_steps_from_its_start():
    walk = values({"random_walk": {"low": -1e3, "high": 1e3, "start": 7, "deviation": 0.5}})
    assert walk[0] == 7
    assert stats.kstest(np.diff(walk), stats.norm(0, 0.5).cdf).pvalue > 0.01


def test_a_random_walk_is_reflected_and_does_not_stick_to_its_bounds():
    walk = values({"random_walk": {"low": 1, "high": 2, "deviation": 3}})
    assert stats.kstest(walk, stats.uniform(1, 1).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("options", "period"),
    [
        ({}, [0, 1, 3, 4, 3, 1]),
        ({"phase": 0.5}, [4, 3, 1, 0, 1, 3]),
        ({"shape": "triangle"}, [0, 4 / 3, 8 / 3, 4, 8 / 3, 4 / 3]),
        ({"shape": "square"}, [0, 0, 0, 4, 4, 4]),
        ({"shape": "sawtooth"}, [0, 2 / 3, 4 / 3, 2, 8 / 3, 10 / 3]),
    ],
)
def test_waves_repeat_their_values_and_their_labels(options, period):
    entries = generate(12, x={"periodic": {"low": 0, "high": 4, "period_steps": 60, **options}})
    assert [entry.axes["x"] for entry in entries] == pytest.approx(period * 2)
    assert entries[:6] == entries[6:]
    assert len({entry.regime_id for entry in entries}) == len(set(period))


def test_a_seed_gives_the_same_values_in_every_version():
    assert values({"log_uniform": [0.02, 2]}, count=3, seed=1) == [
        0.3694302266,
        0.02323878969,
        1.244813447,
    ]


def test_choices_are_labelled_by_value_and_a_bare_value_is_held():
    for entry in generate(8, variant={"choice": ["a", "b"]}, level=3):
        assert entry.regime_id == f"variant={entry.axes['variant']}"
        assert (entry.axes["level"], entry.duration_steps) == (3, 10)


@given(
    seed=st.integers(0, 2**64),
    low=st.floats(1e-9, 1e9),
    ratio=st.floats(1.001, 1e6),
    kind=st.sampled_from(["uniform", "log_uniform", "random_walk"]),
)
def test_values_keep_their_bounds_whatever_else_is_added(seed, low, ratio, kind):
    bounds = {"low": low, "high": low * ratio}
    source = {kind: bounds | ({"deviation": low} if kind == "random_walk" else {})}
    own = values(source, count=6, seed=seed)
    assert all(low <= value <= low * ratio for value in own)
    more = generate(9, seed, first=source, x=source)
    assert [entry.axes["x"] for entry in more[:6]] == own
    assert [entry.axes["first"] for entry in more[:6]] != own
    assert values(source, count=6, seed=seed + 1) != own


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(1, 4))
def test_each_shuffled_pass_meets_every_regime_once(seed, size, passes):
    entries = [regime(f"r{index}", index + 1, level=index) for index in range(size)]
    schedule = {"regimes": entries, "shuffle": {"seed": seed, "passes": passes}}
    order = ScheduleConfig.from_dict(schedule).expand().regimes
    assert len(order) == size * passes
    for start in range(0, len(order), size):
        met = sorted(
            (x.regime_id, x.duration_steps, x.axes["level"]) for x in order[start : start + size]
        )
        assert met == [(f"r{index}", index + 1, index) for index in range(size)]
    assert all(a.regime_id != b.regime_id for a, b in itertools.pairwise(order))


def test_the_runs_seed_shuffles_into_every_order():
    schedule = {"regimes": [regime(name, 1) for name in "abc"], "shuffle": {"seed": "${seed}"}}
    orders = (compiled(schedule, run={"seed": seed})["regimes"] for seed in range(30))
    assert len({"".join(entry["regime_id"] for entry in order) for order in orders}) == 6


def test_without_a_count_the_schedule_covers_the_run_and_compiles_to_itself():
    schedule = compiled({"generate": {"every_steps": 50, "axes": {"x": {"uniform": [0, 1]}}}})
    assert len(schedule["regimes"]) == 3
    assert compiled(schedule) == schedule


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"axes": {"x": {"uniform": [2, 1]}}}, "axes.x.uniform: low must be below high"),
        ({"axes": {"x": {"log_uniform": [0, 1]}}}, "log_uniform.low: should be greater than 0"),
        ({"axes": {"x": {"loguniform": [1, 2]}}}, "Did you mean 'log_uniform'"),
        ({"axes": {"x": {"uniform": [0, 1], "choice": [1]}}}, "give exactly one of"),
        ({"axes": {"x": {"choice": []}}}, "axes.x.choice: list should have at least 1"),
        (
            {"axes": {"x": {"random_walk": {"low": 0, "high": 1, "deviation": 1, "start": 2}}}},
            "2 lies outside 0 to 1",
        ),
        ({"axes": {"x": {"periodic": {"low": 0, "high": 1, "period_steps": 4}}}}, "too seldom"),
        ({"axes": {"regime_id": "a"}}, "regime_id: is not an axis"),
        ({"seed": "$seed"}, r"seed: expected a whole number from 0, or \$\{seed\}"),
        ({"seed": "${seed}"}, "generate.seed: .* needs a run with a seed"),
        ({"every_steps": 6}, "generate.every_steps: 6 is not a multiple"),
        ({"count": 10**12}, "generate.count: 1,000,000,000,000 regimes are more than the limit"),
        (
            {"count": 10**5, "axes": dict.fromkeys("abcdefghijk", 1)},
            "1,100,000 axis values are more",
        ),
    ],
)
def test_a_mistake_is_named_before_anything_is_drawn(recipe, message):
    schedule = {"generate": {"every_steps": 4, "axes": {"x": 1}, **recipe}}
    with pytest.raises(InputError, match=message):
        compiled(schedule, run={"seed": None}, rollout={"num_envs": 4})


def test_too_many_passes_are_refused():
    with pytest.raises(InputError, match=r"shuffle\.passes: 1,000,000,000 regimes are more than"):
        compiled({"regimes": [regime("a", 1)], "shuffle": {"passes": 10**9}})
