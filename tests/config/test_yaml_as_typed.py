"""A file as people type or save it gives the clean file's result, or names what is wrong."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealegs import ExperimentConfig
from sealegs.config.documents import MAX_DOCUMENT_BYTES, read_document
from sealegs.config.parsing.yaml_text import parse_yaml
from sealegs.errors import InputError

CLEAN = """\
env:
  id: CartPole-v1
algorithm:
  name: ppo
rollout:
  total_steps: 1000000
run:
  name: 日本 é
"""


def load(tmp_path, content, name="my experiment.yaml"):
    file = tmp_path / name
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return ExperimentConfig.from_yaml_file(file)


def value(text):
    return parse_yaml(f"key: {text}", "file")[0]["key"]


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("3e-4", 3e-4),
        ("1_000_000", 1_000_000),
        ("1E6", 1e6),
        (".5", 0.5),
        ("010", 10),
        ("0x10", 16),
        ("-.inf", -math.inf),
        ("no", False),
        ("On", True),
        ("~", None),
        ('"no"', "no"),
        ("'10e2'", "10e2"),
        ("!!str 12", "12"),
        ("12:30", "12:30"),
        ("2024-01-31", "2024-01-31"),
    ],
)
def test_scalars(text, meaning):
    assert (type(value(text)), value(text)) == (type(meaning), meaning)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n").rstrip(),
        f"---\n{CLEAN}...\n",
        CLEAN.replace("1000000", "1e6"),
        CLEAN.replace("1000000", "1_000_000"),
        CLEAN.replace("1000000", "1000000.0  # a million"),
        json.dumps(parse_yaml(CLEAN, "file")[0], indent="\t"),
    ],
)
def test_ordinary_variations_change_nothing(content, tmp_path):
    assert load(tmp_path, content) == load(tmp_path, CLEAN)


@pytest.mark.parametrize("label", ["no", "2024", "1.10", "1e3", "007"])
def test_a_label_stays_as_it_was_typed(label, tmp_path):
    assert load(tmp_path, CLEAN.replace("日本 é", label)).run.name == label


def test_anchors_and_merge_keys():
    data, _ = parse_yaml("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}\nc: *x", "file")
    assert data == {"a": {"p": 1, "q": 2}, "b": {"p": 1, "q": 3}, "c": {"p": 1, "q": 2}}
    assert data["a"] is not data["c"]


LAUGHS = "a0: &a0 [1]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("- a\n- b", "holds a list"),
        (CLEAN + "env: {id: Taxi-v4}", r"yaml:9: 'env' was already set on line 1"),
        (CLEAN.replace("  name: ppo", "\tname: ppo"), r"yaml:4: .*spaces, not tabs"),
        (CLEAN + "---\n" + CLEAN, r"yaml:10: a second document"),
        (CLEAN.encode() + b"# \x81\xe9", "Save it as UTF-8"),
        (CLEAN.replace("1000000", "true"), r"yaml:6: rollout\.total_steps: expected a number"),
        (CLEAN.replace("1000000", "1,000,000"), r"yaml:6: rollout\.total_steps: .*'1,000,000'"),
        (CLEAN.replace("1000000", "10.5"), r"yaml:6: rollout\.total_steps: .*10\.5"),
        (CLEAN + "x: !!python/object/apply:print []", r"yaml:9: the tag .* is not supported"),
        ("a: &a [*a]", "no finished anchor"),
        ("a: " + "[" * 100_000, "more than 64 levels deep"),
        (LAUGHS, "more than 1,000,000 values"),
    ],
    ids=lambda x: x[-25:] if isinstance(x, str) else None,
)
def test_what_cannot_be_read_names_its_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (file := tmp_path / "huge.yaml").open("wb") as stream:
        stream.truncate(MAX_DOCUMENT_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit of 16 MiB"):
        read_document(file)


JSON_DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=40), inner),
    max_leaves=12,
)


@given(st.dictionaries(st.text(max_size=40), JSON_DATA, max_size=4), st.sampled_from([None, 2]))
def test_whatever_json_writes_reads_back(tmp_path_factory, data, indent):
    file = tmp_path_factory.getbasetemp() / "data.json"
    file.write_text(json.dumps(data, indent=indent))
    assert read_document(file).data == data


@given(
    st.lists(st.tuples(st.integers(0, len(CLEAN)), st.text(" \n\t:-[]{}&*!?#'\"a1", max_size=3)))
)
def test_a_mistyped_document_loads_or_gets_a_message(tmp_path_factory, slips):
    text = CLEAN
    for place, typed in slips:
        text = text[:place] + typed + text[place + 1 :]
    try:
        outcome = load(tmp_path_factory.getbasetemp(), text).algorithm.name
    except InputError as error:
        outcome = str(error)
    assert outcome == "ppo" or "my experiment.yaml" in outcome


def test_no_break_spaces_from_a_web_page_are_spaces_outside_of_values():
    text = "kwargs:\n~~g:~9.8~\n~~names:\n~~-~a~b\n".replace("~", "\u00a0")
    assert parse_yaml(text, "pasted")[0] == {"kwargs": {"g": 9.8, "names": ["a\u00a0b"]}}
