"""The schedule document."""

import warnings

import pytest
from experiments import experiment, regime

from sealegs.config import ScheduleConfig
from sealegs.config.schemas.schedule import KNOWN_AXES
from sealegs.errors import InputError, SealegsWarning
from sealegs.training.setup.resolve import compile_experiment


def load(tmp_path, text):
    (tmp_path / "schedule.yaml").write_text(text)
    return ScheduleConfig.from_yaml_file(tmp_path / "schedule.yaml")


def test_defaults():
    schedule = ScheduleConfig.from_dict({"regimes": [{"regime_id": "a"}]})
    assert (schedule.shift_mode, schedule.drift_window) == ("abrupt", 50)
    assert (schedule.regimes[0].duration_steps, schedule.regimes[0].alias_of) == (None, None)
    assert schedule.expand() is schedule


def test_labels_stay_as_typed_and_counts_may_be_written_as_people_do(tmp_path):
    text = "regimes:\n- {regime_id: no, duration_steps: 1e6}\n- {regime_id: 2024, alias_of: no}"
    first, second = load(tmp_path, text).regimes
    assert (first.regime_id, first.duration_steps) == ("no", 1_000_000)
    assert (second.regime_id, second.alias_of) == ("2024", "no")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shift_mode: cyclic", "regimes: is required"),
        ("regimes: []", "regimes: is required"),
        ("regimes: [{regime_id: a}]\nshift: cyclic", ":2: shift: unknown key.*'shift_mode'"),
        ("regimes: [{regime_id: a}]\nshift_mode: drift", ":2: shift_mode: should be 'abrupt'"),
        ("regimes: [{regime_id: a}]\ndrift_window: 0", ":2: drift_window: should be greater"),
        ("regimes:\n- {duration_steps: 3}", ":2: regimes.0.regime_id: is required"),
        ("regimes:\n- {regime_id: a, duration_steps: 0}", "duration_steps: should be greater"),
        ("regimes:\n- {regime_id: a, duration_steps: true}", "expected a number, got true"),
        (
            "regimes:\n- {regime_id: a, duration: 3}\n- regime_id: b",
            ":2: .*but the last.*'duration'",
        ),
        ("regimes:\n- regime_id: a\n  axes: {x: 1}", ":3: regimes.0.axes: write the axes beside"),
        ("regimes:\n- {regime_id: calm, alias_of: clam}", "no regime is called 'clam'"),
        ("regimes:\n- {regime_id: a, alias_of: a}", "go round in a circle"),
        (
            "regimes:\n- {regime_id: a, duration_steps: 1}\n- {regime_id: b, alias_of: a, x: 1}",
            ":3: .*cannot also set x",
        ),
        (
            "regimes:\n- {regime_id: a, duration_steps: 1}\n- {regime_id: a, x: 1}",
            ":3: .*set mixed_labels",
        ),
        ("regimes: [{regime_id: a}]\ncsv: past.csv", ":2: csv: cannot be combined with regimes"),
        ("regimes: [{regime_id: a}]\nshuffle: {}", "required on every regime that is shuffled"),
    ],
)
def test_a_mistake_names_its_line_and_its_fix(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_a_near_miss_of_a_known_axis_warns_and_is_kept():
    with pytest.warns(SealegsWarning, match="Did you mean 'ticket_arrival_rate'"):
        schedule = ScheduleConfig.from_dict({"regimes": [regime("a", tickt_arival_rate=2)]})
    assert schedule.regimes[0].axes == {"tickt_arival_rate": 2}


def test_known_and_new_axes_pass_untouched():
    axes = {**dict.fromkeys(KNOWN_AXES, 1), "tide": {"high": [1, 2]}, "copy": "x", "schema": None}
    with warnings.catch_warnings(action="error"):
        schedule = ScheduleConfig.from_dict({"regimes": [regime("a", **axes)]})
    assert schedule.regimes[0].axes == axes
    assert ScheduleConfig.from_dict(schedule.to_dict()) == schedule


def test_a_file_compiles_to_what_the_inline_form_does(tmp_path):
    load(tmp_path, "regimes: [{regime_id: a, duration_steps: 4, level: 2}]")
    by_path = experiment(regime={"provider": "scheduled", "params": {"schedule": "schedule.yaml"}})
    inline = experiment(regimes=[regime("a", 4, level=2)])
    assert compile_experiment(by_path).to_dict() == compile_experiment(inline).to_dict()


def test_copies_share_a_duration_equally():
    with pytest.raises(InputError, match=r"regimes\.0\.duration_steps: 6 is not a multiple.*Try 8"):
        compile_experiment(experiment(regimes=[regime("a", 6)], rollout={"num_envs": 4}))


def test_too_many_regimes_are_refused_before_any_is_looked_at():
    with pytest.raises(InputError, match="100,001 regimes are more than the limit of 100,000"):
        ScheduleConfig.from_dict({"regimes": [None] * 100_001})


def test_evaluation_that_would_grow_with_the_square_of_the_schedule_is_refused():
    entries = [regime(f"r{index}", 1) for index in range(400)]
    with pytest.raises(InputError, match="evaluation: scoring 400 regimes after every segment"):
        compile_experiment(experiment(regimes=entries, steps=400, evaluation={}))
    for few in ({"regimes": ["r0"]}, {"after_segments": False}):
        compile_experiment(experiment(regimes=entries, steps=400, evaluation=few))
