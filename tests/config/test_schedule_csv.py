"""Schedules from CSV files, as spreadsheets save them."""

import csv

import pytest
from experiments import experiment, train
from hypothesis import given
from hypothesis import strategies as st

from sealegs.config import ScheduleConfig
from sealegs.config.parsing.spreadsheet import number
from sealegs.errors import InputError
from sealegs.training.setup.resolve import compile_experiment

CLEAN = "date,season,level,crew\n1 Jan,été,0.5,1200\n2 Jan,été,-1.25,7\n3 Jan,冬,2,8\n"
NAMED = {"label_column": "season", "axes": ["level", "crew"]}


def read(folder, text, **options):
    file = folder / "past conditions.csv"
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    section = {"path": str(file), "steps_per_row": 10, **options}
    entries = ScheduleConfig.from_dict({"csv": section}).expand().regimes
    return [(entry.regime_id, entry.axes) for entry in entries]


def levels(folder, text, **options):
    return [axes.get("level") for _, axes in read(folder, text, **options)]


SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR, and no last line end": CLEAN.strip().replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("-1.25", '"-1,25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces and case": CLEAN.replace(",", " , ").replace("level", "Level"),
    "title and empty rows": "Depot 4,,,\n,,,\n" + CLEAN.replace("\n", "\n\n") + ",,,\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "formatted numbers": CLEAN.replace("0.5", "50%")
    .replace("1200", '"1,200"')
    .replace("-", "\u2212"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_usual_form_gives_the_same_schedule(tmp_path, form):
    assert read(tmp_path, SAVED[form], **NAMED) == [
        ("été", {"level": 0.5, "crew": 1200}),
        ("été", {"level": -1.25, "crew": 7}),
        ("冬", {"level": 2, "crew": 8}),
    ]


def test_by_default_every_column_is_an_axis_and_equal_rows_share_a_label(tmp_path):
    text = "wet,variant,mix.a,mix.b\nTRUE,north,1,3\nfalse,south,2,2\nyes,north,1,3\n"
    north = ("row_1", {"wet": True, "variant": "north", "mix": {"a": 1, "b": 3}})
    south = ("row_2", {"wet": False, "variant": "south", "mix": {"a": 2, "b": 2}})
    assert read(tmp_path, text) == [north, south, north]


def test_a_range_of_rows_and_renamed_columns(tmp_path):
    chosen = read(tmp_path, CLEAN + "Total,,n/a,\n", axes={"size": "crew"}, first_row=2, last_row=3)
    assert chosen == [("row_2", {"size": 7}), ("row_3", {"size": 8})]


def test_empty_cells_can_hold_the_value_above_or_leave_the_axis_out(tmp_path):
    text = "day,level\n1,5\n2,\n3,\n4,6\n"
    assert levels(tmp_path, text, empty_cells="hold") == [5, 5, 5, 6]
    assert levels(tmp_path, text, empty_cells="hold", first_row=3) == [5, 6]
    assert levels(tmp_path, text, empty_cells="starting_value") == [5, None, None, 6]


def test_a_lone_column_may_have_decimal_commas(tmp_path):
    assert levels(tmp_path, "level\n9,8\n3\n24,79\n") == [9.8, 3, 24.79]


def test_an_ambiguous_number_needs_the_decimal_mark(tmp_path):
    text = "day;level\n1;1.250\n2;3\n"
    with pytest.raises(
        InputError, match=r":2: column 'level': '1.250' is 1.25 or 1250. Set decimal"
    ):
        levels(tmp_path, text)
    assert levels(tmp_path, text, decimal=".") == [1.25, 3]
    assert levels(tmp_path, text, decimal=",") == [1250, 3]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "expected a header, and rows"),
        ("1,2\n3,4\n", {}, ":1: expected a header that names the columns"),
        ("a,level\n1,2\n3,n/a\n", {}, ":3: column 'level': 'n/a' is text among numbers"),
        ("a,level\n1,2\n3,\n", {}, ":3: column 'level': the cell is empty"),
        ("level\n1\n\n3\n", {}, ":3: column 'level': the cell is empty"),
        ("a,level\n1,2\n3,4\n5,6,7\n", {}, ":4: 3 cells under a header of 2"),
        ('a,level\n1,"2\n3,4\n', {}, ":2: not valid CSV"),
        ("a;level\n0.5;0,5\n", {}, "'0.5' has a decimal point, and '0,5' a decimal comma"),
        ("level,Level\n1,2\n", {}, "2 columns called"),
        (
            CLEAN + "Total,,1.25,1215\n",
            NAMED,
            ":5: 'Total' looks like a row of totals.*last_row: 3",
        ),
        (CLEAN, {"axes": ["levle"]}, "csv.axes.levle: .* no column 'levle'. Did you mean 'level'"),
        (CLEAN, {"last_row": 4}, "csv.last_row: .* has only 3 rows"),
        (CLEAN, {"steps_per_row": None}, "csv.steps_per_row: give either this or a column"),
        (
            "duration_steps,a\n5,1\n0,2\n",
            {"steps_per_row": None},
            r"csv:3: regimes.1.duration_steps",
        ),
        (b"PK\x03\x04\x14\x00\x00\x00", {}, "Save it as UTF-8"),
        ("level\n" + "1\n" * 100_001, {}, "100,001 regimes are more than the limit"),
    ],
    ids=range(16),
)
def test_a_file_that_cannot_be_trusted_is_refused_with_its_line(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **options)


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_number_reads_back(value, decimal):
    assert number(repr(value).replace(".", decimal), decimal) == value


@given(
    rows=st.lists(
        st.tuples(
            st.text("aß,;\"'= 日", min_size=1).map(lambda x: f"<{x}>"), st.integers(-999, 999)
        ),
        min_size=1,
        max_size=5,
    ),
    separator=st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_saves_reads_back(tmp_path_factory, rows, separator):
    file = tmp_path_factory.getbasetemp() / "written.csv"
    with file.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows([("regime_id", "level"), *rows])
    assert read(file.parent, file.read_bytes()) == [(label, {"level": x}) for label, x in rows]


def test_a_run_follows_a_file_beside_its_schedule_and_needs_it_no_more(tmp_path):
    folder = tmp_path / "my schedules"
    folder.mkdir()
    (folder / "last year.csv").write_text("regime_id;duration_steps;level\na;28;0,5\na;50;2\nb;1;3")
    (folder / "schedule.yaml").write_text("csv: last year.csv")
    section = {"provider": "scheduled", "params": {"schedule": "my schedules/schedule.yaml"}}
    config = compile_experiment(experiment(regime=section, evaluation={"steps": 2}))
    (folder / "last year.csv").unlink()
    result = train(config.to_dict())
    assert result.trace["reward"].to_list() == [0.5] * 28 + [2] * 50 + [3] * 50
    assert result.evaluations["step"].unique().sort().to_list() == [0, 78, 128]


def test_a_value_that_the_world_refuses_is_traced_to_its_line(tmp_path):
    (tmp_path / "past.csv").write_text("length\n0.5\n-1\n")
    schedule = {"csv": {"path": "past.csv", "steps_per_row": 5}, "shuffle": {"seed": 1}}
    with pytest.raises(InputError, match=r"past\.csv:3: .*length: must be above 0"):
        train(experiment("CartPole-v1", regimes=schedule))
