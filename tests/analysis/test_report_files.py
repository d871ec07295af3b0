from pathlib import Path

import pytest
from experiments import experiment, regime, train

from sealegs.analysis.report_files import remove_report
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


def test_someone_elses_page_is_neither_replaced_nor_removed():
    (page := Path("report.html")).write_text("<title>Quarterly figures</title>")
    with pytest.raises(InputError, match="exists and is not a Sealegs report"):
        train(experiment()).write_report(page)
    remove_report(page)
    assert page.read_text() == "<title>Quarterly figures</title>"
