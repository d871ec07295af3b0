"""When an environment fails, what was learnt is saved, and the run goes on from there exactly."""

from pathlib import Path

import ordinary_worlds
import pytest
from experiments import SMALL_PPO, StopAt, assert_same_run, experiment, regime, train

import sealegs
from sealegs.errors import InputError, RunError

REGIMES = [regime("a", 300), regime("b", 40, level=2.0), regime("c", observation_noise=0.1)]


@pytest.fixture(autouse=True)
def _no_steps_yet(monkeypatch):
    monkeypatch.setattr(ordinary_worlds.Outage, "steps", 0)
    monkeypatch.setattr(ordinary_worlds.Live, "actions", 0)


def fail(document, **options):
    Path("outage").touch()
    with pytest.raises(RunError, match=r"ConnectionError|NaN"):
        train(document, "broken", **options)
    Path("outage").unlink()


@pytest.mark.parametrize(("num_envs", "at"), [(1, 300), (1, 296), (4, 302)])
@pytest.mark.parametrize("fault", ["raise", "nan"])
@pytest.mark.parametrize("saves", [False, True], ids=["replayed", "with a state_dict"])
def test_the_run_goes_on_from_the_failed_step(saves, fault, num_envs, at):
    kwargs, rollout = {"saves": saves, "at": at, "fault": fault}, {"num_envs": num_envs}
    document = experiment(
        "ordinary_worlds:unreliable", kwargs, SMALL_PPO, steps=400, regimes=REGIMES, rollout=rollout
    )
    fail(document)
    step = at - at % num_envs
    assert (
        sealegs.load_bundle(sealegs.export_bundle("broken/run", "b")).manifest["origin"]["step"]
        == step
    )
    assert {"event": "resumed", "step": step} in train(document, "broken").summary["events"]
    train(document, "unbroken")
    assert_same_run("unbroken/run", "broken/run")


def test_a_failure_after_a_resume_is_recovered_from_too():
    kwargs = {"saves": True, "at": 300}
    document = experiment("ordinary_worlds:unreliable", kwargs, SMALL_PPO, steps=400)
    train(document, "broken", hooks=[StopAt(100)])
    fail(document)
    train(document, "broken")
    train(document, "unbroken")
    assert_same_run("unbroken/run", "broken/run")


def test_a_world_that_cannot_be_restored_keeps_its_updates():
    kwargs = {"saves": False, "at": 300}
    document = experiment(
        "ordinary_worlds:unreliable", kwargs, SMALL_PPO, steps=400, checkpoint={"replay": False}
    )
    fail(document)
    result = train(document, "broken", fresh_world=True)
    assert result.trace.filter("fresh_world")["step"].to_list() == [300]


def test_a_replay_stops_at_the_first_step_that_departs():
    document = experiment("ordinary_worlds:Live", steps=600)
    train(document, "out", hooks=[StopAt(500)])
    before = ordinary_worlds.Live.actions
    with pytest.raises(InputError, match="departs from the record at step 0"):
        train(document, "out")
    assert ordinary_worlds.Live.actions == before + 1


class EvaluatedOutage(ordinary_worlds.Outage):
    """Only an environment that evaluation has reset, with its own seed, fails."""

    def reset(self, *, seed=None, options=None):
        self._at = self._at if seed is None else (0 if seed and Path("late").exists() else 10**9)
        return super().reset(seed=seed)


def test_a_failed_evaluation_loses_nothing_and_is_made_up_for(monkeypatch):
    class Late(StopAt):
        def on_due(self, trainer):
            Path("late").touch()

    def build():
        return EvaluatedOutage(ordinary_worlds.Hoarder(), 0, "raise")

    monkeypatch.setattr(ordinary_worlds, "evaluated", build, raising=False)
    evaluation = {"episodes": 1, "every_steps": 200, "seed": 7}
    document = experiment(
        "ordinary_worlds:evaluated", None, SMALL_PPO, steps=400, evaluation=evaluation
    )
    fail(document, hooks=[Late(100)])
    assert {"event": "resumed", "step": 200} in train(document, "broken").summary["events"]
    train(document, "unbroken")
    assert_same_run("unbroken/run", "broken/run")
