import json
import subprocess
import sys

import numpy as np
import pytest
from synthetic_runs import trace_of, write_learner, write_run

from sealegs.analysis import aggregate
from sealegs.analysis.comparing.statistics import estimate
from sealegs.errors import InputError


def write_pair(root, **second):
    for seed in range(2):
        write_learner(root, "slow", seed, 200, steps=400)
        write_learner(root, "fast", seed, 20, **{"steps": 400} | second)
    return root


def schedule(gravity):
    regimes = [{"regime_id": "calm", "gravity": gravity}]
    return {"regime": {"provider": "scheduled", "params": {"schedule": {"regimes": regimes}}}}


def test_a_sound_study_has_no_cautions_and_ranks_its_families(tmp_path):
    study = aggregate(write_pair(tmp_path), baseline="slow")
    assert study.cautions == []
    fast = study.metrics.filter(family="fast").rows_by_key("metric", named=True, unique=True)
    assert fast["lifetime_reward"]["difference"] > 0 > fast["regret"]["difference"]
    for name in ("lifetime_reward", "regret", "adaptation_speed"):
        assert fast[name]["probability_of_improvement"] == 1


@pytest.mark.parametrize(
    ("second", "caution"),
    [
        ({"reward_spec": "paper"}, "Mismatched rewards"),
        ({"config": {"reward": {"spec": {"name": "mine"}}}}, "Mismatched rewards"),
        ({"labels": ("storm", "calm", "storm", "calm")}, "Mismatched schedules"),
        ({"steps": 300}, "differ in length"),
        ({"config": {"algorithm": {"params": {"seed": 0}}}}, "initialisation of fast never varied"),
        ({"unread_axes": ["wind"]}, "Nothing read these axes of the schedule: wind"),
    ],
)
def test_what_undermines_a_comparison_is_flagged(tmp_path, second, caution):
    assert caution in " ".join(aggregate(write_pair(tmp_path, **second)).cautions)


@pytest.mark.parametrize(
    ("section", "key", "caution"),
    [
        ("algorithm", "params", "are not pooled with the others"),
        ("env", "kwargs", "Mismatched env"),
    ],
)
def test_runs_that_differ_in_more_than_their_seeds_are_flagged(tmp_path, section, key, caution):
    def cautions(folder, rates):
        for seed, rate in enumerate(rates):
            config = {section: {key: {"rate": rate, "number": seed, "replay_seed": 7 * seed}}}
            write_learner(tmp_path / folder, "ppo", seed, 20, steps=400, config=config)
        return [text for text in aggregate(tmp_path / folder).cautions if caution in text]

    assert cautions("alike", [0.1, 0.1]) == []
    (text,) = cautions("unlike", [0.1, 0.2])
    assert f" {section}.{key}.rate." in text


def test_a_rule_has_no_initialisation_to_vary(tmp_path):
    config = {"algorithm": {"name": "scripted", "params": {"seed": 0}}}
    assert "never varied" not in " ".join(aggregate(write_pair(tmp_path, config=config)).cautions)


def test_a_family_that_pools_tasks_is_flagged_and_each_task_has_its_own_reference(tmp_path):
    for task, level in (("small", 1), ("large", 100)):
        for family in ("fast", "slow"):
            write_learner(tmp_path, family, 0, 20, steps=400, task=task, level=level)
    study = aggregate(tmp_path)
    assert len(study.cautions) == 1
    assert "(large, small) are pooled in fast, slow" in study.cautions[0]
    assert study.shifts.filter(task="small")["reference_level"].max() < 2


def test_the_same_labels_over_different_axes_are_mismatched(tmp_path):
    for family, gravity in (("light", 1), ("heavy", 20)):
        write_learner(tmp_path, family, 0, 20, steps=100, config=schedule(gravity))
    assert "Mismatched schedules" in " ".join(aggregate(tmp_path).cautions)


def test_families_that_share_a_schedule_per_seed_are_compared_pair_by_pair(tmp_path):
    for seed, level in enumerate([1, 50, 7]):
        for family, time_constant in (("slow", 80), ("fast", 20)):
            config = schedule(gravity=level)
            write_learner(tmp_path, family, seed, time_constant, level=level, config=config)
    study = aggregate(tmp_path, baseline="slow")
    assert study.cautions == []
    assert not study.shifts["recovery_censored"].any()
    row = study.metrics.filter(family="fast", metric="lifetime_reward").row(0, named=True)
    assert (row["paired"], row["probability_of_improvement"]) == (True, 1)


def test_failed_unfinished_and_missing_runs_are_counted_and_not_averaged(tmp_path):
    for seed, (status, reward) in enumerate([("finished", 1), ("running", 5), ("failed", 9)]):
        write_run(tmp_path, trace_of([("a", [reward] * 4)]), family="z", seed=seed, status=status)
    write_run(tmp_path, None, family="a", status="failed")
    cells = [
        {"name": f"{family}-seed{seed}", "folder": f"{family}-seed{seed}", "family": family}
        for family in "za"
        for seed in range(4)
    ]
    (tmp_path / "sweep.json").write_text(json.dumps({"format_version": 1, "cells": cells}))

    study = aggregate(tmp_path)
    counts = study.families.select("family", "runs", "failed", "unfinished", "missing")
    assert counts.rows() == [("z", 1, 1, 1, 1), ("a", 0, 1, 0, 3)]
    assert study.scores["lifetime_reward"].to_list() == [1]
    assert "3 missing" in study.render()
    assert "\na,,," in study.render("csv")
    everything = aggregate(tmp_path, include_unfinished=True)
    assert everything.scores["lifetime_reward"].to_list() == [1, 5, 9]


def test_a_sweep_in_which_nothing_has_finished_yet_is_scored_as_far_as_it_got(tmp_path):
    study = aggregate(write_run(tmp_path, trace_of([("a", [2, 2])]), status="stopped"))
    assert study.scores["lifetime_reward"].item() == 2
    assert "scored as far as they got" in study.cautions[0]


def test_a_run_that_is_named_twice_counts_once(tmp_path):
    run = write_learner(tmp_path, "ppo", 0, 20, steps=50)
    assert len(aggregate(tmp_path, run, run / "traces.jsonl").scores) == 1


def test_grants_and_labels_only_are_on_every_table(tmp_path):
    study = aggregate(write_pair(tmp_path, grants=["boundaries"], labels_only=True))
    for table in study.tables:
        assert "labels only" in table.title
        fast, slow = (row[:2] for row in table.rows())
        assert (fast[0].details, fast[1].text) == (("labels only",), "boundaries")
        assert (slow[0].details, slow[1].text) == ((), "none")
    assert "boundaries,true" in study.render("csv")


def test_curves_and_updates_are_data_frames(tmp_path):
    updates = {"step": [2, 4], "entropy": [0.7, None]}
    for seed in range(2):
        trace = trace_of([("a", np.full(301, seed)), ("b", np.full(699, 10 + seed))])
        write_run(tmp_path, trace, seed=seed, updates=updates)
    study = aggregate(tmp_path)
    assert study.updates.select("seed", "step", "entropy").rows()[1:3] == [
        (0, 4, None),
        (1, 2, 0.7),
    ]
    for curves, shift in ((study.curves, 301), (study.aligned_curves, 0)):
        expected = np.where(curves["step"] < shift, 0.5, 10.5)
        assert curves["mean"].to_numpy() == pytest.approx(expected)
        found = estimate([np.array([0.0, 1.0])])
        assert (curves["high"] - curves["low"]).to_numpy() == pytest.approx(found.high - found.low)


def test_with_many_shifts_a_curve_has_a_point_per_segment(tmp_path):
    write_run(tmp_path, trace_of([(f"r{level}", [level - 1, level + 1]) for level in range(70)]))
    assert aggregate(tmp_path).curves["mean"].to_list() == pytest.approx(range(70))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "fsat"}, "Did you mean 'fast'"),
        ({"protocl": "paper"}, "Did you mean 'protocol'"),
        ({"protocol": "papre"}, "Did you mean 'paper'"),
        ({"tail_fraction": 0}, "tail_fraction: must be above 0"),
        ({"signal": "return"}, "no episode ends"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        aggregate(write_pair(tmp_path), **options)


def test_another_tools_traces_are_grouped_by_their_names(tmp_path, caplog):
    for name in ("sac-seed0", "sac-seed1", "dqn_seed0"):
        trace_of([("a", [1])]).select("step", "regime_id", "reward").write_ndjson(
            tmp_path / f"{name}.jsonl"
        )
    (tmp_path / "log.jsonl").write_text('{"message": "started"}\n')
    assert aggregate(tmp_path).families.select("family", "runs").rows() == [("dqn", 1), ("sac", 2)]
    assert "log.jsonl: is not a trace" in caplog.text


def test_a_folder_without_runs_is_refused(tmp_path):
    with pytest.raises(InputError, match="absent: cannot be read: No such file"):
        aggregate(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no runs"):
        aggregate(tmp_path)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, sealegs.analysis; print({'jax', 'altair', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
