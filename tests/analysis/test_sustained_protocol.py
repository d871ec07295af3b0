import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic_runs import climb, trace_of

from sealegs.analysis import MemoryRun, aggregate

STEPS = 2000
GOOD = climb(STEPS, 200)


def study_of(before=1.0, **families):
    """Each family has one run: a steady regime, then its rewards in a second one."""
    options = {name: families.pop(name) for name in ("reference",) if name in families}
    runs = [
        MemoryRun(
            trace_of([("a", np.full(STEPS, before)), ("b", rewards)]),
            metadata={"algorithm_id": name},
        )
        for name, rewards in families.items()
    ]
    return aggregate(runs, **options)


def shift_of(study, family):
    return study.shifts.filter(family=family).row(0, named=True)


def noisy(curve, seed, deviation=0.1):
    return curve + np.random.default_rng(seed).normal(0, deviation, len(curve))


@pytest.mark.parametrize("time_constant", [50, 200, 400])
def test_every_noisy_run_gives_its_time_constant_within_a_fifth(time_constant):
    for seed in range(10):
        shift = shift_of(study_of(ppo=noisy(climb(STEPS, time_constant), seed)), "ppo")
        assert shift["adaptation_speed"] == pytest.approx(time_constant, rel=0.2)
        assert shift["recovery_time"] == pytest.approx(time_constant * math.log(10), rel=0.2)


def test_noise_as_large_as_the_climb_leaves_the_mean_within_a_fifth():
    curves = [noisy(climb(5 * STEPS, 1000), seed, deviation=1) for seed in range(10)]
    times = [shift_of(study_of(ppo=curve), "ppo")["adaptation_speed"] for curve in curves]
    assert np.mean(times) == pytest.approx(1000, rel=0.2)


def test_a_jump_is_found_at_its_step():
    shift = shift_of(study_of(ppo=noisy(np.arange(STEPS) >= 700, 0)), "ppo")
    assert (shift["adaptation_speed"], shift["recovery_time"]) == (700, 700)


@given(st.floats(-1e4, 1e4), st.floats(1e-3, 1e3), st.integers(0, 99))
def test_adding_a_constant_or_scaling_changes_neither_time(offset, scale, seed):
    curves = {"fast": noisy(GOOD, seed), "slow": noisy(climb(STEPS, 600, level=0.9), seed + 1)}
    moved = study_of(offset + scale, **{name: offset + scale * c for name, c in curves.items()})
    columns = ("adaptation_speed", "recovery_time", "adaptation_censored", "recovery_censored")
    assert moved.shifts.select(columns).equals(study_of(**curves).shifts.select(columns))


@pytest.mark.parametrize("when", [0, 5, 1000, STEPS - 1])
def test_one_lucky_reward_is_not_adaptation(when):
    lucky = noisy(np.zeros(STEPS), 0)
    lucky[when] = 1e6
    study = study_of(good=GOOD, lucky=lucky)
    assert shift_of(study, "lucky")["adaptation_censored"]
    assert shift_of(study, "good")["adaptation_speed"] == pytest.approx(200, rel=0.05)


def test_a_level_that_is_reached_and_lost_is_not_recovery():
    study = study_of(good=GOOD, collapses=np.where(np.arange(STEPS) < 1200, GOOD, 0))
    assert shift_of(study, "collapses")["recovery_censored"]


def test_an_agent_that_is_always_bad_never_recovers_and_is_counted():
    study = study_of(0.0, good=noisy(GOOD, 0), bad=noisy(np.full(STEPS, -5), 1))
    bad = shift_of(study, "bad")
    assert (bad["recovery_time"], bad["recovery_censored"]) == (STEPS, True)
    assert (bad["adaptation_speed"], bad["reference_family"]) == (STEPS, "good")
    assert study.scores.filter(family="bad").select("recovery_time", "never_recovered").row(0) == (
        STEPS,
        1,
    )
    assert "1/1 never" in study.render()
    assert shift_of(study, "good")["adaptation_speed"] == pytest.approx(200, rel=0.2)


def test_an_agent_that_the_shift_does_not_hurt_needs_no_time():
    shift = shift_of(study_of(good=GOOD, robust=noisy(np.ones(STEPS), 0)), "robust")
    assert (shift["adaptation_speed"], shift["recovery_time"]) == (0, 0)


def test_a_lone_run_that_falls_and_stays_down_has_not_recovered():
    study = study_of(ppo=noisy(np.zeros(STEPS), 0))
    assert shift_of(study, "ppo")["recovery_censored"]
    assert any("its own reference" in caution for caution in study.cautions)


def test_a_lone_run_that_never_moves_has_no_times():
    runs = [MemoryRun(trace_of([(label, noisy(np.zeros(STEPS), 0)) for label in "ab"]))]
    assert aggregate(runs).scores.select("recovery_time", "never_recovered").row(0) == (None, 0)
    learned = MemoryRun(trace_of([("a", noisy(GOOD, 0)), ("b", noisy(np.ones(STEPS), 1))]))
    assert aggregate(learned).scores["recovery_time"].item() == 0


def test_a_lone_run_is_measured_against_an_upper_bound_that_is_given():
    trace = trace_of([("a", np.zeros(50)), ("b", np.zeros(50))])
    assert aggregate(MemoryRun(trace), upper_bound=1).shifts["recovery_censored"].item()


def test_a_named_reference_sets_the_level_and_the_table_names_it():
    families = {"good": GOOD, "modest": climb(STEPS, 200, level=0.5)}
    assert shift_of(study_of(**families), "modest")["recovery_censored"]
    study = study_of(reference="modest", **families)
    assert not shift_of(study, "modest")["recovery_censored"]
    assert "the settled level of modest" in study.tables[0].caption


def test_regret_is_the_mean_shortfall_from_the_reference():
    study = study_of(best=np.full(STEPS, 3.0), worse=np.full(STEPS, 2.0))
    assert study.scores["regret"].to_list() == [0, 0.5]
