import json
from pathlib import Path

import pytest
from commands import invoke
from experiments import experiment, regime

from sealegs.errors import InputError
from sealegs.training.checking.checks import check

LEVELS = [regime("low", 100, level=1.0), regime("high", level=2.0)]


def outcomes(document):
    return {finding.name: finding for finding in check(document, steps=250)}


@pytest.mark.parametrize(
    ("env", "kwargs", "how"),
    [
        ("worlds:SavingHoarder", {}, "from its state_dict"),
        ("worlds:Hoarder", {}, "replaying every action"),
        ("compiled_worlds:Hoarder", {"length": 37}, "as arrays"),
    ],
)
def test_a_sound_environment_passes(env, kwargs, how):
    found = outcomes(experiment(env, kwargs, regimes=LEVELS, trace={"info_keys": ["hoard"]}))
    assert {name for name, x in found.items() if x.status != "ok"} == {"masks"}
    assert {"values", "signals", "repeats", "axis level", "speed"} <= found.keys()
    assert how in found["restores"].detail


def test_a_simulator_with_a_database_and_a_mask_from_a_method_pass():
    assert outcomes(experiment("simulators:Ledger"))["restores"].status == "ok"
    assert outcomes(experiment("worlds:Gate", {"convention": "method"}))["masks"].status == "ok"


NEEDS_COST = {"spec": {"name": "x", "components": [{"type": "info", "params": {"key": "cost"}}]}}
PERSISTENT = {"rollout": {"auto_reset": False}}


@pytest.mark.parametrize(
    ("env", "kwargs", "sections", "name", "detail", "fix"),
    [
        ("worlds:Unrepeatable", {}, {}, "repeats", "part at step 0", "self.np_random"),
        ("simulators:Forgetful", {}, {}, "restores", "goes another way", "lacks something"),
        ("simulators:Unsaveable", {}, {}, "restores", "Connection", "numbers, text"),
        ("worlds:Gauge", {}, PERSISTENT, "restores", "checkpoint.replay", "state_dict()"),
        ("worlds:Gauge", {"length": 9}, PERSISTENT, "episodes", "at step 8", "auto_reset: true"),
        ("simulators:Stale", {}, {"regimes": LEVELS}, "axis level", "1.0 and 2.0", "apply_regime"),
        ("worlds:Faulty", {"fault": "observation", "at": 5}, {}, "values", "step 5", "division"),
        ("worlds:Faulty", {"fault": "reward", "at": 5}, {}, "values", "reward is NaN", "division"),
        ("simulators:Overflowing", {}, {}, "values", "step 5", "Widen"),
        ("worlds:Faulty", {"fault": "raise", "at": 5}, {}, "steps", "worlds.py:", "Mend"),
        ("worlds:Gate", {"convention": "info", "closes_at": 4}, {}, "masks", "no action", "open"),
        ("compiled_worlds:Gate", {"closes_at": 4}, {}, "masks", "no action", "open"),
        ("simulators:ShortMask", {}, {}, "masks", "1 elements, for 2", "each action"),
        ("worlds:Hoarder", {}, {"reward": NEEDS_COST}, "signals", "cost", "every step"),
        ("worlds:Hoarder", {}, {"trace": {"info_keys": ["x"]}}, "signals", "holds hoard", "every"),
    ],
)
def test_each_fault_is_found_alone_and_given_its_fix(env, kwargs, sections, name, detail, fix):
    found = outcomes(experiment(env, kwargs, **sections))
    assert [x.name for x in found.values() if x.status == "failed"] == [name]
    assert detail in found[name].detail
    assert fix in found[name].fix


def test_an_axis_that_nothing_reads_fails():
    with pytest.warns(match="nothing reads"):
        found = outcomes(experiment(regimes=[regime("a", 9), regime("b", level=2, tide=3)]))
    assert (found["axis tide"].status, found["axis level"].status) == ("failed", "ok")


def test_the_command_exits_with_1_on_a_failure_and_writes_nothing(tmp_path):
    Path("world.yaml").write_text(json.dumps(experiment(run={"output_dir": "runs"})))
    command = ["check", "--config", "world.yaml", "--steps", 1]
    assert "steps a second" in invoke(*command)
    printed = invoke(*command, "--set", "env.id=worlds:Unrepeatable", status=1)
    assert "failed  repeats" in printed
    assert [x.name for x in tmp_path.iterdir()] == ["world.yaml"]
    with pytest.raises(InputError, match=r"algorithm\.params\.rule"):
        invoke(*command, "--set", "algorithm={name: scripted, params: {rule: 'rules:absent'}}")
