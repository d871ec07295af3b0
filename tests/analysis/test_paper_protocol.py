import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic_runs import trace_of, write_run

from sealegs.analysis import MemoryRun, aggregate


def score(segments, origins=None, ended=None, **options):
    trace = trace_of(segments, origins=origins, ended=ended)
    return aggregate(MemoryRun(trace), protocol="paper", **options).results[0].to_dict()


def assert_holds(actual, expected):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(actual[key], value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_holds(*pair)
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=1e-9, rel=0)
    else:
        assert actual == expected


def test_the_command_gives_the_answers_recorded_from_the_papers_code(
    shared, sealegs_command, tmp_path
):
    for case in json.loads((shared / "data" / "protocol_cases.json").read_text())["cases"]:
        (tmp_path / "case.jsonl").write_text("".join(json.dumps(r) + "\n" for r in case["rows"]))
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in case["options"].items()]
        done = sealegs_command("metrics", "case.jsonl", "--protocol=paper", "--format=json", *flags)
        assert done.returncode == 0, done.stderr
        assert_holds(json.loads(done.stdout), case["expected"])


def test_a_trace_small_enough_to_work_out():
    segments = [("a", [1, 2, 3]), ("b", [0, 0]), ("a", [6, 8])]
    assert_holds(
        score(segments, upper_bound=4, epsilon=0.6, zero_shot_window=3, gamma=0.5),
        {
            "undiscounted_reward": 20,
            "cumulative_reward": 1 + 1 + 0.75 + 6 / 32 + 8 / 64,
            "per_regime": {
                "a": {
                    "per_configuration_reward": 4,
                    "forgetting": 2 - 7,
                    "performance_gap": 4 - 3,
                    "stability": {"per_segment": [1, 2], "pooled": 8.5},
                },
                "b": {"forgetting": None, "performance_gap": 4},
            },
            "shifts": [
                {"shift_step": 3, "adaptation_speed": 3, "recovery_time": 4, "zero_shot_reward": 2},
                {"from": "b", "adaptation_speed": 1, "recovery_time": None, "zero_shot_reward": 7},
            ],
        },
    )


def test_an_alias_counts_as_its_origin_for_forgetting_alone():
    regimes = score([("a", [5, 5]), ("b", [0]), ("again", [3, 3])], {"again": "a"})["per_regime"]
    assert regimes["a"]["forgetting"] == regimes["again"]["forgetting"] == 2
    assert regimes["a"]["per_configuration_reward"] == 5


def test_a_regime_followed_at_once_by_its_alias_is_one_encounter():
    segments = [("a", [6]), ("again", [2]), ("b", [0]), ("a", [1])]
    assert score(segments, {"again": "a"})["per_regime"]["a"]["forgetting"] == 3


def test_the_signal_is_the_reward_even_where_episodes_end():
    regimes = score([("a", [1, 1, 1, 1])], ended=[0, 1, 0, 1])["per_regime"]
    assert regimes["a"]["per_configuration_reward"] == 1


def test_the_upper_bound_is_the_reward_ceiling_unless_given(tmp_path):
    run = write_run(tmp_path, trace_of([("a", [1, 1])]), reward_ceiling=3)
    gaps = [aggregate(run, protocol="paper", upper_bound=given).scores for given in (None, 5)]
    assert [gap["performance_gap"].item() for gap in gaps] == [2, 4]


def test_without_an_upper_bound_the_times_are_undefined_and_not_never():
    study = aggregate(MemoryRun(trace_of([("a", [1]), ("b", [1])])), protocol="paper")
    assert study.scores.select("adaptation_speed", "never_adapted").row(0) == (None, 0)
    assert any("--upper-bound" in caution for caution in study.cautions)


def test_a_mean_that_equals_the_threshold_reaches_it():
    shift = score([("a", np.full(7, 1 / 3)), ("b", [0.1] * 5)], upper_bound=0.2)["shifts"][0]
    assert (shift["adaptation_speed"], shift["recovery_time"]) == (1, 1)


@given(st.integers(0, 999), st.floats(-1, 2), st.floats(0, 0.5))
def test_the_times_equal_those_of_a_plain_loop_in_exact_arithmetic(seed, bound, epsilon):
    random = np.random.default_rng(seed)
    segments = [
        (f"r{index}", random.normal(random.uniform(-1, 2), 0.3, random.integers(1, 900)))
        for index in range(4)
    ]
    rewards = np.concatenate([values for _, values in segments])
    for shift in score(segments, upper_bound=bound, epsilon=epsilon)["shifts"]:
        total, means = Fraction(0), []
        for count, reward in enumerate(rewards[shift["shift_step"] :], start=1):
            total += Fraction(reward)
            means.append((count, float(total) / count))
        assert shift["adaptation_speed"] == next((t for t, m in means if m >= bound / 2), None)
        near = (t for t, m in means if abs(m - bound) <= epsilon)
        assert shift["recovery_time"] == next(near, None)
