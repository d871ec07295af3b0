"""The contract for unified checkpoints. tests/checkpoint/ tries the same parts much harder."""

import json
import zipfile
from pathlib import Path

import pytest
import torch
from experiments import PROGRAMS

from sealegs.checkpoint import (
    Checkpoint,
    CheckpointAdapter,
    CheckpointError,
    CheckpointOptions,
    GlobalRNGState,
    StateDictCheckpointAdapter,
)
from sealegs.training.trainer import PPOTrainer


@pytest.fixture
def checkpoint():
    policy = torch.nn.Linear(3, 1)
    optimizer = torch.optim.SGD(policy.parameters())
    return Checkpoint(policy=policy, optimizer=optimizer, counts={"steps": 5}, rng=GlobalRNGState())


def files_of(path, name):
    record = Checkpoint.manifest(path)["components"][name]
    return [path / record["path"] / file for file in record["files"]]


def test_a_partial_load_opens_nothing_else(checkpoint):
    path = checkpoint.save("saved")
    for file in files_of(path, "optimizer"):
        file.unlink()
    policy = torch.nn.Linear(3, 1)
    result = Checkpoint(policy=policy).load(path, components={"policy"}, map_location="cpu")
    assert (result.loaded, result.unrequested) == ({"policy"}, {"optimizer", "counts", "rng"})
    assert policy.weight.equal(checkpoint.components["policy"].weight)


def test_an_archive_has_the_same_tree_and_is_stored(checkpoint):
    paths = checkpoint.save("directory"), checkpoint.save("one.torchrl", format="archive")
    folder, archive = map(Checkpoint.manifest, paths)
    assert (folder["container"], archive["container"]) == ("directory", "archive")
    for name, record in folder["components"].items():
        assert record["files"] == archive["components"][name]["files"]
    with zipfile.ZipFile(paths[1]) as opened:
        assert {entry.compress_type for entry in opened.infolist()} == {zipfile.ZIP_STORED}


@pytest.mark.parametrize("format", ["directory", "archive", "torchrl", "torchrl_archive"])
@pytest.mark.parametrize("payload", [None, "directory", "archive", "consolidated", "torch"])
def test_any_payload_goes_in_any_container_and_only_torch_is_a_pickle(format, payload):
    if "torchrl" in format:
        pytest.importorskip("torchrl")
    saved, live = torch.nn.Linear(3, 1), torch.nn.Linear(3, 1)
    adapter = payload and StateDictCheckpointAdapter(payload_format=payload)
    path = Checkpoint(format=format).register("policy", saved, adapter=adapter).save("saved")
    Checkpoint(policy=live).load(path)
    assert live.weight.equal(saved.weight)
    suffixes = {file.suffix for file in files_of(path, "policy")}
    assert bool(suffixes & {".pt", ".pickle"}) == (payload == "torch")


@pytest.mark.parametrize("format", ["directory", "torchrl"])
def test_a_trainer_adds_its_parts_to_the_callers_and_saves_them_on_schedule(format):
    if format == "torchrl":
        pytest.importorskip("torchrl")

    def trainer(steps, notes):
        return PPOTrainer(
            "CartPole-v1",
            {"hidden_sizes": [8], "epochs": 2},
            rollout={"total_steps": steps, "auto_reset": True},
            checkpoint=Checkpoint(format=format, rng=GlobalRNGState(), notes=notes),
            save_trainer_file="run/checkpoint",
            programs=PROGRAMS,
        )

    trainer(64, {"mine": 1}).train()
    parts = {"policy", "loss", "optimizer", "collector", "replay_buffer", "progress", "hooks"}
    assert parts | {"rng", "notes"} <= Checkpoint.manifest("run/checkpoint")["components"].keys()
    assert (later := trainer(128, notes := {})).train().steps == 128
    assert (later.resumed, notes) == (True, {"mine": 1})


class Offset:
    def __init__(self, value=0):
        self.value = value


class DumpedOffset(Offset):
    def dump(self, path):
        (path / "offset").write_text(str(self.value))

    def load(self, path):
        self.value = int((path / "offset").read_text())


class OffsetAdapter(CheckpointAdapter):
    adapter_id = "test.offset"

    def save(self, component, path, *, args, kwargs):
        path.mkdir(parents=True, exist_ok=True)
        DumpedOffset.dump(component, path)

    def load(self, component, path, *, map_location, tensor_load_kwargs, args, kwargs):
        DumpedOffset.load(component, path)


@pytest.mark.parametrize(("kind", "adapter"), [(DumpedOffset, None), (Offset, OffsetAdapter())])
def test_dump_and_load_need_no_adapter_and_any_class_can_have_one(kind, adapter):
    Checkpoint().register("it", kind(7), adapter=adapter, options=CheckpointOptions()).save("saved")
    Checkpoint().register("it", live := kind(), adapter=adapter).load("saved")
    assert live.value == 7


def test_versions_are_checked_before_any_payload_is_touched():
    path = Checkpoint().register("it", Offset(7), adapter=OffsetAdapter()).save("saved")
    files_of(path, "it")[0].unlink()
    newer = type("Newer", (OffsetAdapter,), {"format_version": 2})()
    with pytest.raises(CheckpointError, match="not version 2"):
        Checkpoint().register("it", Offset(), adapter=newer).load(path)
    manifest = Checkpoint.manifest(path) | {"format_version": 2, "checksum": ""}
    Path("saved/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(CheckpointError, match="newer than the supported"):
        Checkpoint().register("it", Offset(), adapter=OffsetAdapter()).load(path)
