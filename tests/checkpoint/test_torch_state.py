import errno
import fractions

import pytest
import safetensors.torch
import torch

from sealegs.checkpoint import Checkpoint, CheckpointError, GlobalRNGState
from sealegs.checkpoint import StateDictCheckpointAdapter as Adapter

PAYLOADS = ["consolidated", "directory", "archive", "torch"]


def learner(seed, payload="consolidated", width=3):
    torch.manual_seed(seed)
    policy = torch.nn.Sequential(
        torch.nn.Linear(2, 4), torch.nn.BatchNorm1d(4), torch.nn.Linear(4, width)
    )
    optimizer = torch.optim.Adam(policy.parameters())
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 4])
    checkpoint = Checkpoint(rng=GlobalRNGState())
    for name, part in {"optimizer": optimizer, "schedule": schedule, "policy": policy}.items():
        checkpoint.register(name, part, adapter=Adapter(payload))
    return checkpoint


def train(checkpoint, steps):
    parts = checkpoint.components
    for _ in range(steps):
        parts["optimizer"].zero_grad()
        parts["policy"](torch.randn(5, 2)).square().sum().backward()
        parts["optimizer"].step()
        parts["schedule"].step()
    return torch.cat([tensor.flatten() for tensor in parts["policy"].state_dict().values()])


@pytest.mark.parametrize("payload", PAYLOADS)
def test_training_resumes_to_the_same_weights(tmp_path, container, payload):
    unbroken = learner(0, payload)
    train(unbroken, 3)
    path = unbroken.save(tmp_path / "saved", format=container)
    expected = train(unbroken, 3)
    resumed = learner(1)
    resumed.load(path, map_location="cpu")
    assert train(resumed, 3).equal(expected)


def test_a_load_that_fails_halfway_leaves_training_as_it_was(tmp_path):
    other = learner(1, width=7)
    train(other, 4)
    other.save(tmp_path)
    expected = train(learner(0), 4)
    live = learner(0)
    train(live, 1)
    with pytest.raises(CheckpointError, match="size mismatch") as failure:
        live.load(tmp_path)
    assert failure.value.result.loaded == set()
    assert train(live, 3).equal(expected)


@pytest.mark.parametrize("payload", PAYLOADS[:3])
@pytest.mark.parametrize(
    "dtype",
    ["bfloat16", "float16", "float8_e4m3fn", "float8_e4m3fnuz", "complex128", "bool", "uint16"],
)
def test_every_dtype_and_layout_is_kept(tmp_path, box, payload, dtype):
    matrix = torch.arange(12).reshape(3, 4).to(getattr(torch, dtype))
    views = [matrix, matrix.T, matrix[:, 1], matrix[1, 1], matrix[:0], matrix[:1, 2]]
    views += [matrix[0].expand(2, 4), matrix.conj()]
    Checkpoint().register("it", box(views), adapter=Adapter(payload)).save(tmp_path)
    for actual, expected in zip(Checkpoint.read_component(tmp_path, "it"), views, strict=True):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert actual.tolist() == expected.tolist()


def test_tied_weights_are_stored_once_and_come_back_tied(tmp_path):
    model = torch.nn.Sequential(torch.nn.Embedding(5, 2), torch.nn.Linear(2, 5, bias=False))
    model[1].weight = model[0].weight
    Checkpoint(model=model.bfloat16()).save(tmp_path)
    state = Checkpoint.read_component(tmp_path, "model")
    assert state["0.weight"] is state["1.weight"]
    stored = safetensors.torch.load_file(next(tmp_path.rglob("*.safetensors")))
    assert list(stored) == ["0.weight"]
    assert stored["0.weight"].equal(model[0].weight)


def test_a_bare_tensor_and_a_dict_of_parameters_are_restored_in_place(tmp_path):
    def parts(fill):
        return {
            "bare": torch.full((2,), fill),
            "alpha": torch.tensor(fill, requires_grad=True),
            "params": {"w": torch.nn.Parameter(torch.full((2,), fill))},
            "generator": torch.Generator().manual_seed(int(fill)),
        }

    live = parts(0.0)
    weight = live["params"]["w"]
    Checkpoint(**live).load(Checkpoint(**parts(1.0)).save(tmp_path))
    assert live["params"]["w"] is weight
    assert (live["bare"].tolist(), live["alpha"].item(), weight.tolist()) == ([1, 1], 1, [1, 1])
    assert live["generator"].initial_seed() == 1


def test_pytorchs_other_values_are_kept(tmp_path):
    plain = [torch.Size([1, 2]), torch.device("cpu"), torch.bfloat16]
    path = Checkpoint(plain=plain, sparse=torch.eye(3).to_sparse()).save(tmp_path)
    assert repr(Checkpoint.read_component(path, "plain")) == repr(plain)
    assert Checkpoint.read_component(path, "sparse").to_dense().equal(torch.eye(3))


def test_a_lazy_module_takes_its_shape_from_the_checkpoint(tmp_path):
    saved, lazy = torch.nn.Linear(3, 2), torch.nn.LazyLinear(2)
    Checkpoint(policy=lazy).load(Checkpoint(policy=saved).save(tmp_path))
    assert lazy.weight.equal(saved.weight)


@pytest.mark.parametrize("payload", ["consolidated", "torch"])
@pytest.mark.parametrize("location", ["meta", torch.device("meta"), {"cpu": "meta"}])
def test_map_location_moves_tensors(tmp_path, box, payload, location):
    Checkpoint().register("it", box([torch.ones(2)]), adapter=Adapter(payload)).save(tmp_path)
    assert Checkpoint.read_component(tmp_path, "it", map_location=location)[0].is_meta


def test_a_torch_payload_runs_no_pickle_unless_told_to(tmp_path, box):
    third = fractions.Fraction(1, 3)
    Checkpoint().register("it", box(third), adapter=Adapter("torch")).save(tmp_path)
    live = box()
    with pytest.raises(CheckpointError, match=r"fractions\.Fraction.*weights_only"):
        Checkpoint(it=live).load(tmp_path)
    Checkpoint(it=live).load(tmp_path, tensor_load_kwargs={"weights_only": False})
    assert live.state == third


def test_a_full_disk_under_a_torch_payload_is_explained(tmp_path, box, monkeypatch):
    def write(self, data):
        if len(data) > 1000:
            raise OSError(errno.ENOSPC, "No space left on device")
        return len(data)

    monkeypatch.setattr("sealegs.checkpoint.streams.Writer.write", write)
    with pytest.raises(CheckpointError, match="the disk is full"):
        Checkpoint().register("it", box(torch.ones(999)), adapter=Adapter("torch")).save(tmp_path)


def linear(fill):
    module = torch.nn.Linear(1, 1).requires_grad_(False)
    module.weight.fill_(fill)
    return module


@pytest.mark.parametrize("culprit", ["optimizer", "hook", "neighbour"])
def test_a_module_that_fits_is_unchanged_whatever_fails(tmp_path, box, culprit):
    def refuse_ones(module, *_):
        assert module.weight.item() != 1

    class Neighbour(box):
        def load_state_dict(self, state):
            refuse_ones(live)  # which also shows that the module was restored first

    saved, live = linear(1), linear(0)
    Checkpoint(policy=saved, other=torch.optim.SGD(saved.parameters())).save(tmp_path)
    other = torch.optim.SGD([live.weight] if culprit == "optimizer" else live.parameters())
    if culprit == "hook":
        live.register_load_state_dict_post_hook(refuse_ones)
    with pytest.raises(CheckpointError):
        Checkpoint(policy=live, other=Neighbour() if culprit == "neighbour" else other).load(
            tmp_path
        )
    assert live.weight.item() == 0


def test_ctrl_c_among_modules_that_fit_never_leaves_a_mixture(tmp_path, monkeypatch):
    Checkpoint(actor=linear(1), critic=linear(1)).save(tmp_path)

    def interrupt(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    actor, critic = linear(0), linear(0)
    monkeypatch.setattr(critic, "load_state_dict", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Checkpoint(actor=actor, critic=critic).load(tmp_path)
    assert actor.weight.item() == critic.weight.item()
