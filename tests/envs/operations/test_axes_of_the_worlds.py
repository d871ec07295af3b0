import gymnasium
import numpy as np
import pytest
from experiments import experiment, regime, train
from operations_audit import WORLDS, Drive

from sealegs.config import ScheduleConfig
from sealegs.envs.operations.conditions import AXES, SERVICES
from sealegs.errors import InputError


def mean_of(signal):
    return lambda world, x: x[signal].mean()


def load_on_finance(world, x):
    return world.fields.read(x["observation"], "service_load")[:, SERVICES.index("finance")].mean()


def steps_in_the_system(world, x):
    return x["backlog"].mean() / x["work_completed"].mean()


# For each axis: two values, and a statistic that the second makes larger.
RISES = {
    "ticket_arrival_rate": (0.1, 0.3, mean_of("incidents_arrived")),
    "chaos_type_distribution": (
        {"timing_issue": 1},
        {"permission_denied": 1},
        mean_of("incident_severity"),
    ),
    "priority_distribution": ({"low": 1}, {"critical": 1}, mean_of("priority_resolved")),
    "affected_service_distribution": ({"erp": 1}, {"finance": 1}, load_on_finance),
    "capacity_multiplier": (1.5, 0.5, steps_in_the_system),
    "demand_surge_multiplier": (0.5, 1.5, mean_of("work_arrived")),
    "deadline_tightness_multiplier": (0.5, 2, mean_of("newly_late")),
    "workforce_capacity": (1, 0.5, steps_in_the_system),
    "job_duration_distribution": ({"short": 1}, {"long": 1}, steps_in_the_system),
    "service_level_distribution": ({"standard": 1}, {"critical": 1}, mean_of("newly_late")),
}


@pytest.mark.parametrize("name", WORLDS)
@pytest.mark.parametrize("axis", AXES)
def test_each_axis_moves_its_statistic_the_documented_way(name, axis):
    *values, statistic = RISES[axis]
    measured = []
    for value in values:
        drive = Drive(name)
        columns = drive.run(drive.policy(rule_following=1.0), **{axis: value})
        measured.append(statistic(drive.world, columns))
    assert measured[1] > 1.2 * measured[0]


@pytest.mark.parametrize("name", WORLDS)
def test_rates_and_weights_are_the_frequencies_that_they_name(name):
    drive = Drive(name)
    mix = {"missing_data": 3, "timing_issue": 1, "rate_limit": 0}
    x = drive.run(drive.policy(), ticket_arrival_rate=0.6, chaos_type_distribution=mix)
    assert x["incidents_arrived"].mean() == pytest.approx(0.6, abs=0.02)
    severities = (x["incident_severity"] - x["incidents_cascaded"])[x["incidents_arrived"] == 1]
    values, counts = np.unique(severities.round(3), return_counts=True)
    assert values.tolist() == [0.1, 0.7]
    assert counts / counts.sum() == pytest.approx([0.25, 0.75], abs=0.02)


BAD_VALUES = [
    ("ticket_arrival_rate", -0.1, "must be at least 0"),
    ("ticket_arrival_rate", 20, "must be at most 1"),
    ("chaos_type_distribution", {"mising_data": 1}, "Did you mean 'missing_data'"),
    ("priority_distribution", {"low": 0, "high": 0}, "at least one weight must be above 0"),
    ("service_level_distribution", {"express": -1}, "the weight of express"),
    ("deadline_tightness_multiplier", 0, "must be at least 0.5"),
    ("workforce_capacity", "half", "expected a number"),
]


@pytest.mark.parametrize(("axis", "value", "problem"), BAD_VALUES)
def test_a_bad_value_is_refused_by_name_when_the_world_is_built(axis, value, problem):
    with pytest.raises(InputError, match=f"^{axis}: .*{problem}"):
        gymnasium.make("sealegs/Outbound-v0", **{axis: value})
    regimes = [{"regime_id": "calm", "duration_steps": 5}, {"regime_id": "storm", axis: value}]
    with pytest.raises(InputError, match=rf"^schedule\.regimes\.1\.{axis}: .*{problem}"):
        gymnasium.make("sealegs/Inbound-v0", schedule={"regimes": regimes})


def test_an_unknown_argument_is_refused_by_name():
    with pytest.raises(InputError, match=r"shedule: unknown argument\. Did you mean 'schedule'"):
        gymnasium.make("sealegs/Outbound-v0", shedule={})


def test_the_example_schedules_show_every_shift_mode_and_suit_both_worlds(repository):
    files = sorted((repository / "examples" / "schedules").glob("*.yaml"))
    modes = {ScheduleConfig.from_yaml_file(file).shift_mode for file in files}
    assert modes == {"abrupt", "cyclic", "linear_drift"}
    for file in files:
        for world in ("sealegs/Outbound-v0", "sealegs/Inbound-v0"):
            schedule = gymnasium.make(world, schedule=file).unwrapped.compiled.schedule
            assert all(regime.axes.keys() <= AXES.keys() for regime in schedule.regimes)


def test_a_run_refuses_a_bad_value_before_it_writes_anything(tmp_path):
    regimes = [regime("calm", 64), regime("storm", chaos_type_distribution={"flood": 1})]
    with pytest.raises(InputError, match=r"regimes\.1\.chaos_type_distribution: .*'flood'"):
        train(experiment("sealegs/Outbound-v0", regimes=regimes), tmp_path / "out")
    assert not (tmp_path / "out").exists()
