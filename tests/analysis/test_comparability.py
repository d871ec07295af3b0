import json

import numpy as np
import polars as pl
import pytest
from experiments import experiment, regime, train
from synthetic_runs import trace_of, write_learner, write_run

from sealegs.analysis import MemoryRun, aggregate
from sealegs.errors import InputError

COMPARISON = ["difference", "probability_of_improvement"]
ENV = {"id": "plant:make", "kwargs": {"price": 1}}


def write_family(root, family, level, seeds=(0, 1), code="old", **config):
    trace = trace_of([(x, np.full(50, level)) for x in "ab"], info={"cost": np.full(100, level)})
    for seed in seeds:
        folder = write_run(root, trace, family=family, seed=seed, config={"env": ENV} | config)
        summary = json.loads((folder / "summary.json").read_text())
        summary["inputs"] = {"modules": {"plant": code}, "world": ["plant"]}
        (folder / "summary.json").write_text(json.dumps(summary))


CHANGES = {
    "plant": {"code": "new"},
    "env.kwargs.price": {"env": ENV | {"kwargs": {"price": 3}}},
    "env.id": {"env": ENV | {"id": "plant:other"}},
    "env.wrappers": {"env": ENV | {"wrappers": [{"id": "ClipReward"}]}},
    "reward.spec": {"reward": {"spec": {"name": "mine"}}},
    "the schedule": {"regime": {"params": {"schedule": {"regimes": [{"regime_id": "a"}]}}}},
}


@pytest.mark.parametrize("name", CHANGES)
def test_families_in_different_worlds_are_not_compared(tmp_path, name):
    write_family(tmp_path, "first", 1.25)
    write_family(tmp_path, "other", 3.75, **CHANGES[name])
    write_family(tmp_path, "same", 1.0)
    study = aggregate(tmp_path)
    assert study.metrics.filter(family="other").select(COMPARISON).unique().rows() == [(None, None)]
    same = study.metrics.filter(family="same", metric="lifetime_reward")
    assert same["difference"].item() == -0.25
    assert study.scores["regret"].to_list() == [0, 0, 0, 0, 0.25, 0.25]
    assert f"world 2 (other) differs from another in {name}" in " ".join(study.cautions)
    assert aggregate(tmp_path, reference="first").scores["regret"].to_list()[2:4] == [None, None]


@pytest.mark.parametrize("name", [name for name in CHANGES if name != "the schedule"])
def test_one_familys_runs_in_different_worlds_are_not_pooled(tmp_path, name):
    write_family(tmp_path, "rule", 1.25)
    write_family(tmp_path, "rule", 3.75, seeds=[2], **CHANGES[name])
    rows = aggregate(tmp_path).metrics.filter(metric="lifetime_reward")
    assert rows.select("family", "mean", "difference").rows() == [
        ("rule", 1.25, None),
        ("rule (world 2)", 3.75, None),
    ]


def test_a_schedule_that_was_edited_between_seeds_is_another_world(tmp_path):
    for seeds, wind in (([0, 1], 1), ([2, 3], 5)):
        schedule = {"regimes": [{"regime_id": "a", "wind": wind}]}
        write_family(tmp_path, "rule", wind, seeds, regime={"params": {"schedule": schedule}})
    assert aggregate(tmp_path).families["family"].to_list() == ["rule", "rule (world 2)"]


def test_preprocessing_and_seeds_make_no_other_world(tmp_path):
    write_family(tmp_path, "plain", 1, env=ENV | {"kwargs": {"demand_seed": 1}})
    wrappers = [{"id": "FrameStackObservation", "kwargs": {"stack_size": 4}}]
    write_family(tmp_path, "stacked", 2, env=ENV | {"kwargs": {}, "wrappers": wrappers})
    assert aggregate(tmp_path).scores["regret"].to_list() == [1, 1, 0, 0]


def test_different_rewards_can_be_compared_on_a_traced_key(tmp_path):
    write_family(tmp_path, "plain", 1)
    write_family(tmp_path, "shaped", 3, **CHANGES["reward.spec"])
    differences = aggregate(tmp_path, signal="cost").metrics.filter(family="shaped")
    differences = dict(differences.select("metric", "difference").rows())
    assert (differences["lifetime_reward"], differences["undiscounted_reward"]) == (2, None)


@pytest.mark.parametrize("state", ["damaged", "missing"])
@pytest.mark.parametrize("include_unfinished", [False, True])
def test_a_cut_or_deleted_trace_is_never_scored(tmp_path, state, include_unfinished):
    for seed in range(2):
        train(experiment(steps=640, run={"seed": seed, "name": f"s{seed}"}), tmp_path)
    trace = tmp_path / "s1" / "traces.jsonl"
    trace.write_text("".join(trace.read_text().splitlines(keepends=True)[:300]))
    if state == "missing":
        trace.unlink()
    study = aggregate(tmp_path, include_unfinished=include_unfinished)
    assert study.families.select("runs", state).rows() == [(1, 1)]
    assert f"1 {state}" in study.render()
    with pytest.raises(InputError, match=r"No run can be scored: .*traces\.jsonl"):
        aggregate(trace.parent)


def test_a_cut_trace_without_its_summary_is_unfinished(tmp_path):
    train(experiment(steps=640), tmp_path)
    (tmp_path / "run" / "summary.json").unlink()
    assert aggregate(tmp_path).scores["status"].item() == "finished"
    trace = tmp_path / "run" / "traces.jsonl"
    trace.write_text("".join(trace.read_text().splitlines(keepends=True)[:300]))
    assert aggregate(tmp_path).scores["status"].item() == "unfinished"


def test_a_schedule_that_acts_on_nothing_has_no_shifts():
    regimes = {"shift_mode": "cyclic", "regimes": [regime("a", 32), regime("b", 32)]}
    study = train(experiment(regimes=regimes)).study
    assert study.regimes["regime_id"].to_list() == ["a", "b"]
    assert study.shifts.is_empty()
    assert study.aligned_curves.is_empty()
    figures = study.scores.select("adaptation_speed", "forgetting", "zero_shot_reward")
    assert figures.row(0) == (None, None, None)


@pytest.mark.parametrize("protocol", ["sustained", "paper"])
def test_a_move_among_equivalent_regimes_is_no_shift(tmp_path, protocol):
    write_learner(tmp_path, "ppo", 0, 20, steps=100, labels="abac", equivalent_regimes=[["a", "b"]])
    study = aggregate(tmp_path, protocol=protocol, upper_bound=1)
    assert study.shifts.select("shift_step", "to").rows() == [(300, "c")]
    assert study.scores["forgetting"].item() is None


def test_a_move_to_a_regimes_own_alias_is_no_shift():
    trace = trace_of([(x, [1, 2]) for x in ("a", "again", "b")], origins={"again": "a"})
    assert aggregate(MemoryRun(trace)).shifts["to"].to_list() == ["b"]


def test_equivalent_regimes_share_a_column_of_the_matrix():
    rows = [
        {"step": 2 * stage, "trained_on": after, "regime_id": x, "score": float(stage)}
        for stage, after in enumerate([None, "a", "b", "c"])
        for x in "abc"
    ]
    occasion = pl.when(step=0).then(pl.lit("start")).otherwise(pl.lit("segment"))
    evaluations = pl.DataFrame(rows).with_columns(occasion=occasion)
    trace, metadata = trace_of([(x, [1, 2]) for x in "abc"]), {"equivalent_regimes": [["a", "b"]]}
    matrix = aggregate(MemoryRun(trace, evaluations=evaluations, metadata=metadata)).matrix
    assert matrix.select("step", "regime_id").rows() == [(n, x) for n in (0, 4, 6) for x in "ac"]
