import json
import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic_runs import HOSTILE_LABELS, trace_of, write_learner, write_run, write_with_everything

from sealegs.analysis import MemoryRun, aggregate
from sealegs.analysis.reporting.drawing import svg_drawer
from sealegs.analysis.reporting.figures import rounded, study_figures
from sealegs.analysis.reporting.labels import wrapped_labels
from sealegs.errors import InputError

FIGURES = {
    *("lifetime", "shifts", "by_shift", "intervals", "frozen_policy", "reward_terms", "info"),
    *("learner", "layers_dormant_share", "in_force_who"),
}
GRID = [
    f"ppo-normalize_observations=true-learning_rate={x}-minibatch_size=64" for x in (1e-5, 2e-5)
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return aggregate(write_with_everything(tmp_path_factory.mktemp("x"), [*HOSTILE_LABELS, *GRID]))


@pytest.fixture(scope="module")
def folder(study, tmp_path_factory):
    page = study.write_report(tmp_path_factory.mktemp("report") / "study.html")
    return page.with_name("study-figures")


def page_data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text(encoding="utf-8"))[1])


def test_every_figure_is_a_column_wide_and_legible_and_says_labels_only(folder):
    assert {path.stem for path in folder.iterdir()} == FIGURES
    for name in FIGURES:
        svg = ElementTree.parse(folder / f"{name}.svg").getroot()
        assert "(labelsonlyforsomefamilies)" in "".join(svg.itertext()).replace(" ", "")
        assert svg.get("width") == "234pt"
        scale = 234 / float(svg.get("viewBox").split()[2])
        sizes = [float(x.get("font-size")[:-2]) for x in svg.iter() if x.get("font-size")]
        assert min(sizes) * scale >= 7, name
        assert re.search(rb"/MediaBox \[0 0 234 ", (folder / f"{name}.pdf").read_bytes())


def test_long_grid_labels_stay_distinct_on_paper(folder):
    for name in ("lifetime", "intervals"):
        text = "".join(ElementTree.parse(folder / f"{name}.svg").getroot().itertext())
        assert all(f"learning_rate={rate}" in text for rate in (1e-5, 2e-5))


@given(st.lists(st.text("ab-=,…1e", max_size=30), unique=True), st.integers(3, 12))
def test_any_labels_fit_and_stay_distinct(labels, width):
    shown = wrapped_labels(labels, width).values()
    assert len({text.replace("\n", "") for text in shown}) == len(labels)
    assert all(len(line) <= width for text in shown for line in text.split("\n"))


@given(st.floats(-1e12, 1e12), st.floats(1e-9, 1e3))
def test_rounding_keeps_what_varies(level, spread):
    values = level + max(spread, abs(level) * 1e-8) * np.array([0, 0.37, 1, np.nan])
    *kept, absent = rounded(values)
    assert kept == pytest.approx(values[:3], abs=np.ptp(values[:3]) / 1000, rel=0)
    assert absent is None


def test_the_charts_are_valid_altair_objects_that_can_be_changed_and_saved(study, tmp_path):
    assert study.charts.keys() == FIGURES
    for chart in study.charts.values():
        assert "vega-lite" in chart.to_dict(validate=True)["$schema"]
    study.charts["lifetime"].properties(width=400, title="").save(tmp_path / "own.svg")
    assert "mark-line" in (tmp_path / "own.svg").read_text(encoding="utf-8")


def test_a_family_keeps_its_colour_among_other_families(study, folder, tmp_path):
    alone = aggregate(write_learner(tmp_path, "日本", 0, 5, steps=20)).write_report("one.html", 6.5)
    (family,) = page_data(alone)["families"]
    others = page_data(folder.with_name("study.html"))["families"]
    assert [x["name"] for x in others if x["color"] == family["color"]] == ["日本"]
    svg = (tmp_path / "one-figures" / "lifetime.svg").read_text(encoding="utf-8")
    assert family["color"] in svg
    assert 'width="468pt"' in svg


def test_the_size_does_not_grow_with_the_length_of_the_runs(tmp_path):
    sizes = []
    for steps, shifts in ((200, 60), (2000, 60), (200, 240)):
        root, total = tmp_path / f"{steps}-{shifts}", steps * shifts
        for seed in range(2):
            marks = np.arange(1, total, 20)
            updates = {"step": marks, "kl": np.sin(marks), "context": marks % 7}
            rest = {"updates": updates, "labels": ["calm", "storm"] * (shifts // 2)}
            write_learner(root, "ppo", seed, steps / 10, steps=steps, **rest)
        figures = page_data(aggregate(root).write_report(root / "report.html"))["figures"]
        sizes.append(len(json.dumps(figures)))
    assert max(sizes) < 1.15 * sizes[0]


def test_a_category_is_never_averaged_however_often_it_changes(tmp_path):
    steps = np.arange(1, 1201)
    context = np.where(steps % 5 == 0, 4, np.where(steps <= 600, 0, 2))
    updates = {"step": steps, "context": context, "expert_id": context, "safe": steps > 300}
    write_run(tmp_path, trace_of([("a", np.ones(1200))]), updates=updates)
    figures = {figure.name: figure for figure in study_figures(aggregate(tmp_path))}
    assert "learner" not in figures
    for name, stops, categories in (
        ("context", [600, 1200], ["0", "2"]),
        ("expert_id", [600, 1200], ["0", "2"]),
        ("safe", [300, 1200], ["false", "true"]),
    ):
        strip = figures[f"in_force_{name}"].panels[0].rows[0]
        assert (strip["stop"], strip["category"]) == (stops, categories)
    assert "commonest" in figures["in_force_context"].caption


def test_a_chart_that_cannot_be_drawn_says_why():
    with svg_drawer() as draw, pytest.raises(RuntimeError, match=r"(?s)not drawn.*Invalid spec"):
        list(draw([{"mark": "point"}, {}]))


def test_the_smallest_run_has_a_report(tmp_path):
    study = aggregate(MemoryRun(trace_of([("only", [1])]), updates=pl.DataFrame({"step": [1]})))
    assert 'id="lifetime"' in study.write_report("one.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="figure_width: must be from 2 to 20"):
        study.write_report("one.html", figure_width=float("nan"))
