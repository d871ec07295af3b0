"""A value comes back as it was saved, or the save is refused."""

import dataclasses
import random
from collections import ChainMap, defaultdict, deque
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from pathlib import PureWindowsPath
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from sealegs.checkpoint import Checkpoint, CheckpointError, CheckpointRotation

BERLIN = ZoneInfo("Europe/Berlin")


class Sku(str):
    pass


class Ledger(dict):
    def __init__(self, currency, **entries):
        super().__init__(entries)
        self.currency = currency


class Metres(np.ndarray):
    pass


class Dice(random.Random):
    pass


class Seasonal(tzinfo):
    def utcoffset(self, when):
        return when and timedelta(hours=2 if 3 < when.month < 11 else 1)


@dataclasses.dataclass
class Job:
    left: int


@dataclasses.dataclass
class Queue(list):
    name: str


def reloaded(value, like=None):
    live = {"value": like}
    Checkpoint(it=live).load(
        Checkpoint(it={"value": value}).save("saved"), allow_modules=[__name__]
    )
    return live["value"]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "value",
    [
        datetime(2024, 1, 15, 12, tzinfo=BERLIN),
        datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=BERLIN),
        datetime(2024, 10, 27, 2, 30, fold=1),
        datetime(2024, 1, 15, tzinfo=timezone(timedelta(hours=1), "CET")),
        datetime(2024, 1, 15, tzinfo=timezone(timedelta(hours=-3.5))),
        datetime(2024, 1, 15, tzinfo=UTC),
        time(8, tzinfo=BERLIN),
        BERLIN,
        PureWindowsPath("C:/plant/logs"),
        ChainMap({"a": 1}, {"a": 2}),
        defaultdict(deque),
        np.rec.array([(1, 2.0)], [("a", "i4"), ("b", "f8")]),
        np.ma.masked,
    ],
    ids=repr,
)
def test_a_value_keeps_its_type_and_every_part(value):
    found = reloaded(value)
    assert (type(found), repr(found)) == (type(value), repr(value))


def test_a_clock_goes_on_into_summer_time():
    later = reloaded(datetime(2024, 1, 15, 12, tzinfo=BERLIN)) + timedelta(days=180)
    assert later.utcoffset() == timedelta(hours=2)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_arrays_keep_what_decides_their_arithmetic():
    matrix = reloaded(np.matrix([[1, 2], [3, 4]]))
    assert (matrix * matrix).tolist() == [[7, 10], [15, 22]]
    assert reloaded(np.arange(4).reshape(2, 2).T).ravel("K").tolist() == [0, 1, 2, 3]
    assert reloaded(np.ma.array([1, 2], mask=[1, 0], hard_mask=True)).hardmask


def test_subclasses_of_str_and_dict_keep_their_class_and_attributes():
    assert type(reloaded(Sku("A-1"), like=Sku())) is Sku
    ledger = reloaded(Ledger("EUR", cash=3), like=Ledger("USD"))
    assert (type(ledger), ledger, ledger.currency) == (Ledger, {"cash": 3}, "EUR")


def test_an_object_that_two_places_refer_to_is_still_one_object():
    def world():
        job, rng, log = Job(3), np.random.default_rng(0), [[1]]
        return {"queue": deque([job]), "index": {7: job}, "rngs": (rng, rng), "a": log, "b": log}

    for like in (world(), [Job(0)]):
        found = reloaded(world() | {"equal": [[1]]}, like)
        assert found["queue"][0] is found["index"][7]
        assert found["rngs"][0] is found["rngs"][1]
        assert found["a"] is found["b"] is not found["equal"]


def test_a_defaultdict_has_its_factory_or_says_that_it_lacks_it():
    table = defaultdict(lambda: 5, a=1)
    assert reloaded(table, like=table.copy())["new"] == 5
    assert reloaded(defaultdict(None), like=table).default_factory is None
    alone = reloaded(table)
    assert alone == {"a": 1}
    with pytest.raises(CheckpointError, match="Set its default_factory"):
        alone["new"]


def test_a_mask_is_not_dropped_to_fit_a_plain_array():
    path = Checkpoint(it=np.ma.array([1, 2], mask=[1, 0])).save("saved")
    with pytest.raises(CheckpointError, match="MaskedArray"):
        Checkpoint(it=np.array([0, 0])).load(path)


@pytest.mark.parametrize(
    "value",
    [np.ones(2).view(Metres), Dice(0), Queue("a"), datetime(2024, 1, 1, tzinfo=Seasonal())],
    ids=["array", "generator", "dataclass", "zone"],
)
def test_a_value_that_would_come_back_as_another_is_refused(value):
    with pytest.raises(CheckpointError, match=r"value is .* no stored form"):
        reloaded(value)


@pytest.mark.parametrize("score", ["9.5", None, True, [1.0, 2.0], np.ones(2), {"mean": 1.0}])
def test_keep_best_refuses_a_score_that_is_no_number_at_the_first_save(score):
    rotation = CheckpointRotation("run", keep_last=1, keep_best=("score", "max"))
    with pytest.raises(TypeError, match=r"metadata\['score'\], which must be one number"):
        rotation.save(Checkpoint(it=1), step=0, metadata={"score": score})
    assert rotation.checkpoints() == ()


def test_keep_best_prunes_no_checkpoint_whose_stored_score_is_text():
    old = CheckpointRotation("run", keep_last=1).save(
        Checkpoint(it=1), step=0, metadata={"score": "9.5"}
    )
    rotation = CheckpointRotation("run", keep_last=1, keep_best=("score", "max"))
    rotation.save(Checkpoint(it=2), step=1, metadata={"score": np.float32(1)})
    assert old.exists()
