"""Whatever stands in a manifest, opening it works or gives one of our own messages."""

import json
import shutil
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sealegs
from sealegs.checkpoint import Checkpoint, manifest
from sealegs.errors import SealegsError

ABSENT = object()
VALUES = st.sampled_from(
    [
        ABSENT,
        None,
        True,
        -1,
        0,
        2,
        10**30,
        0.5,
        "",
        "../x",
        "os:getpid",
        [],
        [-1],
        [[]],
        {},
        {"a": 1},
    ]
)


def places(value, path=()):
    items = value.items() if isinstance(value, dict) else ()
    for key, item in enumerate(value) if isinstance(value, list) else items:
        yield (*path, key)
        yield from places(item, (*path, key))


def altered(text, data):
    document = json.loads(text)
    *parents, key = data.draw(st.sampled_from(list(places(document))))
    holder = reduce(getitem, parents, document)
    if (value := data.draw(VALUES)) is ABSENT:
        del holder[key]
    else:
        holder[key] = value
    return document


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = Checkpoint(it={"weights": np.arange(4.0)}).save(tmp_path_factory.mktemp("checkpoint"))
    return path, (path / "manifest.json").read_text()


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, repository):
    path = shutil.copytree(
        repository / "tests/fixtures/v1/bundle", tmp_path_factory.mktemp("b") / "b"
    )
    return path, (path / "manifest.json").read_text()


@settings(max_examples=400)
@given(st.data())
def test_a_checkpoint_gives_what_was_saved_or_is_refused(checkpoint, data):
    path, text = checkpoint
    document = altered(text, data)
    document["checksum"] = manifest.checksum(document)
    (path / "manifest.json").write_text(json.dumps(document))
    live = {"weights": np.zeros(4)}
    try:
        Checkpoint(it=live).load(path)
    except SealegsError:
        assert live["weights"].tolist() == [0, 0, 0, 0]
    else:
        assert live["weights"].tolist() == [0, 1, 2, 3]


@settings(max_examples=800)
@given(st.data())
def test_a_bundle_acts_or_is_refused(bundle, data):
    path, text = bundle
    (path / "manifest.json").write_text(json.dumps(altered(text, data)))
    try:
        action = sealegs.load_bundle(path).act([1.0, 0.5])
    except SealegsError as error:
        action = str(error)
    assert action != ""
    assert isinstance(action, int | str)
