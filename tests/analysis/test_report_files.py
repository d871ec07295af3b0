from pathlib import Path

import pytest
from commands import invoke
from experiments import experiment, regime, train

from sealegs.analysis.reporting.report_files import remove_report
from sealegs.errors import InputError


def figures():
    return {path.name for path in Path("report-figures").iterdir()}


def test_a_report_replaces_an_earlier_one_with_its_figures_and_nothing_else():
    shifting = train(experiment(regimes=[regime("low", 64), regime("high", level=2)]))
    shifting.write_report("report.html")
    assert "shifts.pdf" in figures()
    Path("report-figures/mine.svg").write_text("mine")

    train(experiment()).write_report("report.html")
    assert {"lifetime.pdf", "mine.svg"} <= figures()
    assert not {"shifts.pdf", "shifts.svg"} & figures()

    remove_report(Path("report.html"))
    assert figures() == {"mine.svg"}
    assert not Path("report.html").exists()


@pytest.mark.parametrize("name", ["lifetime.svg", "lifetime.pdf"])
def test_someone_elses_figure_is_neither_replaced_nor_removed(name):
    result = train(experiment())
    result.write_report("report.html")
    (figure := Path("report-figures", name)).write_text("mine")
    with pytest.raises(InputError, match=f"{name} exists and is not a figure"):
        result.write_report("report.html")
    remove_report(Path("report.html"))
    assert figures() == {name}
    assert figure.read_text() == "mine"


def test_figures_are_replaced_after_their_page_was_deleted():
    result = train(experiment())
    result.write_report("report.html").unlink()
    assert result.write_report("report.html").is_file()


def test_the_unmarked_figures_of_the_first_release_are_known_by_their_page():
    Path("report-figures").mkdir()
    Path("report-figures/lifetime.svg").write_text("old")
    Path("report.html").write_text(
        '<title>Sealegs report</title><figure id="lifetime">'
        '<a href="data:image/svg+xml;base64,b2xk"><a download="scores.csv" href="data:">'
    )
    train(experiment()).write_report("report.html")
    assert b"Sealegs" in Path("report-figures/lifetime.svg").read_bytes()


def test_scores_replace_only_earlier_scores():
    traced = {"info_keys": ["hoard"]}
    train(experiment("worlds:Hoarder", trace=traced), "runs")
    for _ in range(2):
        invoke("aggregate", "runs", "--scores", "scores.csv")
    annotated = Path("scores.csv").read_text().replace("\n", ",notes\n")
    for text in ("day,price\n1,2\n", "run,family,task,seed\n", annotated):
        (mine := Path("conditions.csv")).write_text(text)
        with pytest.raises(InputError, match=r"conditions\.csv exists and is not a table"):
            invoke("aggregate", "runs", "--scores", mine)
        assert mine.read_text() == text


def test_someone_elses_page_is_neither_replaced_nor_removed():
    (page := Path("report.html")).write_text("<title>Sealegs report: my notes</title>")
    with pytest.raises(InputError, match="exists and is not a Sealegs report"):
        train(experiment()).write_report(page)
    remove_report(page)
    assert page.read_text() == "<title>Sealegs report: my notes</title>"
