import json
import math
import re
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from sweep_worlds import traces

import sealegs
from sealegs.analysis.scoring import metrics
from sealegs.config.schemas.search import Range
from sealegs.config.schemas.sweep import SweepConfig
from sealegs.errors import InputError, RunError, RunStopped
from sealegs.sweeps.plan import plan_sweep
from sealegs.sweeps.sampling import propose

X = {"env.kwargs.x": {"uniform": [-1, 1]}}
RATE = {"env.kwargs.rate": {"log_uniform": [1e-6, 1]}}
SHAPE = {"env.kwargs.shape": {"choice": ["flat", "round", "square"]}}


def study(ranges=X, output_dir="out", kwargs=None, **search):
    return {
        "base": {
            "env": {"id": "sweep_worlds:Bowl", "kwargs": {"number": "${seed}", **(kwargs or {})}},
            "algorithm": {"name": "random", "params": {"seed": "${seed}"}},
            "rollout": {"total_steps": 64, "auto_reset": True},
            "checkpoint": {"every_steps": 16},
        },
        "families": {"tuned": {}, "plain": {}},
        "search": {"ranges": {"tuned": ranges}, "trials": 4, "seeds": [1000], **search},
        "seeds": [0, 1],
        "output_dir": output_dir,
    }


def run(document, **options):
    return sealegs.run(document, **{"workers": 1, "report": False} | options)


def chosen(result, family="tuned"):
    return {x["path"].split(".")[-1]: x for x in result.search["families"][family]["settings"]}


LONG = study(X | RATE, trials=12, steps=32, objective="regret")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("searched")):
        run(LONG)
    return folder / "out"


def test_it_finds_a_known_optimum_and_runs_it_on_the_final_seeds():
    result = run(study(X | RATE | SHAPE, None, trials=60))
    best = {name: x["value"] for name, x in chosen(result).items()}
    assert best["shape"] == "round"
    assert best["x"] == pytest.approx(0.3, abs=0.1)
    assert math.log10(best["rate"]) == pytest.approx(-3, abs=0.3)
    assert not any(x["at_edge"] for x in chosen(result).values())
    assert result.runs["tuned-seed1"].config.env.kwargs == best | {"number": 1}
    assert result.runs["plain-seed1"].config.env.kwargs == {"number": 1}
    assert not list(Path().iterdir())


def test_trials_are_short_use_their_own_seeds_and_are_never_scored_as_results(finished):
    trials = [json.loads(x.read_text()) for x in finished.glob("search/*/*/*/config.json")]
    assert len(trials) == 12
    seen = {(x["run"]["seed"], x["algorithm"]["params"]["seed"]) for x in trials}
    assert seen == {(1000, 1000)}
    assert {x["rollout"]["total_steps"] for x in trials} == {32}
    for source in (finished, finished.parent):
        scores = sealegs.aggregate(source).scores
        assert scores.select("seed", "steps").rows() == [(0, 64), (1, 64)] * 2

    stored = json.loads((finished / "search.json").read_text())
    (own,) = stored.pop("families").values()
    budget = {"trials": 12, "seeds": [1000], "steps": 32}
    assert stored == {"objective": "regret", "direction": "minimize", **budget}
    assert own["value"] == own["history"][own["best_trial"]]["value"]
    assert own["value"] == min(x["value"] for x in own["history"])
    assert own["settings"][1]["range"] == "log-uniform from 1e-06 to 1"


def test_a_killed_search_goes_on_to_the_same_trials_on_more_workers(
    finished, run_matrix, sealegs_command
):
    Path("trap-1000").write_text("5")
    assert run_matrix(LONG, "--workers", "1", "--no-report").returncode == -9
    assert "tuned: 4 of 12 tuning trials ended" in sealegs_command("status", "out").stdout
    Path("trap-1000").unlink()
    done = run_matrix(LONG, "--workers", "2", "--no-report")
    assert done.returncode == 0, done.stderr
    assert re.search("Resuming tuned-trial[4-7]-seed1000 at step 16", done.stderr)
    assert "is the best of 12" in done.stdout
    assert Path("out/search.json").read_text() == (finished / "search.json").read_text()
    assert traces("out") == traces(finished)


def test_another_search_is_refused_until_it_is_overwritten(finished):
    shutil.copytree(finished, "out")
    Path("out/search/tuned/trial3/notes.txt").write_text("mine")
    narrow = study({"env.kwargs.x": {"choice": [0.5, 0.7, 0.9]}}, trials=3)
    with pytest.raises(InputError, match=r"(?s)other settings.*search.objective: was"):
        run(narrow)
    with pytest.raises(InputError, match="tuned-seed0 was run before this search"):
        run(LONG | {"search": LONG["search"] | {"trials": 16}})
    assert traces("out") == traces(finished)

    result = run(narrow, cells="tuned", overwrite=True)
    assert chosen(result)["x"] == {
        "path": "env.kwargs.x",
        "value": 0.5,
        "range": "one of 0.5, 0.7, 0.9",
        "at_edge": True,
    }
    assert len(list(Path("out/search").glob("*/*/*/traces.jsonl"))) == 3
    assert Path("out/search/tuned/trial3/notes.txt").read_text() == "mine"


def test_a_job_of_an_array_waits_for_the_one_that_is_tuning_its_family():
    Path("out/search/tuned").mkdir(parents=True)
    with FileLock("out/search/tuned/.lock"), pytest.raises(RunStopped, match="is tuning tuned"):
        run(study(), cells=0)


def test_a_trial_that_fails_ranks_last_and_a_metric_of_ones_own_can_rank(monkeypatch):
    monkeypatch.setattr(metrics, "_own", {})
    sealegs.analysis.register_metric("cost", better="lower")(lambda x: -x.trace["reward"].sum())
    ranges = {"env.kwargs.x": {"choice": [-0.5, 0.1, 0.3]}}
    result = run(study(ranges, None, {"limit": 0.2}, trials=3, objective="cost"))
    own = result.search["families"]["tuned"]
    assert (chosen(result)["x"]["value"], own["failed_trials"]) == (0.1, 1)
    assert own["value"] == pytest.approx(64 * 0.2**2)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (study(kwargs={"limit": -2}), "every trial of tuned failed.*it diverged"),
        (study(objective="forgetting"), "forgetting is undefined in the trials of tuned"),
    ],
)
def test_a_search_with_no_winner_runs_no_final_cell(document, message):
    with pytest.raises(RunError, match=message):
        run(document)
    assert not traces("out")


@given(st.sets(st.integers(0, 5), min_size=1), st.sets(st.integers(0, 5), min_size=1))
def test_no_final_seed_is_ever_a_tuning_seed(final, tuning):
    document = study(seeds=list(tuning)) | {"seeds": list(final)}
    if final & tuning:
        with pytest.raises(InputError, match="also one of the sweep's seeds"):
            SweepConfig.from_dict(document)
    else:
        SweepConfig.from_dict(document)
        with pytest.raises(InputError, match="also one of the sweep's seeds"):
            plan_sweep(document, seed=min(tuning))


def of_x(given):
    return study({"env.kwargs.x": given})


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (of_x({"uniform": [2, 1]}), "x.uniform: low must be below high"),
        (of_x({"log_uniform": [0, 1]}), "must be above 0 on a log scale"),
        (of_x({"uniform": [1]}), r"give \[low, high\]"),
        (of_x({"int_uniform": [1, 2.5]}), "valid integer"),
        (of_x({"uniform": [0, math.inf]}), "finite"),
        (of_x([0, 1]), "say what kind of range"),
        (of_x({"loguniform": [1, 2]}), "Did you mean 'log_uniform'"),
        (of_x({"choice": []}), "at least 1 item"),
        (of_x({"choice": [1], "uniform": [0, 1]}), "exactly one"),
        (study({"rollout.window_steps": {"int_uniform": [0, 8]}}), "greater than 0.*family tuned"),
        (study({"algorithm.params.sed": {"choice": [1]}}), "Did you mean 'seed'"),
        (study({"env.id.x": {"choice": [1]}}), "env.id.x cannot be set"),
        (study({"run.seed": {"choice": [1]}}), "cannot be tuned"),
        (study() | {"families": {"tunned": {}}}, "not a family. Did you mean 'tunned'"),
        (study() | {"grid": {"env.kwargs.x": [0, 1]}}, "in the grid too"),
        (study(objective="regrett"), "unknown metric 'regrett'. Did you mean 'regret'"),
        (study(objective="info.cost"), "Give maximize or minimize"),
        (study(objective="info.cost", direction="minimize"), "trace.info_keys"),
        (study(objective="frozen_forgetting"), "needs an evaluation section"),
        (study(steps=65), "at most rollout.total_steps"),
    ],
)
def test_a_mistake_is_named_with_its_line_before_anything_runs(document, message):
    Path("s.py").write_text(f"from math import inf\nmain_config = {document!r}")
    with pytest.raises(InputError, match=f"s.py: .*{message}"):
        plan_sweep("s.py")


def test_proposals_stay_in_their_ranges_and_repeat_no_point():
    ranges = {"a": Range(int_log_uniform=[1, 4]), "b": Range(choice=[[8], [8, 8], None])}
    history = []
    for _ in range(3):
        history += [(x, x["a"] or None) for x in propose(ranges, history, 4, seed=0)]
    assert sorted((x["a"], x["b"]) for x, _ in history) == [
        (a, b) for a in range(1, 5) for b in range(3)
    ]
