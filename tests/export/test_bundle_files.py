"""Writing, opening and calling a bundle, with good input and bad."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from bundles import PPO, exported
from commands import invoke
from experiments import StopAt, experiment, train

from sealegs.errors import InputError
from sealegs.export.loading import load_bundle
from sealegs.export.writing import export_bundle

FIXTURE = Path(__file__).parents[1] / "fixtures/v1"
FOLLOW = {"name": "scripted", "params": {"rule": "rules:follow_the_sign"}}


@pytest.fixture
def bundle(tmp_path):
    return Path(shutil.copytree(FIXTURE / "bundle", tmp_path / "copy"))


def edit(bundle, change):
    manifest = json.loads((bundle / "manifest.json").read_text())
    change(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def test_a_bundle_of_format_version_1_still_acts_as_it_did():
    policy = load_bundle(FIXTURE / "bundle")
    recorded = json.loads((FIXTURE / "bundle_actions.json").read_text())
    assert policy.manifest["format_version"] == 1
    assert list(map(policy.act, recorded["observations"])) == recorded["actions"]
    assert set(recorded["actions"]) == {0, 1}


def test_the_weights_are_what_the_safetensors_library_reads():
    arrays = safetensors.numpy.load_file(FIXTURE / "bundle/policy.safetensors")
    layer = load_bundle(FIXTURE / "bundle").params["weights"]["actor"]["layers"][1]
    np.testing.assert_array_equal(layer["weight"], arrays["weights/actor/layers/1/weight"])


def test_the_manifest_is_strict_json_that_holds_the_reward_and_origin_and_no_path(tmp_path):
    reward = {"spec": {"name": "Infinity", "components": [{"type": "env_reward"}]}}
    document = experiment("simulators:Everything", {"actions": "box"}, steps=8, reward=reward)
    _, bundle = exported(document, tmp_path)
    text = (bundle / "manifest.json").read_text()
    manifest = json.loads(text, parse_constant=pytest.fail)
    assert manifest["actions"]["low"] == [[-2, 0, -np.inf]]
    assert manifest["reward"]["name"] == "Infinity"
    assert (manifest["origin"]["env"], manifest["origin"]["step"]) == ("simulators:Everything", 8)
    assert str(tmp_path) not in text


def test_extra_fields_are_tolerated_everywhere_and_kept(bundle):
    def annotate(value):
        for inner in value.values() if isinstance(value, dict) else value:
            if isinstance(inner, dict | list):
                annotate(inner)
        if isinstance(value, dict) and value:
            value["approved_by"] = "operations"

    edit(bundle, annotate)
    file = bundle / "manifest.json"
    file.write_text(file.read_text(), encoding="utf-8-sig")
    policy = load_bundle(bundle)
    assert policy.act([1, 0.5]) == load_bundle(FIXTURE / "bundle").act([1, 0.5])
    assert policy.manifest["approved_by"] == "operations"


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (shutil.rmtree, "no such bundle"),
        (lambda x: (x / "manifest.json").unlink(), "sealegs export RUN_DIR"),
        (lambda x: (x / "manifest.json").write_text("{"), "not valid JSON"),
        (lambda x: (x / "manifest.json").write_text("[]"), "describes something else"),
        (lambda x: (x / "policy.safetensors").unlink(), "cannot be read"),
        (lambda x: (x / "policy.safetensors").write_bytes(b"0" * 99), "is damaged"),
        (lambda x: edit(x, lambda m: m.update(format_version=2)), "version 2.*Upgrade"),
        (lambda x: edit(x, lambda m: m["policy"].update(kind="new")), "later version"),
        (lambda x: edit(x, lambda m: m.pop("actions")), "KeyError: 'actions'"),
        (lambda x: edit(x, lambda m: m["actions"].update(size=3)), "does not describe its weights"),
    ],
)
def test_a_damaged_bundle_is_refused_by_name(bundle, damage, problem):
    damage(bundle)
    with pytest.raises(InputError, match=f"copy.*{problem}"):
        load_bundle(bundle)


@pytest.mark.parametrize(
    ("observation", "mask", "problem"),
    [
        ([1, 2, 3], None, r"reads numbers of shape \[2\]"),
        ({"a": 1}, None, "does not fit"),
        ([1, np.nan], None, "NaN"),
        ([1, 2], [0, 0], "allows no action"),
        ([1, 2], [1, 1, 1], "3 elements, for 2 actions"),
    ],
)
def test_bad_input_to_act_is_refused(observation, mask, problem):
    with pytest.raises(InputError, match=problem):
        load_bundle(FIXTURE / "bundle").act(observation, mask=mask)


def test_a_policy_that_was_trained_with_masks_never_acts_without_one(bundle):
    edit(bundle, lambda manifest: manifest.update(masked=True))
    policy = load_bundle(bundle)
    policy.act([1, 2], mask=[1, 1])
    for _ in range(2):
        with pytest.raises(InputError, match="trained with an action mask"):
            policy.act([1, 2])


def test_a_category_outside_its_space_is_refused(tmp_path):
    _, bundle = exported(experiment("FrozenLake-v1", steps=8), tmp_path)
    with pytest.raises(InputError, match=r"out of range.*0\.\.15"):
        load_bundle(bundle).act(16)


def test_a_users_module_is_not_even_imported_until_it_is_allowed(tmp_path, monkeypatch):
    (tmp_path / "house_rules.py").write_text("from json import dumps\ndef rule(x):\n    return 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    algorithm = {"name": "scripted", "params": {"rule": "house_rules:rule"}}
    train(experiment(algorithm=algorithm, steps=8), tmp_path)
    del sys.modules["house_rules"]
    bundle = export_bundle("run", "bundle")
    for allow in ([], ["house"], ["rules"]):
        with pytest.raises(InputError, match=r"allow=\['house_rules'\]"):
            load_bundle(bundle, allow=allow)
    assert "house_rules" not in sys.modules
    assert load_bundle(bundle, allow="house_rules").act([0, 0]) == 1
    edit(bundle, lambda manifest: manifest["policy"].update(rule="house_rules:dumps"))
    with pytest.raises(InputError, match="from the module 'json'"):
        load_bundle(bundle, allow=["house_rules"])


def test_a_users_network_needs_leave_and_the_code_that_it_was_trained_with(tmp_path, monkeypatch):
    import torch_networks

    algorithm = {**PPO, "policy": {"id": "torch_networks:ActorCritic"}}
    _, bundle = exported(experiment(algorithm=algorithm, steps=8), tmp_path)
    with pytest.raises(InputError, match="--allow 'torch_networks'"):
        load_bundle(bundle)
    with pytest.raises(InputError, match=r"ONNX needs the policy.*--allow"):
        export_bundle("run", "other", onnx=True)
    monkeypatch.setattr(torch_networks.torch, "tanh", torch_networks.torch.relu)
    with pytest.raises(InputError, match="now builds another network"):
        load_bundle(bundle, allow=["torch_networks"])


def test_a_live_object_cannot_be_exported(tmp_path):
    params = {"rule": "rules:always", "kwargs": {"action": np.array(1)}}
    with pytest.raises(InputError, match=r"kwargs\.action was a live Python object"):
        exported(experiment(algorithm={"name": "scripted", "params": params}, steps=8), tmp_path)


def test_export_replaces_only_a_bundle_and_only_when_told_to(tmp_path, bundle):
    train(experiment(steps=8), tmp_path)
    (bundle / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="use --overwrite"):
        invoke("export", "run", "--output", bundle)
    with pytest.raises(InputError, match="exists and is not a bundle"):
        invoke("export", "run", "--output", "run", "--overwrite")
    assert "Bundle:" in invoke("export", "run/traces.jsonl", "--output", bundle, "--overwrite")
    assert {x.name for x in bundle.iterdir()} == {
        "manifest.json",
        "policy.safetensors",
        "notes.txt",
    }
    assert load_bundle(bundle).manifest["policy"] == {"kind": "uniform"}


def test_an_export_that_fails_leaves_nothing(tmp_path):
    train(experiment("worlds:Switchboard", algorithm=FOLLOW, steps=8), tmp_path)
    with pytest.raises(InputError, match="plain Python, so it has no ONNX form"):
        export_bundle("run", "bundle", onnx=True, allow=["rules"])
    assert [x.name for x in tmp_path.iterdir()] == ["run"]


def test_what_is_no_run_is_named(tmp_path):
    train(experiment(steps=8), tmp_path / "runs")
    (tmp_path / "empty").mkdir()
    for path, problem in [("absent", "no such run"), ("runs", "runs/run"), ("empty", "no checkp")]:
        with pytest.raises(InputError, match=problem):
            export_bundle(path, "bundle")


def test_an_unfinished_run_exports_its_newest_checkpoint(tmp_path):
    train(experiment(), tmp_path, hooks=[StopAt(50)])
    checkpoint = max((tmp_path / "run/checkpoints").glob("[!.]*"))
    for name, source in [("one", "run"), ("other", checkpoint)]:
        assert load_bundle(export_bundle(source, name)).manifest["origin"]["step"] == 50
