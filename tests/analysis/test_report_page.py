"""The report in Chromium, used as a reader would use it."""

import base64
import io
import json
import shutil

import numpy as np
import polars as pl
import pytest
from browser import CHROMIUM, DRIVER, chromium, open_page, settle
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from synthetic_runs import HOSTILE_LABELS, climb, trace_of, write_run, write_with_everything

from sealegs.analysis import aggregate

pytestmark = pytest.mark.skipif(
    not (CHROMIUM and DRIVER), reason="needs chromium and chromedriver on PATH"
)

HOSTILE = (*HOSTILE_LABELS, "</script><b>", "<!--", "__proto__", "${data}", "{datum.x}'\\")
SPEEDS = {"slow": 300, "twin": 300, "fast": 100}
SEGMENT = 1000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("browser")


@pytest.fixture(scope="module")
def browser(folder):
    with chromium(folder) as browser:
        yield browser


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """`twin` repeats `slow`, and `fast` starts higher after each shift than after the last."""
    root = tmp_path_factory.mktemp("sweep")
    steps = np.arange(250, 4001, 250)
    for family, speed in SPEEDS.items():
        for seed in range(3):
            noise = np.random.default_rng([seed, speed]).normal(0, 50, (4, SEGMENT))
            starts = np.arange(4) * 8000 * (family == "fast")
            segments = [
                (label, climb(SEGMENT, speed, start, 41_694 + 100 * seed) + own)
                for label, start, own in zip(["calm", "storm"] * 2, starts, noise, strict=True)
            ]
            updates = {"step": steps, "context": (steps - 1) // SEGMENT % 2 * 2.0}
            updates["novelty"] = [7.5 if step == 2000 else None for step in steps]
            write_run(root, trace_of(segments), family=family, seed=seed, updates=updates)
    return root


@pytest.fixture(scope="module")
def report(sweep):
    return aggregate(sweep).write_report(sweep / "report.html")


@pytest.fixture(scope="module")
def hostile_report(tmp_path_factory):
    study = aggregate(write_with_everything(tmp_path_factory.mktemp("hostile"), HOSTILE))
    return study.write_report(tmp_path_factory.mktemp("report") / "hostile.html")


@pytest.fixture
def show(browser, tmp_path):
    """Open a report, alone in another folder. It must log nothing and ask for nothing."""
    copy = tmp_path / "alone.html"

    def call(report, **screen):
        open_page(browser, shutil.copyfile(report, copy), **screen)
        return browser

    browser.get("about:blank")
    browser.get_log("performance")
    yield call
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    sent = [x["params"] for x in events if x["method"] == "Network.requestWillBeSent"]
    assert {x["request"]["url"] for x in sent} - {"data:,"} == {copy.as_uri()}


def find(page, selector, text=None):
    """The first match, or the first with this text, scrolled to and drawn."""
    matches = page.find_elements("css selector", selector)
    found = next(x for x in matches if text in (None, x.get_attribute("textContent")))
    page.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
    settle(page)
    return found


def click(page, selector, text=None):
    find(page, selector, text).click()
    settle(page)


def read(page, selector, attribute=None):
    script = """return [...document.querySelectorAll(arguments[0])]
        .map(x => arguments[1] ? x.getAttribute(arguments[1]) : x.textContent)"""
    return page.execute_script(script, selector, attribute)


def pointer(page, selector, across):
    """Actions that begin with the mouse this far across a plot."""
    plot = find(page, selector)
    offset = round((across - 0.5) * plot.size["width"])
    return ActionChains(page, duration=0).move_to_element_with_offset(plot, offset, 0)


def hover(page, figure, across):
    """The steps that the tooltip names, and its values by name."""
    pointer(page, f"#{figure} .panel:not([style*=none]) .plot", across).perform()
    words = read(page, "#tooltip > small")[0].replace(",", "").split()
    values = [float(text.replace(",", "")) for text in read(page, "#tooltip b")]
    names = read(page, "#tooltip .name")
    return int(words[1]), int(words[3]), dict(zip(names, values, strict=True))


def traced(sweep, family, start, stop, seeds=range(3)):
    traces = (pl.read_ndjson(sweep / f"{family}-seed{seed}" / "traces.jsonl") for seed in seeds)
    return pytest.approx(np.mean([x["reward"][start:stop].mean() for x in traces]), rel=1e-4)


def download(page, folder, selector, text, name):
    (folder / name).unlink(missing_ok=True)
    click(page, selector, text)
    WebDriverWait(page, 30, 0.02).until(lambda _: (folder / name).exists())
    return (folder / name).read_bytes()


def line_colors(page, figure="lifetime"):
    return read(page, f"#{figure} .mark-line path:not([stroke-dasharray])", "stroke")


def test_the_finding_and_the_ranking_are_on_the_first_screen(show, report):
    page = show(report, width=390, height=844)
    assert read(page, "#finding")[0].startswith("fast leads on lifetime reward")
    best = page.find_element("css selector", "td strong")
    assert best.rect["y"] < 844
    assert best.rect["x"] + best.rect["width"] < 390
    assert read(page, "#s0 .scroll td:first-child") == ["fast", "slow", "twin"]


def test_hovering_gives_the_values_of_the_traces(show, report, sweep):
    page = show(report)
    for across in (0.1, 0.6):
        start, stop, values = hover(page, "lifetime", across)
        assert start == pytest.approx(4000 * across, abs=250)
        assert values == {family: traced(sweep, family, start, stop) for family in SPEEDS}
    assert read(page, "#tooltip > small")[0].endswith("calm")


def test_dragging_zooms_and_a_button_undoes_it(show, report, sweep):
    page = show(report)
    (first, *_), (last, *_) = hover(page, "lifetime", 0.3), hover(page, "lifetime", 0.4)
    width = find(page, "#lifetime .plot").size["width"]
    drag = pointer(page, "#lifetime .plot", 0.3).click_and_hold()
    drag.move_by_offset(round(width / 10), 0).release().perform()
    start, stop, values = hover(page, "lifetime", 0.95)
    assert first < start <= last
    assert values["fast"] == traced(sweep, "fast", start, stop)
    click(page, "#lifetime button", "Reset zoom")
    assert hover(page, "lifetime", 0.95)[0] > 3600


def test_a_hidden_family_leaves_every_figure_and_the_others_keep_their_colours(show, report):
    page = show(report)
    find(page, "#lifetime")
    slow, twin, fast = (line_colors(page)[sorted(SPEEDS).index(name)] for name in SPEEDS)
    click(page, "#lifetime .legend button", "slow")
    assert hover(page, "lifetime", 0.5)[2].keys() == {"fast", "twin"}
    find(page, "#shifts")
    assert line_colors(page, "shifts") == [fast, twin]
    find(page, "#intervals .plot")
    assert "slow" not in read(page, "#intervals .plot text")
    ActionChains(page, duration=0).double_click(
        find(page, "#shifts .legend button", "slow")
    ).perform()
    settle(page)
    assert line_colors(page, "shifts") == [slow]


def test_single_seeds_can_be_shown_and_hidden(show, report, sweep):
    page = show(report)
    click(page, "#lifetime .seeds button", "All seeds")
    assert len(line_colors(page)) == 3 + 9
    for text in ("0", "1", "Mean"):
        click(page, "#lifetime .seeds button", text)
    start, stop, values = hover(page, "lifetime", 0.7)
    assert values == {f"{x}, seed 2": traced(sweep, x, start, stop, [2]) for x in SPEEDS}


def test_each_shift_can_be_seen_by_itself(show, report, sweep):
    page = show(report)
    chooser = Select(find(page, "#shifts select"))
    assert chooser.options[2].text == "Shift 2: storm to calm, at step 2,000"
    for shift in (1, 2, 3):
        click(page, "#shifts [aria-label='Next shift']")
        start, stop, values = hover(page, "shifts", 0.3)
        at = shift * SEGMENT
        assert values["fast"] == traced(sweep, "fast", at + start, at + stop)
    pointer(page, "#by_shift .plot", 0.85).perform()
    assert read(page, "#tooltip > small") == ["Shift 3"]
    assert float(read(page, "#tooltip b")[0].replace(",", "")) == traced(sweep, "fast", 3000, 4000)


def test_identical_curves_both_show(show, report):
    from PIL import Image, ImageColor

    page = show(report)
    page.execute_script("document.styleSheets[0].insertRule('.mark-symbol {display: none}')")
    pixels = np.array(Image.open(io.BytesIO(find(page, "#lifetime .plot").screenshot_as_png)))
    counts = [
        (np.abs(pixels[..., :3] - ImageColor.getrgb(color)).max(axis=-1) < 30).sum()
        for color in line_colors(page)[1:]
    ]
    assert min(counts) > 0.4 * max(counts) > 100


def test_curves_download_as_csv(show, report, sweep, folder):
    page = show(report)
    rows = pl.read_csv(download(page, folder, "#lifetime button", "CSV", "lifetime.csv"))
    assert len(rows) == 200 * 3 * 4
    for row in rows.sample(5, seed=0).iter_rows(named=True):
        seeds = range(3) if row["run"] == "mean" else [int(row["run"][-1])]
        assert row["value"] == traced(sweep, row["family"], row["start"], row["stop"], seeds)


def test_figures_and_tables_can_be_saved_from_the_page_alone(show, report, sweep, folder):
    page = show(report)
    saved = download(page, folder, "#lifetime button", "PDF", "lifetime.pdf")
    assert saved == (sweep / "report-figures" / "lifetime.pdf").read_bytes()
    ranking = pl.read_csv(download(page, folder, "#s0 .tools button", "CSV", "ranking.csv"))
    assert ranking.row(0)[3] == traced(sweep, "fast", 0, 4000)


def test_a_heading_sorts_its_table_and_says_what_it_means(show, report):
    page = show(report)
    orders = []
    for _ in range(2):
        click(page, "#s0 th:nth-child(4) button")
        orders.append(list(map(float, read(page, "#s0 .scroll td:nth-child(4)", "data-value"))))
    assert orders[0] == sorted(orders[0]) == orders[1][::-1] != orders[1]
    pointer(page, "#s0 th:nth-child(4)", 0.4).perform()
    assert "lay below the best settled level" in read(page, "#tooltip")[0]


def test_a_single_run_has_its_shifts_its_contexts_and_a_lone_point(show, sweep, tmp_path, folder):
    page = show(aggregate(sweep / "fast-seed1").write_report(tmp_path / "run.html"))
    assert read(page, "h1") == ["fast-seed1"]
    assert "2,000: storm to calm" in read(page, "td")
    spans = pl.read_csv(
        download(page, folder, "#in_force_context button", "CSV", "in_force_context.csv")
    )
    assert spans["start", "category"].rows() == [(0, 0), (1000, 2), (2000, 0), (3000, 2)]
    ActionChains(page).move_to_element(
        find(page, "#in_force_context .plot path[fill^='#']")
    ).perform()
    assert read(page, "#tooltip b") == ["seed 1", "0", "0", "1000"]
    assert read(page, "#learner h4") == ["novelty"]
    assert hover(page, "learner", 0.9)[2] == {"fast": 7.5}
    assert find(page, "#learner .mark-symbol path").rect["width"] > 3


@pytest.mark.parametrize(("theme", "is_dark"), [("light", False), ("dark", True)])
def test_a_phone_gets_text_of_full_size_in_its_theme(show, report, theme, is_dark):
    page = show(report, width=390, theme=theme)
    find(page, "#lifetime .plot")
    assert page.execute_script("return document.documentElement.scrollWidth") <= 390
    labels = page.find_elements("css selector", "#lifetime .role-axis-label text")
    assert min(label.rect["height"] for label in labels) >= 12
    ink = labels[0].value_of_css_property("color")
    paper = find(page, "body").value_of_css_property("background-color")
    assert [int(x[5:].split(",")[0]) < 60 for x in (paper, ink)] == [is_dark, not is_dark]


def test_on_a4_every_chart_is_drawn_and_no_number_is_cut(show, report):
    page = show(report, theme="dark")
    assert not read(page, "#learner .plot svg")
    printed = page.execute_cdp_cmd("Page.printToPDF", {"paperWidth": 8.27, "paperHeight": 11.69})
    assert base64.b64decode(printed["data"]).startswith(b"%PDF")
    assert read(page, "#learner .plot svg")

    page = show(report, width=703)
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    ends = "return [...document.querySelectorAll('td')].map(x => x.getBoundingClientRect().right)"
    assert 500 < max(page.execute_script(ends)) <= 703


def test_labels_stay_text_in_legends_tooltips_data_and_downloads(show, hostile_report, folder):
    page = show(hostile_report)
    names = {label.replace("\x1b", r"\x1b").replace("\n", r"\n") for label in HOSTILE}
    assert set(read(page, "#lifetime .legend button")) == names
    assert hover(page, "lifetime", 0.5)[2].keys() == names
    assert len(set(line_colors(page))) == len(names)
    find(page, "#intervals .plot")
    assert names <= set(read(page, "#intervals .plot text"))
    for figure in ("frozen_policy", "in_force_who", "info"):
        find(page, f"#{figure} .plot")
        assert "<script>" in "".join(read(page, f"#{figure} :is(text, h4)"))
    ActionChains(page).move_to_element(find(page, "#in_force_who .plot path[fill^='#']")).perform()
    assert "<script>" in read(page, "#tooltip b")
    assert len(read(page, "script")) == 3
    assert read(page, "img, body > :not(#tooltip) b") == []
    rows = pl.read_csv(download(page, folder, "#lifetime button", "CSV", "lifetime.csv"))
    assert set(rows["family"]) == names - {"=1+1"} | {"'=1+1"}
