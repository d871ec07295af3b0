"""Every file here is written by the installed TorchRL."""

import collections
import fractions
import os
import pickle
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from sealegs.checkpoint import (
    Checkpoint,
    CheckpointError,
    CheckpointRotation,
    DamagedCheckpointError,
    GlobalRNGState,
)

theirs = pytest.importorskip("torchrl.checkpoint")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

STATE = {
    "tensors": [torch.eye(2).bfloat16(), torch.zeros(0, 2), torch.tensor(True), torch.arange(3)],
    "numpy": (np.arange(3, dtype=np.uint8), np.float32(1.5)),
    1: collections.OrderedDict(size=torch.Size([2]), dtype=torch.int8, device=torch.device("cpu")),
    "plain": [b"a", bytearray(b"b"), 1j, range(3), slice(2), {1}, ..., Path("p"), float("inf")],
}


def save_theirs(path, state, payload, **options):
    adapter = theirs.StateDictCheckpointAdapter(payload)
    return theirs.Checkpoint(**options).register("it", state, adapter=adapter).save(path)


@pytest.mark.parametrize("payload", ["directory", "archive", "consolidated", "torch"])
def test_state_dicts_are_read_from_every_payload(tmp_path, box, container, payload):
    state = STATE["tensors"] if payload == "torch" else STATE
    path = save_theirs(tmp_path / "saved", box(state), payload, format=container)
    Checkpoint(it=(live := box())).load(path, map_location="cpu")
    assert repr(live.state) == repr(Checkpoint.read_component(path, "it")) == repr(state)
    Checkpoint.verify(path)


def test_json_values_bare_tensors_and_generators_are_restored(tmp_path, container):
    def draws():
        return random.random(), np.random.random(), torch.rand(()).item()

    saved = {"config": {"rate": 0.1}, "step": 7, "alpha": torch.tensor([0.3]), "mean": np.ones(2)}
    checkpoint = theirs.Checkpoint(**saved, rng=theirs.GlobalRNGState(), format=container)
    path = checkpoint.save(tmp_path / "saved", metadata={"note": "hi"})
    expected = draws()
    live = {"config": {}, "step": 0, "alpha": torch.zeros(1), "mean": np.zeros(2)}
    result = Checkpoint(**live, rng=GlobalRNGState()).load(path)
    assert repr(live | {"step": result.values["step"]}) == repr(saved)
    assert (draws(), result.manifest["metadata"]) == (expected, {"note": "hi"})


@pytest.mark.parametrize("payload", ["directory", "archive", "consolidated", "torch"])
def test_a_truncated_tensor_file_is_refused(tmp_path, box, payload):
    path = save_theirs(tmp_path / "saved", box([torch.ones(9999)]), payload)
    largest = max(filter(Path.is_file, path.rglob("*")), key=lambda file: file.stat().st_size)
    os.truncate(largest, 4000)
    with pytest.raises(DamagedCheckpointError):
        Checkpoint.read_component(path, "it")
    with pytest.raises(DamagedCheckpointError):
        Checkpoint.verify(path)


def test_their_checkpoints_are_resumed_from_but_never_replaced_or_pruned(tmp_path, container):
    checkpoint = theirs.Checkpoint(step=1, format=container)
    path = theirs.CheckpointRotation(tmp_path, keep_last=1).save(checkpoint, step=1)
    rotation = CheckpointRotation(tmp_path, keep_last=1)
    assert rotation.load_latest(Checkpoint(step=0)).values == {"step": 1}
    with pytest.raises(CheckpointError, match="not replaced"):
        Checkpoint(step=2).save(path, format=container)
    rotation.save(Checkpoint(step=2), step=2)
    rotation.clear()
    assert list(tmp_path.iterdir()) == [path]


def make_trainer(file, **options):
    from torchrl import collectors, data, envs, modules, objectives, trainers

    env = envs.GymEnv("CartPole-v1")
    actor = modules.QValueActor(torch.nn.Linear(4, 2), spec=env.action_spec, in_keys="observation")
    loss = objectives.DQNLoss(actor, action_space=env.action_spec)
    objectives.SoftUpdate(loss, eps=0.9)
    trainer = trainers.Trainer(
        collector=collectors.Collector(env, actor, frames_per_batch=16, total_frames=32),
        total_frames=32,
        frame_skip=1,
        optim_steps_per_batch=1,
        loss_module=loss,
        optimizer=torch.optim.Adam(loss.parameters()),
        save_trainer_file=file,
        progress_bar=False,
        **options,
    )
    buffer = data.TensorDictReplayBuffer(storage=data.LazyTensorStorage(64), batch_size=4)
    trainers.ReplayBufferTrainer(buffer).register(trainer)
    return trainer, buffer


@pytest.fixture(scope="module")
def trainer_files(tmp_path_factory):
    """For each backend: the file that a finished Trainer left, the Trainer and its buffer."""
    root, files = tmp_path_factory.mktemp("trainers"), {}
    for backend in ("torch", "memmap", "torchsnapshot", "unified"):
        options = {"checkpoint": theirs.Checkpoint()} if backend == "unified" else {}
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CKPT_BACKEND", "torch" if options else backend)
            trainer, buffer = make_trainer(str(root / backend), **options)
            trainer.train()
        files[backend] = root / backend, trainer, buffer
    return files


@pytest.mark.parametrize("backend", ["torch", "memmap", "torchsnapshot", "unified"])
def test_a_trainers_file_restores_its_parts(trainer_files, backend):
    path, saved, saved_buffer = trainer_files[backend]
    live, buffer = make_trainer(None)
    hook = buffer if backend == "unified" else live._modules["replay_buffer"]
    parts = {"loss_module": live.loss_module, "optimizer": live.optimizer}
    result = Checkpoint(**parts, collector=live.collector, replay_buffer=hook).load(path)
    assert len(result.loaded) == 4
    for part in (
        lambda it: it.loss_module.state_dict(),
        lambda it: it.optimizer.state_dict()["state"],
    ):
        assert len(part(saved)) >= 2
        torch.testing.assert_close(part(live), part(saved), rtol=0, atol=0)
    rows = [
        each.state_dict()["_storage"]["_storage"]["observation"] for each in (buffer, saved_buffer)
    ]
    assert len(buffer) == 32
    assert rows[0][:32].equal(rows[1][:32])
    counters = Checkpoint.read_component(path, "trainer_state" if backend == "unified" else "state")
    assert counters["collected_frames"] == 32
    Checkpoint.verify(path)


@pytest.mark.parametrize(
    ("backend", "pattern"),
    [("memmap", "loss_module/*weight.memmap"), ("torchsnapshot", "batched/*")],
)
def test_a_truncated_trainer_file_is_refused(trainer_files, tmp_path, backend, pattern):
    path = shutil.copytree(trainer_files[backend][0], tmp_path / "copy")
    os.truncate(next(path.glob(pattern)), 8)
    with pytest.raises(DamagedCheckpointError):
        Checkpoint.read_component(path, "loss_module")


def test_a_flipped_bit_in_a_torch_file_is_refused(trainer_files, tmp_path, flip_bit):
    original, _, buffer = trainer_files["torch"]
    path = shutil.copy(original, tmp_path / "copy")
    flip_bit(path, path.read_bytes().index(buffer[:1]["observation"].numpy().tobytes()))
    with pytest.raises(DamagedCheckpointError, match="CRC"):
        Checkpoint.read_component(path, "replay_buffer")


def test_a_memmap_pickle_builds_other_classes_only_when_allowed(trainer_files, tmp_path):
    path = shutil.copytree(trainer_files["memmap"][0], tmp_path / "copy")
    third = fractions.Fraction(1, 3)
    (path / "optimizer" / "state" / "other.pickle").write_bytes(pickle.dumps({"data": third}))
    with pytest.raises(CheckpointError, match=r"fractions\.Fraction.*allow_modules"):
        Checkpoint.read_component(path, "optimizer")
    allowed = Checkpoint.read_component(path, "optimizer", allow_modules=["fractions"])
    assert allowed["state"] == third
