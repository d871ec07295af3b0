import json
import os
from pathlib import Path

import nbclient
import nbformat
import pytest
from experiments import SMALL_PPO, assert_same_run, experiment, regime, train
from jupyter_client import AsyncKernelManager
from sweep_worlds import STEPS, is_alive, sweep, traces, worker_ids

import sealegs
from sealegs.config.schemas.sweep import SweepConfig
from sealegs.errors import InputError, RunStopped
from sealegs.sweeps.directory import read_status
from sealegs.sweeps.footprint import estimate_bytes
from sealegs.sweeps.running import run


def were_finished(result):
    return dict(result.cells.select("name", "was_finished").iter_rows())


def test_the_command_ends_with_the_table_and_the_report(run_matrix, sealegs_command, unbroken):
    done = run_matrix(sweep(), "--workers", "2")
    assert done.returncode == 0, done.stderr
    assert traces("out") == unbroken
    assert len(worker_ids()) == 2
    assert not any(map(is_alive, worker_ids()))
    table = sealegs_command("aggregate", "out").stdout
    assert "random" in table
    assert done.stdout == f"{table}Report: out/report.html\n"
    assert 'id="finding"' in Path("out/report.html").read_text()


def test_a_cell_on_a_used_worker_equals_the_same_experiment_run_alone():
    learner = {"name": "ppo", "params": SMALL_PPO["params"] | {"seed": "${seed}"}}
    regimes = [regime("calm", 1024), regime("heavy", gravity=20)]
    base = experiment("CartPole-v1", algorithm=learner, steps=16_384, regimes=regimes)
    config = SweepConfig.from_dict({"base": base, "seeds": [0, 1], "output_dir": "out"})
    result = run(config, workers=1, report=False)
    train(config.expand()[1].to_dict(), "alone")
    assert_same_run("out/ppo-seed1", "alone/ppo-seed1")
    assert (
        traces("out")["ppo-seed0"].splitlines()[1:] != traces("out")["ppo-seed1"].splitlines()[1:]
    )

    written = sum(x.stat().st_size for x in Path("out/ppo-seed1").rglob("*") if x.is_file())
    assert 0.8 < estimate_bytes(result.plan.variants[0]) / written < 1.25
    assert result.metrics.equals(sealegs.aggregate("out").metrics)
    assert set(result.updates["seed"]) == {0, 1}


def test_a_job_array_and_a_grown_sweep_skip_what_is_finished(run_matrix, sealegs_command, unbroken):
    assert run_matrix(sweep([0, 1]), "--cell", "1").returncode == 0
    assert sealegs_command("status", "out", "--pending").stdout == "random-seed0\n"
    assert not Path("out/report.html").exists()
    written = Path("out/random-seed1/summary.json").stat().st_mtime_ns

    result = run(sweep(families={"new": {}, "random": {}}), workers=1, report=False)
    assert [name for name, was in were_finished(result).items() if was] == ["random-seed1"]
    assert Path("out/random-seed1/summary.json").stat().st_mtime_ns == written
    assert traces("out").items() >= unbroken.items()
    assert [cell.state for cell in read_status(Path("out"))] == ["finished"] * 6


def test_a_changed_family_is_refused_and_can_be_replaced_alone():
    options = {"workers": 1, "report": False}
    run(sweep([0], families={"a": {}, "b": {}}), **options)
    before = traces("out")
    Path("out/b-seed0/notes.txt").write_text("mine")
    changed = sweep([0, 1], families={"a": {}, "b": {"algorithm": {"params": {"seed": 5}}}})
    with pytest.raises(InputError, match=r"(?s)seed: was 0, now 5.*--cell FAMILY"):
        run(changed, **options)
    assert traces("out") == before

    page = '<title>Sealegs report</title><a download="scores.csv" href="data:">'
    Path("out/report.html").write_text(page)
    run(changed, cells="b", overwrite=True, **options)
    assert not Path("out/report.html").exists()
    assert traces("out")["a-seed0"] == before["a-seed0"]
    assert traces("out")["b-seed0"] != before["b-seed0"]
    assert Path("out/b-seed0/notes.txt").read_text() == "mine"


def test_what_only_building_can_find_is_refused_before_any_cell_runs():
    schedule = {"provider": "scheduled", "params": {"schedule": {"regimes": [regime("a", levl=2)]}}}
    families = {
        "fine": {},
        "id": {"env": {"id": "CartPol-v1"}},
        "module": {"env": {"id": "sweep_wrlds:Trap"}},
        "kwargs": {"env": {"kwargs": {"numbr": 0}}},
        "axis": {"regime": schedule},
        "probe": {"evaluation": {"regimes": ["nowhere"]}},
    }
    with pytest.raises(InputError) as refusal:
        run(sweep(families=families), workers=1)
    for family in families:
        assert (f"(family {family})" in str(refusal.value)) == (family != "fine")
    assert not Path("out").exists()


def test_a_family_starts_from_the_same_seed_of_a_later_one():
    families = {"tuned": {"run": {"start_from": "out/first"}}, "first": {}}
    run(sweep([0, 1], families=families), workers=2, report=False)
    (event,) = json.loads(Path("out/tuned-seed1/summary.json").read_text())["events"]
    assert "out/first-seed1/" in event["checkpoint"]


def test_without_a_directory_the_rows_come_back_and_the_host_is_left_alone():
    environment = dict(os.environ)
    result = run(sweep([0, 1], None), workers=1)
    assert len(result.runs["random-seed1"].trace) == STEPS
    assert result.scores["seed"].to_list() == [0, 1]
    assert len(result.curves)
    assert "lifetime" in result.charts
    assert [x.name for x in Path().iterdir() if not x.name.startswith("pid-")] == []
    assert os.environ == environment


def test_an_interrupted_sweep_leaves_whole_families(run_matrix):
    own = {name: {"env": {"kwargs": {"number": name}}} for name in "abc"}
    Path("trap-b").write_text("SIGTERM")
    assert run_matrix(sweep([0, 1], families=own), "--workers", "1").returncode == 75
    states = [cell.state for cell in read_status(Path("out"))]
    assert states == ["finished"] * 2 + ["stopped"] + ["waiting"] * 3


def test_a_job_whose_source_has_not_finished_asks_to_be_run_again():
    document = sweep([0], families={"first": {}, "tuned": {"run": {"start_from": "out/first"}}})
    with pytest.raises(RunStopped, match="tuned-seed0 starts from first-seed0, which has not"):
        run(document, cells=1)
    assert not Path("out").exists()


def test_python_shows_progress_unless_told_not_to(capsys):
    run(sweep([0], None), workers=1)
    assert "Finished random-seed0 (1 of 1 cell)." in capsys.readouterr().err
    run(sweep([0], None), workers=1, progress=False)
    assert capsys.readouterr() == ("", "")


def test_a_notebook_gets_bars_that_are_redrawn_in_place(command_environment):
    source = f"import sealegs\nresult = sealegs.run({sweep([0], None)!r})"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    kernel = AsyncKernelManager(transport="ipc", ip="kernel")
    nbclient.NotebookClient(notebook, km=kernel).execute(env=command_environment, cleanup_kc=True)
    shown = [output["data"]["text/plain"] for output in notebook.cells[0].outputs]
    assert len(shown) == 2
    assert "1 of 1 cell" in shown[1]
    assert "100%" in shown[1]


def test_an_experiment_gives_the_same_frames_and_charts():
    result = run(experiment(steps=256))
    assert result.scores["lifetime_reward"].to_list() == [1.0]
    assert len(result.curves)
    assert "lifetime" in result.charts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "above 0"),
        ({"executor": "dusk"}, "Did you mean 'dask'"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "needs the dask executor"),
        ({"cells": []}, "empty"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        run(sweep(), **options)
