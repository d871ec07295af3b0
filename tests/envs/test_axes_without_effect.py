"""An axis of a user's environment is a shift only if it can change the steps."""

import json

import axis_worlds
import pytest
from experiments import StopAt, assert_same_run, experiment, regime, train

from sealegs.errors import InputError, SealegsWarning

pytestmark = pytest.mark.filterwarnings("ignore::sealegs.errors.SealegsWarning")

TWO = [regime("a", 200), regime("b", level=5.0)]
FIELDS = ("labels_only", "inert_axes", "equivalent_regimes")


def run(name, regimes=TWO, steps=400, **sections):
    return train(experiment(f"axis_worlds:{name}", steps=steps, regimes=regimes, **sections))


def verdict(fields):
    return tuple(fields[key] for key in FIELDS)


@pytest.mark.parametrize(
    "name", ["ReadOnce", "Noisy", "Unrepeatable", "Reported", "Ignores", "Stores"]
)
def test_an_axis_that_only_the_constructor_reads_is_no_shift(name):
    with pytest.warns(SealegsWarning, match="level have no effect"):
        assert verdict(run(name).summary) == (True, ["level"], [["a", "b"]])


def test_a_dead_axis_is_found_without_a_reset_where_none_is_allowed():
    axis_worlds.CALLS.clear()
    regimes = [regime("a", 4), regime("b", level=5.0)]
    result = run("Counted", regimes, steps=8, rollout={"auto_reset": False})
    assert verdict(result.summary) == (True, ["level"], [["a", "b"]])
    assert len(axis_worlds.CALLS) == 8


def test_a_copy_in_info_is_a_shift_if_the_reward_reads_it_and_none_if_it_is_traced():
    traced = run("Reported", trace={"info_keys": ["level"]})
    assert verdict(traced.summary) == (True, ["level"], [["a", "b"]])
    spec = {"name": "paid", "components": [{"type": "info", "params": {"key": "level"}}]}
    assert verdict(run("Reported", reward={"spec": spec}).summary) == (False, [], [])


@pytest.mark.parametrize("name", ["ReadOnce", "Ignores", "Stores"])
def test_only_the_regimes_that_differ_in_a_dead_axis_alone_are_equivalent(name):
    regimes = [regime("a", 100), regime("b", 100, level=5.0), regime("c", bonus=1.0)]
    assert verdict(run(name, regimes).summary) == (False, ["level"], [["a", "b"]])


@pytest.mark.parametrize(
    "name", ["Rederives", *(name for name in vars(axis_worlds) if name.startswith("Late"))]
)
def test_an_axis_that_matters_late_or_indirectly_stays_a_shift(name):
    axes = {"config.unused" if name == "LateRoad" else "level": 5}
    result = run(name, [regime("a", 350), regime("b", **axes)])
    assert result.trace["reward"][349] != result.trace["reward"][350]
    assert verdict(result.summary) == (False, [], [])


@pytest.mark.parametrize(
    ("name", "axis"), [("House", "cfg.unused"), ("Road", "config.unused"), ("Compiled", "unused")]
)
def test_a_field_key_or_compiled_axis_that_nothing_reads_is_no_shift(name, axis):
    result = run(name, [regime("a", 200), regime("b", **{axis: 5})])
    assert verdict(result.summary) == (True, [axis], [["a", "b"]])


def test_the_trial_costs_under_two_percent_and_changes_no_step():
    axis_worlds.CALLS.clear()
    run("Counted", steps=2000)
    assert 2000 < len(axis_worlds.CALLS) < 2040
    without_trial = run("Noisy", [regime("a", 200), regime("b")]).trace
    assert run("Noisy").trace["reward"].equals(without_trial["reward"])


def test_the_header_and_a_resumed_run_say_the_same(tmp_path):
    document = experiment("axis_worlds:ReadOnce", steps=400, regimes=TWO)
    whole = train(document, tmp_path / "whole")
    train(document, tmp_path / "parts", hooks=[StopAt(250)])
    resumed = train(document, tmp_path / "parts", hooks=[StopAt(250)])
    header = json.loads(whole.paths.trace.read_text().partition("\n")[0])["run"]
    assert verdict(header) == verdict(resumed.summary) == (True, ["level"], [["a", "b"]])
    assert_same_run(whole.paths.directory, resumed.paths.directory)


@pytest.mark.parametrize(
    ("name", "axis"),
    [("ReadAtReset", "level"), ("PassedAndReadAtReset", "level"), ("Compiled", "start")],
)
def test_an_axis_that_only_a_reset_reads_changes_with_its_label(name, axis):
    regimes = [regime("a", 4), regime("b", **{axis: 5.0})]
    result = run(name, regimes, steps=8)
    assert result.trace["reward"].to_list() == [1] * 4 + [5] * 4
    assert verdict(result.summary) == (False, [], [])


def test_an_axis_that_only_a_reset_reads_is_refused_where_none_will_come():
    with pytest.raises(InputError, match="the axis level needs episodes"):
        run("ReadAtReset", rollout={"auto_reset": False})


def test_an_axis_of_another_variant_is_no_shift():
    env = {"variants": {"pole": "CartPole-v1", "car": "MountainCar-v0"}}
    regimes = [regime("a", 4), regime("b", 4, force=0.01), regime("c", variant="car")]
    summary = train(experiment(env, steps=12, regimes=regimes)).summary
    assert summary["equivalent_regimes"] == [["a", "b"]]


@pytest.mark.parametrize(
    ("mode", "duration"), [("abrupt", 8), ("cyclic", 100), ("linear_drift", 80)]
)
def test_a_first_regime_that_outlasts_the_run_is_reported(mode, duration):
    schedule = {"shift_mode": mode, "regimes": [regime("a", duration), regime("b", 8, level=2)]}
    with pytest.warns(SealegsWarning, match="no shift will happen"):
        train(experiment(steps=8, regimes=schedule))
