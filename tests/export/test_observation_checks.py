"""A bundle refuses an observation that its space does not hold, and names the field."""

import json

import numpy as np
import pytest
from bundles import PPO, exported
from commands import invoke
from experiments import experiment
from thermostats import reading

from sealegs import load_bundle
from sealegs.errors import InputError

ROOM = "thermostats:Room"
RULE = {"name": "scripted", "params": {"rule": "thermostats:heat_by_temperature"}}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return exported(experiment(ROOM, algorithm=PPO, steps=8), tmp_path_factory.mktemp("room"))[1]


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        (reading(t_in=-999), r"\['t_in'\] is -999, outside its Box \[-20, 50\].*='clip'"),
        (reading(t_in=[50.01]), r"\['t_in'\] is 50.01, outside"),
        (reading(valves=[[0, 0, 0], [0, 0, 0.31]]), r"\['valves'\]\[1, 2\] is 0.31, outside"),
    ],
)
def test_a_value_outside_its_box_is_refused(bundle, observation, message):
    with pytest.raises(InputError, match=message):
        load_bundle(bundle).act(observation)


@pytest.mark.parametrize("out_of_bounds", ["raise", "clip", "allow"])
@pytest.mark.parametrize(
    ("observation", "message"),
    [
        ({k: x for k, x in reading().items() if k != "t_in"}, "lacks the key 't_in'"),
        (np.zeros(12), "has no item 'doors'"),
        (reading(t_in=np.nan), r"\['t_in'\] is NaN"),
        (reading(t_in=None), r"\['t_in'\] is NaN"),
        (reading(t_in=-np.inf), r"\['t_in'\] is -inf"),
        (reading(t_in="warm"), r"\['t_in'\] is 'warm'"),
        (reading(valves=np.zeros((3, 2))), r"\['valves'\] has shape \[3, 2\].*\[2, 3\]"),
        (reading(mode=0), r"\['mode'\] is 0.*1\.\.3"),
        (reading(mode=1.5), r"\['mode'\] is 1.5"),
        (reading(doors=[0, 2]), r"\['doors'\]\[1\] is 2"),
    ],
)
def test_a_malformed_observation_is_always_refused(bundle, observation, message, out_of_bounds):
    with pytest.raises(InputError, match=message) as caught:
        load_bundle(bundle, out_of_bounds=out_of_bounds).act(observation)
    assert len(str(caught.value)) < 120


def test_rounding_at_a_bound_and_axes_of_length_one_are_accepted(bundle):
    policy = load_bundle(bundle)
    exact = policy.act(reading(t_in=50, valves=[[0.3] * 3, [0] * 3]))
    valves = [[np.float32(0.3), 0.1 + 0.2, 0.3], [-1e-9, 0, 0]]
    rounded = reading(t_in=[np.nextafter(np.float32(50), 99)], valves=valves)
    np.testing.assert_allclose(policy.act(rounded), exact, atol=1e-6)


def test_such_a_value_can_be_clipped(bundle):
    broken, at_bound = reading(t_in=-999), load_bundle(bundle).act(reading(t_in=-20))
    assert load_bundle(bundle, out_of_bounds="clip").act(broken) == at_bound
    assert broken["t_in"] == -999
    with pytest.raises(InputError, match="out_of_bounds is 'clamp'"):
        load_bundle(bundle, out_of_bounds="clamp")


@pytest.mark.parametrize(("out_of_bounds", "heat"), [("clip", 0.5), ("allow", 0.75)])
def test_a_rule_sees_the_value_clipped_or_as_it_is(tmp_path, out_of_bounds, heat):
    _, bundle = exported(experiment(ROOM, algorithm=RULE, steps=8), tmp_path)
    policy = load_bundle(bundle, allow=["thermostats"], out_of_bounds=out_of_bounds)
    assert policy.act(reading(t_in=-55)) == pytest.approx([heat])


def test_each_variant_has_its_own_bounds(tmp_path):
    document = experiment(ROOM, steps=8)
    document["env"]["variants"] = {"flat": {}, "sauna": {"kwargs": {"zones": 1, "hottest": 110}}}
    _, bundle = exported(document, tmp_path)
    load_bundle(bundle, variant="sauna").act(reading(1, t_in=90))
    with pytest.raises(InputError, match=r"\['t_in'\] is 90, outside its Box \[-20, 50\]"):
        load_bundle(bundle, variant="flat").act(reading(t_in=90))


def test_eval_scores_an_environment_that_leaves_its_own_space_under_noise(bundle, tmp_path):
    noisy = [{"regime_id": "noisy", "observation_noise": 5.0}]
    document = experiment(ROOM, {"t_in": 80.0}, regimes=noisy, steps=8)
    document["run"]["output_dir"] = str(tmp_path)
    (tmp_path / "hot.json").write_text(json.dumps(document))
    invoke("eval", bundle, "--config", tmp_path / "hot.json")
    assert len((tmp_path / "hot-bundle/traces.jsonl").read_text().splitlines()) == 8
