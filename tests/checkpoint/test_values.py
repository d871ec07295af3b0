import collections
import dataclasses
import datetime
import enum
import json
import random
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from easydict import EasyDict
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sealegs.checkpoint import Checkpoint, CheckpointError, GlobalRNGState
from sealegs.checkpoint import StateDictCheckpointAdapter as Adapter

Point = collections.namedtuple("Point", "x y")


class Phase(enum.Enum):
    WARM = 1


@dataclasses.dataclass
class Progress:
    step: int
    phase: Phase


def assert_identical(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, np.ndarray | np.generic):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert repr(actual.tolist()) == repr(expected.tolist())
    elif isinstance(expected, dict):
        assert_identical(list(actual.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_identical(*pair)
    elif isinstance(expected, set | frozenset):
        assert actual == expected
    else:
        assert repr(actual) == repr(expected)


keys = st.text(max_size=3) | st.sampled_from(["$", "__metadata__", 1, (1, "a"), None, 2.5, b"k"])
leaves = st.one_of(
    st.none() | st.booleans() | st.floats() | st.text() | st.binary() | st.complex_numbers(),
    st.integers(-(2**200), 2**200) | st.frozensets(st.integers()),
    arrays.arrays(arrays.nested_dtypes(max_leaves=3), arrays.array_shapes(min_dims=0, min_side=0)),
    arrays.scalar_dtypes().flatmap(arrays.from_dtype),
)
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys, inner),
    max_leaves=8,
)


@given(value=values, payload=st.sampled_from(["consolidated", "directory", "archive"]))
def test_any_value_comes_back_with_its_types(tmp_path_factory, box, value, payload):
    checkpoint = Checkpoint(plain=value).register("state", box(value), adapter=Adapter(payload))
    path = checkpoint.save(tmp_path_factory.mktemp("values"))
    assert_identical(Checkpoint.read_component(path, "plain"), value)
    assert_identical(Checkpoint.read_component(path, "state"), value)


@pytest.mark.parametrize(
    "value",
    [
        collections.OrderedDict(b=1, a=2),
        collections.Counter("abb"),
        collections.defaultdict(list, a=[1]),
        collections.deque([1, 2], maxlen=3),
        [Path("a/b"), range(1, 9, 2), slice(None, 3), ..., bytearray(b"x"), {1, 2}],
        [datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), datetime.timedelta(1, 2, 3)],
        [np.dtype("float32"), np.array([{"a": 1}, None]), np.ma.array([1, 2], mask=[0, 1])],
        np.zeros(2, np.dtype([("a", "u1"), ("b", "f8", (2,))], align=True))["b"],
        np.arange(24).reshape(2, 3, 4).T[::2, ::-1],
        np.broadcast_to(np.arange(3), (2, 3)),
        np.arange(6)[::2][:1],
    ],
    ids=lambda value: type(value).__name__,
)
def test_less_common_values_keep_their_types(tmp_path, box, value):
    restored = box()
    Checkpoint(it=restored).load(Checkpoint(it=box(value)).save(tmp_path / "saved"))
    assert_identical(restored.state, value)


def test_an_integer_too_long_to_print_is_kept(tmp_path):
    assert Checkpoint.read_component(Checkpoint(n=7**9000).save(tmp_path), "n") == 7**9000


def test_plain_json_is_stored_as_itself(tmp_path):
    config = {"rate": 3e-4, "sizes": [64, 64], "name": None}
    Checkpoint(config=config).save(tmp_path)
    assert json.loads(next(tmp_path.rglob("value.json")).read_text()) == config


def test_the_standard_libraries_read_the_payloads(tmp_path, box):
    state = {"flag": np.array([True]), "layer": {"weight": np.eye(2)}}
    checkpoint = Checkpoint()
    for payload in ("consolidated", "directory", "archive"):
        checkpoint.register(payload, box(state), adapter=Adapter(payload))
    checkpoint.save(tmp_path)
    tensors = safetensors.numpy.load_file(next(tmp_path.rglob("*.safetensors")))
    assert_identical(tensors["layer.weight"], np.eye(2))
    assert_identical(np.load(next(tmp_path.rglob("000001.npy"))), np.eye(2))
    with np.load(next(tmp_path.rglob("*.npz"))) as archive:
        assert_identical(archive["000001"], np.eye(2))


@pytest.mark.parametrize("payload", ["consolidated", "directory", "archive"])
def test_loaded_arrays_are_writable_and_free_of_the_files(tmp_path, box, payload):
    np.arange(5).tofile(tmp_path / "raw")
    mapped = np.memmap(tmp_path / "raw", np.int64, mode="r")
    checkpoint = Checkpoint().register("it", box([mapped, mapped]), adapter=Adapter(payload))
    path = checkpoint.save(tmp_path / "saved")
    first, second = Checkpoint.read_component(path, "it")
    first += 1
    assert first.flags.owndata
    assert second.tolist() == Checkpoint.read_component(path, "it")[0].tolist() == [0, 1, 2, 3, 4]


def test_one_array_under_two_names_stays_one(tmp_path):
    array = np.zeros(3)
    pair = Checkpoint.read_component(Checkpoint(pair=[array, array]).save(tmp_path), "pair")
    assert pair[0] is pair[1]


@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
def test_a_generator_goes_on_drawing_and_spawning_as_it_would_have(tmp_path, bits):
    def draws(generator):
        return generator.random(dtype=np.float32), generator.spawn(1)[0].random()

    saved, live, nested = (np.random.Generator(getattr(np.random, bits)(n)) for n in range(3))
    draws(saved)
    path = Checkpoint(bare=saved, nested={"rng": saved}).save(tmp_path)
    Checkpoint(bare=live, nested={"rng": nested}).load(path)
    alone = Checkpoint.read_component(path, "bare")
    assert draws(live) == draws(nested) == draws(alone) == draws(saved)


@pytest.mark.parametrize("kind", [random.Random, np.random.RandomState])
def test_older_generators_are_restored_in_place(tmp_path, kind):
    saved, live = kind(1), kind(2)
    Checkpoint(rng=live).load(Checkpoint(rng=saved).save(tmp_path))
    assert live.random() == saved.random()


def test_the_global_generators_are_restored(tmp_path):
    checkpoint = Checkpoint(rng=GlobalRNGState())
    checkpoint.save(tmp_path)
    expected = random.gauss(), np.random.normal()
    checkpoint.load(tmp_path)
    assert (random.gauss(), np.random.normal()) == expected


def test_mutable_values_change_in_place_and_immutable_ones_are_returned(tmp_path):
    saved = {"d": {1: (2,)}, "l": [1], "s": {1}, "a": np.ones(2), "n": 3, "t": (1,), "none": None}
    live = {"d": {"old": 0}, "l": [7, 8], "s": {9}, "a": np.zeros(2), "n": 0, "t": (), "none": 1}
    result = Checkpoint(**live).load(Checkpoint(**saved).save(tmp_path))
    assert_identical(result.values, saved)
    assert_identical(live, saved | {"n": 0, "t": (), "none": 1})


def test_an_easydict_keeps_its_attributes_in_step(tmp_path):
    live = EasyDict(stale=1)
    Checkpoint(config=live).load(Checkpoint(config=EasyDict(learn={"rate": 2})).save(tmp_path))
    assert (live.learn.rate, list(live), hasattr(live, "stale")) == (2, ["learn"], False)


@pytest.mark.parametrize("live", [np.zeros(3), np.zeros(2, np.float32), {}, []])
def test_a_value_that_does_not_fit_its_object_is_refused(tmp_path, live):
    with pytest.raises(CheckpointError, match=r"float64 ndarray of shape \(2,\) was saved"):
        Checkpoint(it=live).load(Checkpoint(it=np.ones(2)).save(tmp_path))


def test_classes_come_from_the_live_object(tmp_path):
    path = Checkpoint(it=Progress(Point(5, 6), Phase.WARM)).save(tmp_path)
    live = Progress(Point(0, 0), Phase.WARM)
    Checkpoint(it=live).load(path)
    assert (live, type(live.step)) == (Progress(Point(5, 6), Phase.WARM), Point)


def test_a_named_module_is_imported_only_when_allowed(tmp_path, monkeypatch, box):
    (tmp_path / "user_types.py").write_text(
        "import collections, dataclasses\n"
        "Pair = collections.namedtuple('Pair', 'a b')\n"
        "@dataclasses.dataclass\nclass Tally:\n    count: int\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    types = __import__("user_types")
    path = Checkpoint(it=box([types.Tally(3), types.Pair(1, 2)])).save(tmp_path / "saved")
    del sys.modules["user_types"]

    tally, pair = Checkpoint.read_component(path, "it")
    assert (tally, pair.b) == ({"count": 3}, 2)
    with pytest.raises(CheckpointError, match=r"user_types:Tally.*allow_modules"):
        Checkpoint(it=box()).load(path)
    assert "user_types" not in sys.modules

    Checkpoint(it=(live := box())).load(path, allow_modules=["user_types"])
    assert live.state[0] == sys.modules.pop("user_types").Tally(3)


def test_a_value_with_no_stored_form_is_named_and_nothing_is_written(tmp_path):
    with pytest.raises(CheckpointError, match=r"'config'.*hooks\.1 is a function.*adapter"):
        Checkpoint(config={"hooks": [1, lambda: 0]}).save(tmp_path / "saved")
    loop = []
    loop.append(loop)
    with pytest.raises(CheckpointError, match="contains itself"):
        Checkpoint(loop=loop).save(tmp_path / "saved")
    assert not any(tmp_path.iterdir())
