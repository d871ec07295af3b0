import csv
import io
import json
import re

import pytest
from synthetic_runs import HOSTILE_LABELS, write_learner

from sealegs.analysis import aggregate


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    root = tmp_path_factory.mktemp("sweep")
    for family in HOSTILE_LABELS:
        for seed in range(2):
            write_learner(root, family, seed, 20, steps=100, labels=HOSTILE_LABELS[:4])
    return root


@pytest.fixture(scope="module")
def study(sweep):
    return aggregate(sweep)


def test_labels_stay_text_in_the_terminal(sweep, sealegs_command):
    done = sealegs_command("aggregate", sweep)
    assert done.returncode == 0, done.stderr
    for label in ("<script>", "=1+1", "a_b&c", "日本", "[bold]x|y", r"red\x1b[31m\nline"):
        assert label in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


def test_a_narrow_terminal_splits_a_table_and_cuts_no_figure(
    study, sweep, sealegs_command, command_environment, monkeypatch
):
    monkeypatch.setitem(command_environment, "COLUMNS", "70")
    shown = sealegs_command("aggregate", sweep, "--all").stdout
    assert max(map(len, shown.splitlines())) <= 70
    for column in study.tables[0].columns[1:]:
        assert all(line in shown for cell in column.cells for line in (cell.text, *cell.details))


def test_no_cell_of_a_csv_file_is_a_formula(sweep, sealegs_command, tmp_path):
    done = sealegs_command("aggregate", sweep, "--format", "csv", "--scores", "out/scores.csv")
    for text in (done.stdout, (tmp_path / "out" / "scores.csv").read_text(encoding="utf-8")):
        rows = list(csv.DictReader(io.StringIO(text)))
        assert {row["family"] for row in rows} == {*HOSTILE_LABELS, "'=1+1"} - {"=1+1"}
        assert not any(cell.startswith("=") for row in rows for cell in row.values())
        assert {row["protocol"] for row in rows} == {"sustained"}
    assert min(float(row["lifetime_reward"]) for row in rows) > 0


def test_labels_stay_text_in_latex(study):
    text = study.render("latex")
    for escaped in (r"\textless{}script\textgreater{}", r"a\_b\&c", "日本", r"{[}bold{]}x"):
        assert escaped in text
    assert r"\input" not in text
    for spec, body in re.findall(
        r"\\begin\{tabular\}\{(\w+)\}\n(.*?)\\bottomrule", text, re.DOTALL
    ):
        rows = [line for line in body.splitlines() if line.endswith(r"\\")]
        assert [len(re.split(r"(?<!\\)&", row)) for row in rows] == [len(spec)] * len(rows)
        assert len(rows) == 1 + len(HOSTILE_LABELS)


def test_labels_stay_text_in_markdown(study):
    from markdown_it import MarkdownIt

    page = MarkdownIt().enable("table").render(study.render("markdown"))
    for label in ("&lt;script&gt;", "a_b&amp;c", "[bold]x|y"):
        assert f">{label}</td>" in page
    assert "<script>" not in page


def test_json_holds_the_labels_as_they_are_and_the_same_figures(study, sweep, sealegs_command):
    document = json.loads(sealegs_command("aggregate", sweep, "--format", "json").stdout)
    families = {family["family"]: family for family in document["families"]}
    assert families.keys() == set(HOSTILE_LABELS)
    expected = study.metrics.filter(family="日本", metric="regret").row(0, named=True)
    assert families["日本"]["metrics"]["regret"]["mean_low"] == expected["mean_low"]
    assert len(document["runs"]) == 2 * len(HOSTILE_LABELS)


@pytest.mark.parametrize("format", ["table", "csv", "markdown", "latex"])
def test_one_run_is_shown_in_every_format_with_its_protocol(sweep, sealegs_command, format):
    done = sealegs_command("metrics", sweep / "日本-seed0", "--format", format)
    assert done.returncode == 0, done.stderr
    assert "sustained" in done.stdout
    assert "=1+1" in done.stdout


def test_a_cut_line_is_a_notice_and_damage_is_an_error(tmp_path, sealegs_command):
    trace = write_learner(tmp_path, "ppo", 0, 20, steps=50, status="stopped") / "traces.jsonl"
    lines = trace.read_bytes().splitlines(keepends=True)
    trace.write_bytes(b"".join(lines)[:-30])
    done = sealegs_command("aggregate", ".", "--format", "json")
    assert json.loads(done.stdout)["runs"][0]["steps"] == 199
    assert done.stderr.count("cut short") == 1

    trace.write_bytes(b"".join([*lines[:6], lines[6][:-30], *lines[7:]]))
    done = sealegs_command("aggregate", ".")
    assert done.returncode == 2
    assert "traces.jsonl:7: " in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["metrics"], "use `sealegs aggregate`"),
        (["aggregate", "--tail-fraction", "2"], "--tail-fraction: must be"),
        (["aggregate", "--columns", "regrett"], "--columns: 'regrett' is not a column. Did you"),
        (["report", "--output", "traces.jsonl"], "must end in .html"),
    ],
)
def test_bad_arguments_end_with_status_two(sweep, sealegs_command, arguments, message):
    done = sealegs_command(*arguments, sweep)
    assert done.returncode == 2
    assert message in done.stderr
