"""Runs are pooled only as seeds of one learner, and compared only over the same steps."""

import json
import shutil

import numpy as np
import pytest
from experiments import experiment, regime, train
from synthetic_runs import trace_of, write_run

from sealegs.analysis import aggregate


def write(root, family, seed, level, steps=100, labels="ab", **more):
    trace = trace_of([(x, np.full(steps // 2, level)) for x in labels])
    return write_run(root, trace, family=family, seed=seed, **more)


def lifetimes(study, *columns):
    return study.metrics.filter(metric="lifetime_reward").select("family", *columns).rows()


def test_families_of_different_lengths_are_not_compared(tmp_path):
    for family, level, steps in (("long", 1, 200), ("same", 2, 200), ("short", 5, 100)):
        for seed in range(2):
            write(tmp_path, family, seed, level, steps, config={"rollout": {"total_steps": steps}})
    study = aggregate(tmp_path)
    assert lifetimes(study, "difference", "probability_of_improvement")[1:] == [
        ("same", 1, 1),
        ("short", None, None),
    ]
    assert study.scores["regret"].to_list()[:4] == [1, 1, 0, 0]


def test_a_seed_that_was_extended_is_not_pooled(tmp_path):
    for seed, steps in enumerate([64, 64, 128]):
        train(experiment(steps=steps, run={"seed": seed, "name": f"s{seed}"}), tmp_path)
    assert aggregate(tmp_path).families["runs"].to_list() == [2, 1]


@pytest.mark.parametrize("status", ["finished", "stopped"])
def test_runs_that_stopped_early_are_shown_with_their_steps_and_not_compared(tmp_path, status):
    config = {"env": {"id": "plant"}, "rollout": {"total_steps": 200}}
    for seed, steps in enumerate([100, 200]):
        write(tmp_path, "base", seed, 1, 200, "aa", config=config)
        write(tmp_path, "early", seed, 2, steps, "aa", config=config, status=status)
        write(tmp_path, "whole", seed, 3, 200, "aa", config=config)
    study = aggregate(tmp_path, include_unfinished=True)
    assert lifetimes(study, "runs", "mean", "difference")[1:] == [
        ("early", 2, 2, None),
        ("whole", 2, 3, 2),
    ]
    assert study.scores["regret"].to_list() == [2, 2, None, None, 0, 0]
    assert study.tables[0].columns[1].cells[1].details[0] == "100 to 200 steps"


@pytest.mark.parametrize(
    ("steps", "labels", "difference"), [(1004, "ab", 1), (500, "ab", None), (1000, "ba", None)]
)
def test_another_tools_traces_are_compared_if_they_cover_the_same_regimes(
    tmp_path, steps, labels, difference
):
    write(tmp_path, "first", 0, 1, 1000)
    write(tmp_path, "other", 0, 2, steps, labels)
    assert lifetimes(aggregate(tmp_path), "difference")[1] == ("other", difference)


@pytest.mark.parametrize(
    "other",
    [
        {"algorithm": {"name": "ppo", "params": {"learning_rate": 0.1}}},
        {"algorithm": {"name": "ppo", "params": {"methods": [{"name": "ewc"}]}}},
        {"algorithm": {"name": "dqn"}},
        {"rollout": {"window_steps": 8}},
        {"env": {"wrappers": [{"id": "NormalizeObservation"}]}},
    ],
)
def test_different_learners_under_one_name_are_not_pooled(tmp_path, other):
    for seed in range(4):
        write(tmp_path, "ppo", seed, 1 + seed % 2, config=other if seed % 2 else {})
    assert lifetimes(aggregate(tmp_path), "runs", "mean", "difference") == [
        ("ppo", 2, 1, None),
        ("ppo (settings 2)", 2, 2, 1),
    ]


def test_a_rule_that_was_edited_between_seeds_is_not_pooled(tmp_path):
    for seed, code in enumerate(["old", "old", "new"]):
        path = write(tmp_path, "rule", seed, 1) / "summary.json"
        path.write_text(
            json.dumps(json.loads(path.read_text()) | {"inputs": {"modules": {"rule": code}}})
        )
    assert lifetimes(aggregate(tmp_path), "runs") == [("rule", 2), ("rule (settings 2)", 1)]


def test_settings_may_follow_the_task_and_paths_the_seed(tmp_path):
    for task, rate in (("small", 0.1), ("large", 0.2)):
        for seed in range(3):
            params = {"learning_rate": rate, "path": f"v1/policy-{seed}"}
            write(tmp_path, "ppo", seed, 1, task=task, config={"algorithm": {"params": params}})
    assert lifetimes(aggregate(tmp_path), "runs") == [("ppo", 6)]


def test_a_copy_of_a_run_counts_once(tmp_path):
    write(tmp_path, "ppo", 0, 1)
    shutil.copytree(write(tmp_path, "ppo", 1, 3), tmp_path / "backup")
    assert lifetimes(aggregate(tmp_path), "runs", "mean") == [("ppo", 2, 2)]


def test_families_that_ran_other_tasks_show_which(tmp_path):
    for family, task in (("both", "large"), ("both", "small"), ("one", "small")):
        write(tmp_path, family, 0, 1, task=task)
    cells = aggregate(tmp_path).tables[0].columns[1].cells
    assert [cell.details for cell in cells] == [("1 in large", "1 in small"), ("1 in small",)]


TYPED = {"regimes": [regime("a", 16, level=1), regime("b", 16, level=2), regime("c", 32, level=3)]}
SHUFFLED = TYPED | {"shuffle": {"seed": "${seed}"}}


def generated(every_steps=16, **axes):
    axes = {"level": {"uniform": [0, 1]}} | axes
    return {"generate": {"every_steps": every_steps, "seed": "${seed}", "axes": axes}}


CHOSEN = generated(level={"choice": [1, 2, 3]})
EDITED = {"regimes": [*TYPED["regimes"][:2], regime("c", 32, level=9)]}
RENAMED = {"regimes": [*TYPED["regimes"][:2], regime("d", 32, level=9)]}


@pytest.mark.parametrize(
    ("schedules", "runs"),
    [
        ([TYPED, EDITED], [1, 1]),
        ([TYPED, TYPED, RENAMED], [2, 1]),
        ([SHUFFLED, SHUFFLED, SHUFFLED | EDITED], [2, 1]),
        ([generated(), generated(), generated(32)], [2, 1]),
        ([generated(observation_noise=0.1), generated(observation_noise=0.2)], [1, 1]),
        ([generated(), generated(), generated(level={"uniform": [0, 2]})], [2, 1]),
        ([generated(level={"log_uniform": [1, x]}) for x in (9, 9, 8)], [2, 1]),
        ([generated(level={"random_walk": {"low": 1, "high": 2, "deviation": 0.1}})] * 3, [3]),
        ([SHUFFLED] * 3, [3]),
        ([generated()] * 3, [3]),
        ([CHOSEN] * 3, [3]),
    ],
)
def test_an_edited_schedule_does_not_pass_for_one_that_each_seed_drew(tmp_path, schedules, runs):
    for seed, schedule in enumerate(schedules):
        document = experiment(regimes=schedule, steps=64, run={"seed": seed, "name": f"s{seed}"})
        train(document, tmp_path)
    assert aggregate(tmp_path).families["runs"].to_list() == runs
