"""Each regime gives its own world, whatever came before it and whatever else is running."""

import pytest
from axis_worlds import SHARED, Climate, FrozenClimate
from experiments import StopAt, experiment, regime, train

from sealegs.envs.arguments import private_copy
from sealegs.errors import InputError, SealegsError


def rewards(name, regimes, kwargs=None, steps=12, **sections):
    document = experiment(f"axis_worlds:{name}", kwargs, steps=steps, regimes=regimes, **sections)
    return train(document).trace["reward"].to_list()


def there_and_back(**axes):
    return [regime("a", 4), regime("b", 4, **axes), regime("c")]


def each(*values):
    return [value for value in values for _ in range(4)]


def test_a_first_reset_does_not_undo_a_stock_axis_and_gives_its_starting_value():
    regimes = [regime("a", 4, gravity=200), regime("b", 4), regime("c", gravity=200)]
    assert rewards("Contextual", regimes, {"gravity": 15}) == each(200, 15, 200)


def test_a_reset_does_not_undo_apply_regime():
    assert rewards("HiddenAndUndone", there_and_back(setting=5)) == each(1, 5, 1)


def test_the_starting_value_is_the_one_that_the_first_reset_sets(tmp_path):
    document = experiment("axis_worlds:SetByReset", steps=12, regimes=there_and_back(level=0))
    train(document, tmp_path, hooks=[StopAt(7)])
    result = train(document, tmp_path, hooks=[StopAt(7)])
    assert result.trace["reward"].to_list() == each(2, 0, 2)
    assert (result.summary["labels_only"], result.summary["equivalent_regimes"]) == (
        False,
        [["a", "c"]],
    )


def test_an_omitted_axis_with_no_known_starting_value_is_refused():
    with pytest.raises(InputError, match=r"regimes\.2\.setting: .* regime_axes = \{'setting'"):
        rewards("Hidden", there_and_back(setting=5))
    two = [regime("a", 4), regime("b", 8, setting=5)]
    with pytest.raises(InputError, match="starting value is not known"):
        rewards("Hidden", {"shift_mode": "cyclic", "regimes": two})
    assert rewards("Hidden", two) == each(1, 5, 5)


def test_each_environment_has_its_own_copy_of_an_object_in_kwargs():
    given, evaluation = Climate(), {"every_steps": 2, "episodes": 1}
    found = rewards("PassedHouse", there_and_back(t_mean=5), {"cfg": given}, evaluation=evaluation)
    assert found == each(11, 15, 11)
    rewards("PassedHouse", [regime("a", t_mean=7)], {"cfg": given})
    assert given.t_mean == 1


def test_callbacks_and_what_cannot_be_copied_are_shared():
    class Log:
        def note(self):
            pass

    log, climate = Log(), Climate()
    copied = private_copy({"callback": log.note, "one": climate, "same": [climate]})
    assert copied["callback"].__self__ is log
    assert copied["one"] is copied["same"][0] is not climate
    assert copied["one"].lock is climate.lock


@pytest.mark.parametrize(
    ("name", "axis"),
    [("House", "cfg.t_mean"), ("PassedHouse", "t_mean"), ("HouseWithBoiler", "t_mean")],
)
def test_an_axis_does_not_write_into_a_default_argument(name, axis):
    evaluation = {"every_steps": 2, "episodes": 1}
    regimes = [regime("a", 4), regime("b", **{axis: 5})]
    assert rewards(name, regimes, evaluation=evaluation) == each(11, 15, 15)
    assert SHARED.t_mean == 1


def test_evaluation_is_refused_where_it_would_change_the_world_of_training():
    with pytest.raises(SealegsError, match=r"writes to _PLANT\.setting, which all instances share"):
        rewards("LateByGlobal", there_and_back(level=5), evaluation={"steps": 2})
    with pytest.raises(InputError, match="the same environment twice"):
        rewards("singleton", there_and_back(level=5), evaluation={"steps": 2})


@pytest.mark.parametrize("axes", [{"cfg.t_mean": 5}, {"cfg": {"t_mean": 5}}])
@pytest.mark.parametrize("name", ["House", "WholeHouse"])
@pytest.mark.parametrize("kind", [Climate, FrozenClimate])
def test_a_field_of_a_dataclass_is_an_axis(kind, name, axes):
    assert rewards(name, there_and_back(**axes), {"cfg": kind()}) == each(11, 15, 11)


@pytest.mark.parametrize("name", ["Road", "PassedRoad"])
def test_a_dict_merges_and_each_key_returns_to_its_start(name):
    regimes = [
        regime("a", 4, config={"speed_reward": 2}),
        regime("b", 4, **{"config.lanes.count": 20}),
        regime("c"),
    ]
    assert rewards(name, regimes) == each(12, 21, 11)


@pytest.mark.parametrize(
    ("name", "axes"),
    [
        ("Road", {"config": {"lanes": {"count": 14}}}),
        ("PassedRoad", {"config": {"lanes": {"count": 14}}}),
        ("WholeHouse", {"cfg.t_mean": 5}),
    ],
)
def test_a_nested_axis_drifts_from_its_starting_value(name, axes):
    regimes = [regime("a", 4), regime("b", **axes)]
    schedule = {"shift_mode": "linear_drift", "regimes": regimes}
    assert rewards(name, schedule, steps=6) == [11, 12, 13, 14, 15, 15]


def test_a_dotted_csv_column_sets_one_field(tmp_path):
    (file := tmp_path / "year.csv").write_text("cfg.t_mean\n2\n3\n4\n")
    assert rewards("House", {"csv": {"path": str(file), "steps_per_row": 4}}) == each(12, 13, 14)


def test_a_nested_axis_reaches_a_variant():
    env = {"variants": {"road": "axis_worlds:Road", "house": "axis_worlds:House"}}
    regimes = [
        regime("a", 4, config={"speed_reward": 2}),
        regime("b", 4, variant="house", cfg={"t_mean": 5}),
        regime("c"),
    ]
    trace = train(experiment(env, steps=12, regimes=regimes)).trace
    assert trace["reward"].to_list() == each(12, 15, 11)


@pytest.mark.parametrize(
    ("name", "axes", "meant"),
    [
        ("House", {"cfg.t_maen": 1}, "t_mean"),
        ("WholeHouse", {"cfg": {"t_maen": 1}}, "t_mean"),
        ("Road", {"config": {"sped_reward": 1}}, "speed_reward"),
    ],
)
def test_a_misspelt_field_is_refused(name, axes, meant):
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        rewards(name, there_and_back(**axes))
