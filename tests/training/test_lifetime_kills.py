"""Variants, generated schedules and MuJoCo axes survive SIGKILL as everything else does."""

import signal

import pytest
from experiments import SMALL_PPO, StopAt, assert_same_run, experiment, regime, train
from killing import run_despite_kills, run_in_child

SWITCHES = {
    "shift_mode": "cyclic",
    "regimes": [regime("a", 100), regime("b", 90, variant="b", level=3.0)],
}


def pair(env, **kwargs):
    return {"id": env, "variants": {"b": {"kwargs": kwargs}}}


VARIANTS = {
    "compiled": {**pair("rooms:CompiledRoom", size=4, locked=2), "kwargs": {"length": None}},
    "replayed from the start": {"variants": {"a": "worlds:Hoarder", "b": "worlds:Echo"}},
    "replayed from the episode's start": {"variants": {"a": "CartPole-v1", "b": "Acrobot-v1"}},
    "snapshots": {"id": "worlds:SavingHoarder", "variants": {"b": {"kwargs": {"length": 11}}}},
}


def switching(name, **sections):
    document = experiment(VARIANTS[name], None, SMALL_PPO, steps=400, regimes=SWITCHES, **sections)
    if "episode" in name:
        entries = [regime("a", 100, length=1.0), regime("b", 90, variant="b", LINK_MASS_1=2.0)]
        document["regime"] = experiment(regimes={**SWITCHES, "regimes": entries})["regime"]
    return document


def into(document, directory):
    return {**document, "run": {**document["run"], "output_dir": str(directory)}}


@pytest.mark.parametrize("name", ["compiled", "replayed from the start"])
def test_a_kill_after_a_switch_resumes_from_before_it(name, tmp_path):
    document = switching(name, checkpoint={"every_steps": 80})
    train(document, tmp_path / "unbroken")
    killed = into(document, tmp_path / "killed")
    assert run_in_child(killed, (110, 0, 0)) == -signal.SIGKILL
    saved = sorted(x.name for x in (tmp_path / "killed/run/checkpoints").glob("checkpoint-*"))
    assert int(saved[-1].rpartition("-")[2]) == 80
    train(killed)
    assert_same_run(tmp_path / "unbroken/run", tmp_path / "killed/run")


@pytest.mark.parametrize("name", VARIANTS)
def test_a_stop_on_either_side_of_a_switch_changes_nothing(name, tmp_path):
    document = switching(name)
    train(document, tmp_path / "unbroken")
    for step in (99, 100, 101, 150, 190, 250):
        assert train(document, tmp_path / "stopped", hooks=[StopAt(step)]).summary["steps"] == step
    train(document, tmp_path / "stopped")
    assert_same_run(tmp_path / "unbroken/run", tmp_path / "stopped/run")


def generated():
    axes = {
        "friction": {"log_uniform": [0.02, 2]},
        "mass_scale": {"random_walk": {"low": 0.5, "high": 2, "deviation": 0.2}},
        "gravity": {"periodic": {"low": -12, "high": -6, "period_steps": 200}},
    }
    recipe = {"every_steps": 40, "axes": axes, "seed": "${seed}"}
    return "Hopper-v5", {"generate": recipe, "shift_mode": "linear_drift", "drift_window": 10}


def shuffled_rows():
    rows = {"path": "past.csv", "steps_per_row": 50}
    schedule = {
        "csv": rows,
        "shuffle": {"seed": "${seed}", "passes": 2},
        "wait_for_episode_end": True,
    }
    return pair("worlds:SavingHoarder", length=11), schedule


@pytest.mark.parametrize("lifetime", [generated, shuffled_rows])
def test_a_made_schedule(lifetime, tmp_path, request):
    (tmp_path / "past.csv").write_text("variant;level\ndefault;0,5\nb;2\nb;-1\ndefault;3\n")
    env, schedule = lifetime()
    document = experiment(env, steps=400, regimes=schedule, checkpoint={"every_steps": 50})
    train(document, tmp_path / "unbroken")
    run_despite_kills(into(document, tmp_path / "killed"), seed=request.node.name)
    assert_same_run(tmp_path / "unbroken/run", tmp_path / "killed/run")
