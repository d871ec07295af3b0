"""A resumed or extended run equals an unbroken one."""

import gzip
import json

import pytest
import worlds
from experiments import SMALL_PPO, StopAt, assert_same_run, experiment, regime, train

import sealegs
from sealegs.envs.restoring.methods import FORGETFUL
from sealegs.errors import InputError, RunError

DRIFT = {
    "shift_mode": "linear_drift",
    "drift_window": 40,
    "regimes": [
        regime("a", 120, level=2.0),
        regime("b", 120, level=-1.0, observation_noise=0.3, action_permutation=[1, 0]),
        regime("c", reward_scale=3.0, observation_permutation=[1, 0]),
    ],
}
HELD = {**DRIFT, "shift_mode": "abrupt", "wait_for_episode_end": True}
PHYSICS = [regime("a", 120), regime("b", 120, length=1.0), regime("c", alias_of="a")]
SCORED = {"spec": {"name": "r", "components": [{"type": "info", "params": {"key": "hoard"}}]}}

CASES = {
    "replayed from the last reset": experiment("CartPole-v1", regimes=PHYSICS),
    "replayed from the start": experiment("worlds:Hoarder", regimes=DRIFT, reward=SCORED),
    "snapshot": experiment("worlds:SavingHoarder", regimes=DRIFT),
    "held shifts": experiment("worlds:Hoarder", regimes=HELD),
    "masks": experiment("worlds:Gate", {"convention": "info"}),
    "own labels": experiment("worlds:SelfLabelling"),
    "compiled": experiment("compiled_worlds:Hoarder", {"length": 37}, regimes=DRIFT),
    "compiled, held shifts": experiment("compiled_worlds:Hoarder", {"length": 37}, regimes=HELD),
    "gymnax": experiment("gymnax/CartPole-v1", regimes=PHYSICS, evaluation={"episodes": 2}),
    "evaluated": experiment("CartPole-v1", regimes=PHYSICS, evaluation={"episodes": 2}),
}


def with_rollout(document, **rollout):
    return {**document, "rollout": {**document["rollout"], **rollout}}


@pytest.mark.parametrize("copies", [1, 4])
@pytest.mark.parametrize("case", CASES)
def test_stopping_and_extending_anywhere_changes_nothing(case, copies, tmp_path):
    document = with_rollout({**CASES[case], "algorithm": SMALL_PPO}, num_envs=copies)
    whole = with_rollout(document, total_steps=420)
    train(whole, tmp_path / "unbroken")

    train(with_rollout(document, total_steps=100), tmp_path / "broken")
    for step in (128, 212, 216):
        stopped = train(whole, tmp_path / "broken", hooks=[StopAt(step)])
        assert (stopped.status, stopped.steps, len(stopped.trace)) == ("stopped", step, step)
    assert train(whole, tmp_path / "broken").status == "finished"
    assert_same_run(tmp_path / "unbroken/run", tmp_path / "broken/run")


def test_73_and_127_windows_equal_200(tmp_path):
    # With 128 steps a window, this also crosses from one block of random draws into the next.
    document = experiment("CartPole-v1", None, SMALL_PPO, rollout={"window_steps": 128})
    train(with_rollout(document, total_steps=200 * 128), tmp_path / "unbroken")
    first = train(with_rollout(document, total_steps=73 * 128), tmp_path / "broken").trace
    assert not first["terminated"][-1], "the cut should fall inside an episode"
    train(with_rollout(document, total_steps=200 * 128), tmp_path / "broken")
    assert_same_run(tmp_path / "unbroken/run", tmp_path / "broken/run")


FORGETFUL_IDS = {
    "CartPole-v1": {"gravity": 15.0},
    "Pendulum-v1": {"g": 5.0},
    "Acrobot-v1": {"torque_noise_max": 0.5},
    "MountainCar-v0": {"force": 0.002},
    "Taxi-v4": {"is_rainy": True},
    "Blackjack-v1": {"reward_scale": 2.0},
    "FrozenLake-v1": {"is_slippery": False},
    "LunarLander-v3": {"gravity": -4.0},
    "Ant-v5": {"friction": 0.1},
    "HalfCheetah-v5": {"mass_scale": 1.5},
    "Hopper-v5": {"gravity": -5.0},
    "Walker2d-v5": {"friction": 0.3, "mass_scale": 0.7},
}


@pytest.mark.parametrize("env", FORGETFUL_IDS)
def test_each_listed_environment_is_exact_from_its_last_reset(env, tmp_path):
    assert len(FORGETFUL_IDS) == len(FORGETFUL)
    regimes = [regime("a", 170), regime("b", 100, **FORGETFUL_IDS[env]), regime("c", alias_of="a")]
    document = experiment(env, {"max_episode_steps": 80}, steps=600, regimes=regimes)
    train(document, tmp_path / "unbroken")
    for step in (190, 290):
        train(document, tmp_path / "broken", hooks=[StopAt(step)])
    train(document, tmp_path / "broken")
    assert_same_run(tmp_path / "unbroken/run", tmp_path / "broken/run")


@pytest.mark.parametrize("level", ["steps", "windows"])
def test_a_compressed_trace_resumes_to_the_same_bytes(level, tmp_path, monkeypatch):
    document = experiment("CartPole-v1", steps=12_000, trace={"level": level, "compress": True})
    traces = []
    for name, stops in [("unbroken", []), ("broken", [100, 7000])]:
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        for step in stops:
            train(document, "out", hooks=[StopAt(step)])
        traces.append(train(document, "out").paths.trace.read_bytes())
    assert traces[0] == traces[1]
    assert gzip.decompress(traces[0]).count(b"\n") == {"steps": 12_000, "windows": 188}[level]


def test_an_unset_seed_is_drawn_recorded_and_reused(tmp_path):
    document = experiment("CartPole-v1", steps=300, run={"seed": None})
    seed = train(document, tmp_path / "broken", hooks=[StopAt(100)]).config.run.seed
    assert json.loads((tmp_path / "broken/run/config.json").read_text())["run"]["seed"] == seed
    train(document, tmp_path / "broken")
    train({**document, "run": {"seed": seed}}, tmp_path / "unbroken")
    assert_same_run(tmp_path / "unbroken/run", tmp_path / "broken/run")


def test_a_world_with_a_state_dict_is_never_reset_again(tmp_path):
    document = experiment("worlds:SavingHoarder", {"length": None}, rollout={"auto_reset": False})
    train(document, tmp_path, hooks=[StopAt(50)])
    before = worlds.SavingHoarder.resets
    assert train(document, tmp_path).steps == 128
    assert worlds.SavingHoarder.resets == before


PERSISTENT = experiment("worlds:Hoarder", {"length": None}, rollout={"auto_reset": False})


def test_a_persistent_world_is_not_replayed_without_leave(tmp_path, caplog, monkeypatch):
    train(PERSISTENT, tmp_path, hooks=[StopAt(50)])
    assert "will not be resumable" in caplog.text
    monkeypatch.setattr(worlds.Hoarder, "reset", lambda *_, **__: pytest.fail("it was reset"))
    with pytest.raises(InputError, match=r"checkpoint\.replay.*--fresh-world"):
        train(PERSISTENT, tmp_path, allow_code_change=True)


def test_a_persistent_world_is_replayed_with_leave(tmp_path):
    document = {**PERSISTENT, "checkpoint": {"replay": True}}
    train(document, tmp_path / "unbroken")
    train(document, tmp_path / "broken", hooks=[StopAt(50)])
    train(document, tmp_path / "broken")
    assert_same_run(tmp_path / "unbroken/run", tmp_path / "broken/run")


def test_a_world_that_does_not_repeat_is_refused_or_else_marked(tmp_path):
    document = experiment("worlds:Unrepeatable", None, SMALL_PPO, steps=200)
    before = train(document, tmp_path, hooks=[StopAt(90)]).paths.trace.read_bytes()
    with pytest.raises(InputError, match="departs from the record at step 0"):
        train(document, tmp_path)
    assert (tmp_path / "run/traces.jsonl").read_bytes() == before

    result = train(document, tmp_path, fresh_world=True)
    assert result.paths.trace.read_bytes().startswith(before)
    assert result.trace.filter("fresh_world")["step"].to_list() == [90]
    assert result.trace["episode"].to_list() == [0] * 90 + [1] * 110
    assert {"event": "fresh_world", "step": 90} in result.summary["events"]


@pytest.mark.parametrize("damage", ["checkpoint", "trace"])
def test_damage_falls_back_to_the_checkpoint_before(damage, tmp_path, caplog):
    document = experiment(
        "CartPole-v1", None, SMALL_PPO, steps=400, checkpoint={"every_steps": 100}
    )
    train(document, tmp_path / "unbroken")
    paths = train(document, tmp_path / "broken", hooks=[StopAt(250)]).paths
    if damage == "trace":
        victim = paths.trace
    else:
        files = [x for x in max(paths.checkpoints.glob("checkpoint-*")).rglob("*") if x.is_file()]
        victim = max(files, key=lambda file: file.stat().st_size)
    victim.write_bytes(victim.read_bytes()[:-300])
    train(document, tmp_path / "broken")
    assert "Going back to checkpoint-000000000200" in caplog.text
    assert_same_run(tmp_path / "unbroken/run", tmp_path / "broken/run")


@pytest.mark.parametrize("env", ["worlds:Gauge", "compiled_worlds:Gauge"])
@pytest.mark.parametrize("length", [64, 150])
def test_an_ended_episode_is_never_stepped_past_or_reset(env, length, tmp_path):
    document = experiment(
        env, {"length": length}, SMALL_PPO, steps=400, rollout={"auto_reset": False}
    )
    for _ in range(2):
        with pytest.raises(RunError, match=rf"step {length - 1}: .*rollout\.auto_reset"):
            train(document, tmp_path)
        assert (tmp_path / "run/traces.jsonl").read_text().count("\n") == length
        assert (tmp_path / "run/updates.jsonl").read_text().count("\n") == length // 64
        assert (tmp_path / f"run/checkpoints/checkpoint-{length:012}").exists()
    exact = train(with_rollout(document, total_steps=length))
    assert exact.status == "finished"


def test_a_world_may_keep_its_own_dataclasses_in_its_state(tmp_path):
    document = experiment("ledgers:OrderBook")
    train(document, tmp_path / "whole")
    train(document, tmp_path / "cut", hooks=[StopAt(50)])
    train(document, tmp_path / "cut")
    assert_same_run(tmp_path / "cut/run", tmp_path / "whole/run")
    assert ("restores", "ok") in [x[:2] for x in sealegs.check(document, steps=250)]
