"""What `format="torchrl"` writes is loaded by the installed TorchRL, and the reverse."""

import argparse
import json
import random

import numpy as np
import pytest
import torch

import sealegs.checkpoint as ours
from sealegs.checkpoint import Checkpoint, CheckpointError, DamagedCheckpointError

theirs = pytest.importorskip("torchrl.checkpoint")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

FORMATS = {"directory": "torchrl", "archive": "torchrl_archive"}
PAYLOADS = {
    None: "state/meta.json",
    "directory": "state/meta.json",
    "archive": "state.tdz",
    "consolidated": "state.tdc",
    "torch": "state.pt",
}


def training_state(seed):
    torch.manual_seed(seed)
    policy = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    optimizer = torch.optim.Adam(policy.parameters(), lr=0.1 + seed)
    policy(torch.randn(4, 3)).square().sum().backward()
    optimizer.step()
    return {"policy": policy, "optimizer": optimizer}


def registered(library, state, payload=None, **options):
    checkpoint = library.Checkpoint(**options)
    for name, value in state.items():
        adapter = payload and library.StateDictCheckpointAdapter(payload)
        checkpoint.register(name, value, adapter=adapter)
    return checkpoint


@pytest.mark.parametrize("payload", PAYLOADS)
@pytest.mark.parametrize("first", [ours, theirs], ids=["from sealegs", "from torchrl"])
def test_a_round_trip_through_the_other_library(first, container, payload):
    second = theirs if first is ours else ours
    states = [training_state(seed) for seed in range(3)]
    for hop, (writer, reader) in enumerate([(first, second), (second, first)]):
        format = FORMATS[container] if writer is ours else container
        path = registered(writer, states[hop], payload, format=format).save(f"hop{hop}")
        result = registered(reader, states[hop + 1]).load(path)
        assert (result.loaded, result.manifest["container"]) == (set(states[0]), container)
        assert PAYLOADS[payload] in result.manifest["components"]["policy"]["files"]
        assert not result.comparison["version_skew"]
    for name, value in states[0].items():
        assert repr(states[2][name].state_dict()) == repr(value.state_dict())
    torch.testing.assert_close(*(x["policy"].state_dict() for x in states[::2]), rtol=0, atol=0)


class Note:
    def __init__(self, text=""):
        self.text = text

    def dump(self, path):
        (path / "note").write_text(self.text)

    def load(self, path):
        self.text = (path / "note").read_text()


def note_adapter(library):
    class Adapter(library.CheckpointAdapter):
        adapter_id = "test.note"

        def save(self, component, path, *, args, kwargs):
            path.mkdir()
            component.dump(path)

        def load(self, component, path, **_):
            component.load(path)

    return Adapter()


@pytest.mark.parametrize("reader", [ours, theirs], ids=["sealegs", "torchrl"])
def test_every_kind_of_component_is_restored(container, reader):
    def draws():
        return random.random(), np.random.random(), torch.rand(()).item()

    saved = Checkpoint(note=Note("a"), progress={"frames": 3}, rng=ours.GlobalRNGState())
    saved.register("own", Note("b"), adapter=note_adapter(ours))
    path = saved.save("saved", format=FORMATS[container], metadata={"score": 1.5})
    expected, live = draws(), {"note": Note(), "progress": {}, "rng": reader.GlobalRNGState()}
    checkpoint = reader.Checkpoint(**live).register(
        "own", own := Note(), adapter=note_adapter(reader)
    )
    assert checkpoint.load(path).manifest["metadata"] == {"score": 1.5}
    assert (live["note"].text, own.text, live["progress"]) == ("a", "b", {"frames": 3})
    assert draws() == expected


def test_a_plain_value_keeps_its_types_here_and_is_json_there(container):
    value = {1: (2, 3), "mean": np.ones(2, np.float16)}
    path = Checkpoint(value=value).save("saved", format=FORMATS[container])
    assert repr(Checkpoint.read_component(path, "value")) == repr(value)
    assert theirs.Checkpoint.read_component(path, "value") == {"1": [2, 3], "mean": [1, 1]}


def test_a_value_that_torchrl_cannot_hold_leaves_the_last_checkpoint(container):
    path = Checkpoint(args={"lr": 1}, format=FORMATS[container]).save("saved")
    with pytest.raises(CheckpointError, match=r"'args'.*Namespace.*TorchRL's format"):
        Checkpoint(args=argparse.Namespace(lr=2), format=FORMATS[container]).save(path)
    assert theirs.Checkpoint.read_component(path, "args") == {"lr": 1}


def test_an_overwrite_and_a_rotation_are_followed_by_torchrl(container):
    rotation = ours.CheckpointRotation("run", keep_last=2)
    for step, value in [(1, 1), (2, 2), (3, 3), (3, 4)]:
        rotation.save(Checkpoint(value=value, format=FORMATS[container]), step=step)
    mirror = theirs.CheckpointRotation("run", keep_last=2)
    assert mirror.checkpoints() == rotation.checkpoints()
    assert [theirs.Checkpoint.read_component(x, "value") for x in mirror.checkpoints()] == [2, 4]


def test_a_flipped_bit_in_any_file_is_noticed(flip_bit):
    checkpoint = Checkpoint(format="torchrl", **training_state(0))
    path = checkpoint.save("saved")
    files = [file for file in path.rglob("*") if file.is_file()]
    assert any(file.suffix == ".memmap" for file in files)
    for file in files:
        flip_bit(file, offset := file.stat().st_size // 2)
        with pytest.raises(DamagedCheckpointError):
            checkpoint.load(path)
        flip_bit(file, offset)
    Checkpoint.verify(path)


def test_a_manifest_that_torchrl_wrote_on_windows(box):
    path = theirs.Checkpoint(it=box({"x": torch.ones(2)})).save("saved")
    document = json.loads((path / "manifest.json").read_text())
    record = document["components"]["it"]
    record["path"] = record["path"].replace("/", "\\")
    record["files"] = [name.replace("/", "\\") for name in record["files"]]
    (path / "manifest.json").write_text(json.dumps(document))
    assert Checkpoint.read_component(path, "it")["x"].tolist() == [1, 1]


BAD_CALLS = [
    lambda x: x.Checkpoint(format="tar"),
    lambda x: x.Checkpoint(strict=True),
    lambda x: x.Checkpoint(archive_compression="lzma"),
    lambda x: x.Checkpoint().register("a/b", 1),
    lambda x: x.Checkpoint(a=1).register("a", 1),
    lambda x: x.Checkpoint().register("a", 1, adapter=object()),
    lambda x: x.Checkpoint().register_adapter("int", x.JSONCheckpointAdapter()),
    lambda x: x.Checkpoint(a=object()).save("saved"),
    lambda x: x.Checkpoint(a=1).save("saved", metadata={"a": object()}),
    lambda x: x.Checkpoint(a=1).save("saved", components={"b"}),
    lambda x: x.Checkpoint(a=1).save("s3://bucket/saved"),
    lambda x: x.Checkpoint(a=1).load("absent"),
    lambda x: x.Checkpoint.register_migration(-1, dict),
    lambda x: x.Checkpoint.register_migration("0", dict),
    lambda x: x.Checkpoint.register_migration(0, None),
    lambda x: x.StateDictCheckpointAdapter("pickle"),
    lambda x: x.resolve_checkpoint_path("."),
    *(
        lambda x, options=options: x.CheckpointRotation("run", **{"keep_last": 1, **options})
        for options in [
            *({"keep_last": value} for value in (0, 1.0, True, "1")),
            *({"prefix": value} for value in (1, "", "..", "a/b")),
            *({"keep_best": x} for x in ("score", 1, ("a",), ("", "max"), (1, "max"), ("a", "up"))),
        ]
    ),
    *(
        lambda x, step=step: x.CheckpointRotation("run", keep_last=1).save(
            x.Checkpoint(), step=step
        )
        for step in (-1, 1.5, True)
    ),
    lambda x: x.CheckpointRotation("run", keep_last=1).save({}, step=0),
    lambda x: x.CheckpointRotation(__file__, keep_last=1).checkpoints(),
    lambda x: x.CheckpointRotation("run", keep_last=1).load_latest(x.Checkpoint()),
]


@pytest.mark.parametrize("call", BAD_CALLS, ids=range(len(BAD_CALLS)))
def test_a_bad_argument_raises_what_it_does_in_torchrl(call):
    with pytest.raises((TypeError, ValueError, KeyError, OSError)) as expected:
        call(theirs)
    with pytest.raises(expected.type):
        call(ours)


def test_every_name_of_torchrls_is_here():
    assert set(theirs.__all__) <= set(ours.__all__)
