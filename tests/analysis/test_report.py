import base64
import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from synthetic_runs import HOSTILE_LABELS, climb, trace_of, write_learner, write_run

from sealegs.analysis import MemoryRun, aggregate

REGIMES = HOSTILE_LABELS[:3]
FIGURES = {
    *("lifetime", "shifts", "intervals", "frozen_policy", "reward_terms", "info", "learner"),
    "layers_dormant_share",
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("sweep")
    steps = np.arange(50, 601, 50)
    updates = {"step": steps, "kl": 1 / steps, "<b>": steps, "dormant_share/actor/0": steps / 1e3}
    evaluations = [
        {
            "step": 200 * stage,
            "occasion": "segment" if stage else "start",
            "trained_on": trained_on,
            "regime_id": regime,
            "score": float(regime == trained_on),
        }
        for stage, trained_on in enumerate([None, *REGIMES])
        for regime in REGIMES
    ]
    for index, family in enumerate(HOSTILE_LABELS):
        for seed in range(2):
            curve = climb(200, 10 + 10 * index + seed)
            values = {name: np.tile(curve, 3) for name in REGIMES}
            trace = trace_of([(n, curve) for n in REGIMES], info=values, reward_components=values)
            rest = {"updates": updates, "evaluations": evaluations, "labels_only": index == 0}
            write_run(root, trace, family=family, seed=seed, **rest)
    return aggregate(root)


@pytest.fixture(scope="module")
def report(study, tmp_path_factory):
    return study.write_report(tmp_path_factory.mktemp("report") / "study.html")


@pytest.fixture(scope="module")
def page(report, tmp_path_factory):
    """The report, alone in another folder, open in Chromium."""
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    from selenium import webdriver

    folder = tmp_path_factory.mktemp("browser")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        "--window-size=1000,900",
    ]
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*flags, f"--user-data-dir={folder / 'profile'}", *["--no-sandbox"] * as_root):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.get(shutil.copyfile(report, folder / "alone.html").as_uri())
        yield browser


def test_the_page_draws_every_figure_and_asks_for_nothing(page):
    figures = page.find_elements("css selector", "figure")
    assert {figure.get_attribute("id") for figure in figures} == FIGURES
    for figure in figures:
        assert figure.find_element("css selector", "svg").size["height"] > 100
    assert page.get_log("browser") == []
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert page.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_labels_stay_text_in_the_page(page):
    assert page.find_elements("css selector", "script, img, b") == []
    for selector in ("table", "#lifetime", "#intervals", "#frozen_policy"):
        text = page.find_element("css selector", selector).get_attribute("textContent")
        assert all(label in text for label in ("<script>", "=1+1", "a_b&c", "日本", "constructor"))


def test_a_family_has_one_colour_throughout(page):
    pairs = page.execute_script(
        """return [...document.querySelectorAll('.mark-line path, .role-mark.mark-symbol path')]
            .map(mark => [mark.getAttribute('aria-label').match(/family: ([^;]*)/)[1],
                          mark.getAttribute('stroke') ?? mark.getAttribute('fill')])"""
    )
    distinct = set(map(tuple, pairs))
    assert len(distinct) == len({color for _, color in distinct}) == len(HOSTILE_LABELS)


def test_a_figure_can_be_saved_from_the_page_alone(page, report):
    address = page.find_element("css selector", "[download='lifetime.pdf']").get_attribute("href")
    on_disk = report.with_name("study-figures") / "lifetime.pdf"
    assert base64.b64decode(address.partition(",")[2]) == on_disk.read_bytes()


def test_every_figure_is_also_svg_and_pdf_and_says_labels_only(report):
    folder = report.with_name("study-figures")
    assert {path.stem for path in folder.iterdir()} == FIGURES
    for name in FIGURES:
        assert "(labels only for some families)" in "".join(
            ElementTree.parse(folder / f"{name}.svg").getroot().itertext()
        )
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_the_charts_are_valid_altair_objects(study):
    assert study.charts.keys() == FIGURES
    for chart in study.charts.values():
        assert "vega-lite" in chart.to_dict(validate=True)["$schema"]


def test_the_size_does_not_grow_with_the_length_of_the_runs(tmp_path):
    sizes = []
    for steps in (1000, 30_000):
        root = tmp_path / str(steps)
        for seed in range(2):
            updates = {"step": np.arange(1, 4 * steps, 20), "kl": np.sin(np.arange(steps // 5))}
            write_learner(root, "ppo", seed, steps / 10, steps=steps, updates=updates)
        sizes.append(aggregate(root).write_report(root / "report.html").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0]


def test_the_smallest_run_has_a_report(tmp_path):
    page = aggregate(MemoryRun(trace_of([("only", [1])]))).write_report(tmp_path / "one.html")
    assert 'id="lifetime"' in page.read_text(encoding="utf-8")
