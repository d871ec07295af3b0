"""What a study says first, and what it says of how it was run."""

import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from commands import invoke
from synthetic_runs import trace_of, write_learner, write_run

from sealegs.analysis import aggregate
from sealegs.analysis.reporting import setup_tables
from sealegs.analysis.scoring.metrics import METRICS
from sealegs.errors import InputError

SEARCH = {
    "objective": "lifetime_reward",
    "direction": "maximize",
    "trials": 20,
    "seeds": [1000, 1001],
    "steps": 50_000,
    "families": {
        name: {
            "best_trial": 7,
            "value": 312.5,
            "settings": [
                {
                    "path": "algorithm.params.learning_rate",
                    "value": value,
                    "range": "log-uniform from 1e-05 to 0.01",
                    "at_edge": value == 0.01,
                }
            ],
        }
        for name, value in (("a", 0.0007), ("b", 0.01))
    },
}


def write_levels(root, steps=20, **families):
    """A run for each level of each family, on which the reward stays."""
    for family, levels in families.items():
        for seed, level in enumerate(levels):
            trace = trace_of([("calm", np.full(steps, level)), ("storm", np.full(steps, level))])
            write_run(root, trace, family=family, seed=seed, grants=["labels"] * (family == "told"))
    return root


def rows(table):
    return [tuple(cell.text for cell in row) for row in table.rows()]


@pytest.mark.parametrize(
    ("families", "expected"),
    [
        (
            {"a": [1, 1, 1], "b": [20, 21, 22], "c": [10, 12, 11]},
            r"b leads on lifetime reward, with 21\.0 against 11\.0 for c\. The difference is 10\.0 "
            r"\(95% interval 6\.7 to 13\.3\), which is beyond noise\.$",
        ),
        ({"a": [1, 9, 5], "b": [8, 2, 6]}, r"b leads .*interval -.* could be noise\.$"),
        ({"a": [1], "b": [2]}, r"b leads .* too few runs to tell it from noise\.$"),
        ({"a": [1, 1], "b": [2, 2]}, r"b leads .* no variation between seeds"),
        (
            {"a": [1, 3], "b": [3, 1], "c": [0, 0]},
            r"These tie on lifetime reward, at 2\.00: a, b\.$",
        ),
        ({"a": [1, 2], "told": [3, 5]}, r".*Unlike a, told was told which regime it was in\.$"),
        ({"a": [5, 6, 7], "b": [4, 5.5, 6, 30]}, r"b leads .* share is -0\.83 .*could be noise"),
        ({"a": [1, 2, 3]}, r"a scored 2\.00 on lifetime reward \(95% interval .* over 3 runs\)"),
    ],
)
def test_the_finding_says_who_leads_and_whether_that_is_noise(tmp_path, families, expected):
    assert re.match(expected, aggregate(write_levels(tmp_path, **families)).finding)


def test_the_lower_cost_leads(tmp_path):
    study = aggregate(write_levels(tmp_path, a=[5, 6], b=[1, 2]), lower_is_better=True)
    assert study.finding.startswith("b leads on lifetime reward of the negated reward per step")


def test_a_family_that_ran_for_other_steps_is_neither_ranked_nor_marked(tmp_path):
    write_levels(tmp_path, a=[1, 2])
    study = aggregate(write_levels(tmp_path, steps=10, short=[8, 9]))
    assert study.finding.startswith("No family leads.")
    study = aggregate(write_levels(tmp_path, b=[3, 5]))
    assert re.fullmatch(r"b leads .* for a\. .* Not ranked, .*: short\.", study.finding)
    assert [cell.is_best for cell in study.tables[1].columns[2].cells] == [False, True, False]


@pytest.mark.parametrize("name", ["ppo", "ppo-normalize_observations=true-learning_rate=0.0003-x="])
def test_the_terminal_gets_the_finding_and_one_table_in_80_columns(tmp_path, name):
    for index in range(4):
        for seed in range(3):
            write_learner(tmp_path, f"{name}{index}", seed, 40 - 10 * index, level=41_694, steps=99)
    lines = invoke("aggregate", tmp_path).splitlines()
    assert lines[0].startswith(f"{name}3 leads")
    assert max(map(len, lines)) <= 80
    assert len(lines) <= 20
    (rule,) = [number for number, line in enumerate(lines) if "──" in line]
    assert [line.split()[0][-1] for line in lines[rule + 1 : rule + 5]] == list("3210")
    assert "*" in lines[rule + 1]


def test_latex_has_the_chosen_columns_with_the_best_first_and_bold(tmp_path):
    study = aggregate(write_levels(tmp_path, a=[1], b=[3]))
    text = study.render("latex", columns=["regime.storm", "difference", "undiscounted_reward"])
    assert text.count(r"\begin{table}") == 1
    assert (
        "b & \\textbf{3.00} & 2.00 & \\textbf{120.0} \\\\\n\\addlinespace\na & 1.00 & n/a & 40"
        in text
    )
    with pytest.raises(InputError, match="columns: is for table, markdown and latex"):
        study.render("csv", columns="regret")


def test_the_csv_has_every_table(tmp_path):
    for seed in range(2):
        trace = trace_of([("calm", [1 + seed] * 2), ("storm", [5, 5])], info={"cost": [1, 1, 2, 4]})
        write_run(tmp_path, trace, seed=seed)
    study = aggregate(tmp_path)
    table = pl.read_csv(study.render("csv").encode())
    assert table.drop_nulls("regime_id")["metric", "regime_id", "mean"].rows() == [
        ("regime_per_configuration_reward", "calm", 1.5),
        ("regime_per_configuration_reward", "storm", 5),
        ("regime_info.cost", "calm", 1),
        ("regime_info.cost", "storm", 3),
    ]
    columns = [x for each in study.tables for x in each.columns if x.key != "runs"]
    shown = {cell.value for column in columns for cell in column.cells} - {None}
    assert shown <= {*table["mean"], *table["iqm"]}


def test_every_metric_is_defined_and_a_new_one_by_its_description(tmp_path, monkeypatch):
    study = aggregate(write_levels(tmp_path, a=[1, 2], told=[3, 5]))
    columns = [column for table in study.tables[:2] for column in table.columns]
    assert [x.title for x in columns if not x.definition] == ["Family", "Runs"] * 2

    new = replace(METRICS["regret"], name="waste", title="Waste", description="What was spilt.")
    monkeypatch.setitem(METRICS, "waste", new)
    study = aggregate(tmp_path)
    vars(study)["scores"] = study.scores.with_columns(waste=pl.Series([1.0, 2, 3, 4]))
    (column,) = [x for table in study.tables for x in table.columns if x.key == "waste"]
    assert (column.definition, column.cells[0].is_best) == ("What was spilt.", True)


def test_the_setup_has_the_schedule_the_differing_settings_and_the_provenance(tmp_path):
    regimes = [{"regime_id": "calm"}, {"regime_id": "storm", "duration_steps": 10, "wind": 3}]
    for family, rate in (("a", 0.1), ("b", 0.1), ("c", 0.5)):
        for seed in (0, 1, 2, 7):
            params = {"seed": seed, "learning_rate": rate, "password": f"hunter2{family}"}
            config = {"algorithm": {"name": "ppo", "params": params}}
            config["regime"] = {"params": {"schedule": {"regimes": regimes}}}
            path = (
                write_learner(tmp_path, family, seed, 2, steps=10, config=config) / "summary.json"
            )
            more = {"versions": {"jax": "0.9"}, "git_commit": "abc" if family == "c" else "def"}
            path.write_text(json.dumps(json.loads(path.read_text()) | more))
    study = aggregate(tmp_path)
    (schedule,) = setup_tables.schedule_tables(study)
    assert rows(schedule)[1] == ("storm", "wind: 3", "10\N{EN DASH}20, 30\N{EN DASH}40")
    differing, shared = map(rows, setup_tables.settings_tables(study))
    path = "algorithm.params.learning_rate"
    assert differing == [(path, "0.1", "a, b"), (path, "0.5", "c")]
    assert ("algorithm.params.seed", "the run's seed") in shared
    assert ("algorithm.params.password", "<credential>") in shared
    assert rows(setup_tables.provenance_table(study)) == [
        *(("Seeds", "0 to 2, 7"), ("Commit", "def (a, b)")),
        *(("Commit", "abc (c)"), ("jax", "0.9")),
    ]


def test_a_search_is_shown_and_its_trials_are_no_runs(tmp_path):
    write_levels(tmp_path, a=[1, 2], b=[3, 5])
    write_levels(tmp_path / "search" / "a", a=[0, 0, 99])
    (tmp_path / "sweep.json").write_text("{}")
    (tmp_path / "search.json").write_text(json.dumps(SEARCH))
    study = aggregate(tmp_path)
    assert len(study.scores) == 4
    assert study.cautions[0].startswith("The search for b ended at the edge of the range of algo")
    page = study.write_report("report.html").read_text(encoding="utf-8")
    for text in (" ".join(repr(study).split()), page):
        assert "20 trials of 50,000 steps on seeds 1000, 1001" in text
    assert "a: learning_rate 0.0007" in repr(study)
    assert "log-uniform from 1e-05 to 0.01 (at its edge)" in page
    assert list(aggregate(tmp_path / "a-seed0").searches[0].families) == ["a"]

    (tmp_path / "search.json").write_text(json.dumps(SEARCH | {"trials": "many"}))
    with pytest.raises(InputError, match=r"search\.json: trials: "):
        aggregate(tmp_path).render()
