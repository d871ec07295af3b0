"""`export`, `eval` and `examples` replace no file that Sealegs did not write."""

import json
from pathlib import Path

import pytest
from bundles import PPO, exported
from commands import invoke
from experiments import experiment

from sealegs import export_bundle
from sealegs.errors import SealegsError


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds `run`, and its `bundle` with an ONNX model."""
    folder = tmp_path_factory.mktemp("exported")
    exported(experiment(algorithm=PPO, steps=8), folder, onnx=True)
    return folder


def assert_refused_and_kept(file, *command):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text('{"mine": 1}\n')
    with pytest.raises(SealegsError):
        invoke(*command)
    assert file.read_text() == '{"mine": 1}\n'


@pytest.mark.parametrize("name", ["", "manifest.json", "policy.safetensors", "policy.onnx"])
def test_export_keeps_a_file_in_a_directory_that_is_no_bundle(folder, name):
    command = "export", folder / "run", "--output", "out", "--overwrite"
    assert_refused_and_kept(Path("out", name), *command)


@pytest.mark.parametrize("flags", [[], ["--onnx"]])
def test_export_keeps_the_users_onnx_model_inside_a_bundle(folder, flags):
    bundle = export_bundle(folder / "run", "out")
    command = "export", folder / "run", "--output", "out", "--overwrite", *flags
    assert_refused_and_kept(bundle / "policy.onnx", *command)


@pytest.mark.parametrize("has_digest", [True, False])
def test_export_removes_its_own_outdated_onnx_model(folder, has_digest):
    bundle = export_bundle(folder / "run", "out", onnx=True)
    if not has_digest:
        manifest = json.loads((bundle / "manifest.json").read_text())
        del manifest["onnx_sha256"]
        (bundle / "manifest.json").write_text(json.dumps(manifest))
    export_bundle(folder / "run", "out", overwrite=True)
    assert not (bundle / "policy.onnx").exists()


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
@pytest.mark.parametrize("name", ["traces.jsonl", "summary.json", "config.json"])
def test_eval_keeps_a_file_where_its_run_would_go(folder, name, flags):
    document = experiment(steps=8)
    document["run"]["output_dir"] = "runs"
    Path("year.json").write_text(json.dumps(document))
    command = "eval", folder / "bundle", "--config", "year.json", *flags
    assert_refused_and_kept(Path("runs/year-bundle", name), *command)


@pytest.mark.parametrize("name", ["", "cartpole.yaml", "reward_templates/mine.yaml"])
def test_examples_keeps_what_is_there(name):
    assert_refused_and_kept(Path("examples", name), "examples")
