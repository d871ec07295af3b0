"""Which regime a schedule puts in force at each step, and with which values."""

import itertools

import numpy as np
import pytest
from experiments import regime
from hypothesis import given
from hypothesis import strategies as st

from sealegs.config import ScheduleConfig
from sealegs.envs.axes import Choice, Number, Weights
from sealegs.envs.axes.table import AxisTable
from sealegs.regimes.labels import Labels
from sealegs.regimes.regime import mix
from sealegs.regimes.scheduled import Timeline


def timeline(*regimes, **options):
    return Timeline(ScheduleConfig.from_dict({"regimes": list(regimes), **options}))


def labels(provider, steps):
    return "".join(provider.regime_at(step).regime_id for step in range(steps))


def axes_at(provider, step):
    here, there, fraction = provider.plan(np.array([step])).at(0)
    return mix(here.axes, there.axes, fraction)


@pytest.mark.parametrize(
    ("shift_mode", "last", "expected"),
    [
        ("abrupt", 1, "aabbbbbb"),
        ("linear_drift", 1, "aabbbbbb"),
        ("cyclic", 1, "aabaabaa"),
        ("cyclic", None, "aabbbbbb"),
    ],
)
def test_what_follows_the_last_regime(shift_mode, last, expected):
    assert labels(timeline(regime("a", 2), regime("b", last), shift_mode=shift_mode), 8) == expected


def test_numbers_and_weights_blend_and_the_rest_switch_midway():
    provider = timeline(
        regime("a", 10, level=0, mix={"x": 1}, mode="calm", wet=False),
        regime("b", level=8, mix={"y": 2}, mode="storm", wet=True),
        shift_mode="linear_drift",
        drift_window=4,
    )
    path = [axes_at(provider, step) for step in range(5, 12)]
    assert [axes["level"] for axes in path] == [0, 0, 2, 4, 6, 8, 8]
    assert path[2]["mix"] == {"x": 0.75, "y": 0.5}
    assert [(axes["mode"], axes["wet"]) for axes in path] == [("calm", False)] * 3 + [
        ("storm", True)
    ] * 4
    assert labels(provider, 12) == "a" * 10 + "bb"


def test_the_drift_window_is_capped_at_the_regimes_duration():
    provider = timeline(regime("a", 4, level=0), regime("b", level=4), shift_mode="linear_drift")
    assert [axes_at(provider, step)["level"] for step in range(6)] == [0, 1, 2, 3, 4, 4]


def test_an_alias_repeats_the_axes_and_names_the_first_origin():
    provider = timeline(
        regime("c", 1, alias_of="b"), regime("a", 1, level=3), regime("b", alias_of="a")
    )
    met = [provider.regime_at(step) for step in range(3)]
    assert [(x.regime_id, x.origin, x.axes) for x in met] == [
        ("c", "a", {"level": 3}),
        ("a", None, {"level": 3}),
        ("b", "a", {"level": 3}),
    ]
    known = Labels(met)
    assert known.roots_by_code().tolist() == [0, 0, 0]
    code = known.code("new")
    assert known.roots_by_code()[code] == 1


def test_a_step_far_into_a_life_is_exact():
    provider = timeline(regime("a", 10**10 + 1), regime("b", 2), shift_mode="cyclic")
    start = 700 * (10**10 + 3)
    assert [provider.regime_at(start + x).regime_id for x in range(-3, 1)] == list("abba")
    assert provider.next_shift(start) == start + 10**10 + 1


schedules = st.fixed_dictionaries(
    {
        "regimes": st.lists(
            st.builds(
                regime,
                st.sampled_from("abc"),
                st.integers(1, 6),
                level=st.integers(-5, 5),
                mix=st.fixed_dictionaries({"x": st.integers(1, 3), "y": st.integers(0, 3)}),
                mode=st.sampled_from(["calm", "storm"]),
            ),
            min_size=1,
            max_size=5,
        ),
        "shift_mode": st.sampled_from(["abrupt", "cyclic", "linear_drift"]),
        "drift_window": st.integers(1, 8),
        "mixed_labels": st.just(True),
    }
)


def written_out(schedule, steps):
    once = [x["regime_id"] for x in schedule["regimes"] for _ in range(x["duration_steps"])]
    rest = itertools.cycle(once if schedule["shift_mode"] == "cyclic" else once[-1:])
    return list(itertools.islice(itertools.chain(once, rest), steps))


@given(schedules)
def test_labels_and_shifts_match_the_schedule_written_out_step_by_step(schedule):
    provider, expected = Timeline(ScheduleConfig.from_dict(schedule)), written_out(schedule, 100)
    assert labels(provider, 100) == "".join(expected)
    for step in range(65):
        later = (at for at in range(step, 100) if expected[at] != expected[step])
        assert provider.next_shift(step) == next(later, None)


@given(schedules)
def test_compiled_and_gymnasium_worlds_get_the_same_values(schedule):
    provider = Timeline(ScheduleConfig.from_dict(schedule))
    modes = ("calm", "storm")
    axes = {"level": Number(0), "mix": Weights({"x": 1, "y": 0}), "mode": Choice("calm", modes)}
    plan = provider.plan(np.arange(40))
    table = AxisTable(axes).values(plan)
    for step in range(40):
        values = axes_at(provider, step)
        assert table["level"][step] == pytest.approx(values["level"], abs=1e-6)
        assert table["mix"][step, 0] == pytest.approx(
            values["mix"]["x"] / sum(values["mix"].values())
        )
        assert modes[table["mode"][step]] == values["mode"]
        if step not in plan.changes():
            assert values == axes_at(provider, step - 1)
