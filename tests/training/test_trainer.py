"""The trainer as a program uses it: checkpoints of its own, hooks, and a host left as it was."""

import os
import random
import signal

import jax
import numpy as np
import pytest
import threadpoolctl
from experiments import PROGRAMS, SMALL_PPO, StopAt, experiment, train

import sealegs
from sealegs.checkpoint import Checkpoint, GlobalRNGState
from sealegs.errors import InputError, RunStopped

DOCUMENT = experiment("CartPole-v1", None, SMALL_PPO, steps=320)


def trainer(document=DOCUMENT, **options):
    return sealegs.Trainer(document, programs=PROGRAMS, **options)


def weights(trainer):
    return np.concatenate(jax.tree.leaves(trainer.agent.state.params), None).tolist()


@pytest.fixture(scope="module")
def unbroken():
    with trainer() as whole:
        return whole.train().trace, weights(whole)


@pytest.mark.parametrize("container", ["directory", "archive"])
def test_a_trainer_file_holds_the_callers_parts_and_resumes(container, unbroken):
    def start(notes, **options):
        checkpoint = Checkpoint(format=container, rng=GlobalRNGState(), notes=notes)
        return trainer(checkpoint=checkpoint, save_trainer_file="run/checkpoint", **options)

    start({"count": 7}, hooks=[StopAt(100)]).train()
    saved = Checkpoint.manifest("run/checkpoint")["components"]
    assert {"rng", "notes", "policy", "optimizer", "collector", "progress"} <= {*saved}
    second = start(notes := {"count": 0})
    assert second.train().trace.equals(unbroken[0][100:])
    assert (second.resumed, weights(second), notes) == (True, unbroken[1], {"count": 7})


def test_a_part_that_the_caller_registered_stays_the_callers(unbroken):
    for hooks in ([StopAt(100)], []):
        checkpoint = Checkpoint(optimizer={"mine": True})
        (last := trainer(checkpoint=checkpoint, save_trainer_file="file", hooks=hooks)).train()
    assert Checkpoint.read_component("file", "optimizer") == {"mine": True}
    assert weights(last) == unbroken[1]


def test_load_from_file_goes_on_from_a_checkpoint_or_takes_only_its_policy(unbroken):
    (first := trainer(save_trainer_file="file", hooks=[StopAt(128)])).train()
    whole, part = trainer(), trainer()
    whole.load_from_file("file")
    part.load_from_file("file", components={"policy"})
    assert (part.step, weights(part)) == (0, weights(first))
    assert whole.train().trace.equals(unbroken[0][128:])
    with pytest.raises(InputError, match=r"run\.seed: was 0, now 3"):
        trainer({**DOCUMENT, "run": {"seed": 3}}).load_from_file("file")


def test_ppo_trainer_is_the_same_trainer(unbroken):
    sections = {name: DOCUMENT[name] for name in ("rollout", "run")}
    ppo = sealegs.PPOTrainer("CartPole-v1", SMALL_PPO["params"], programs=PROGRAMS, **sections)
    assert ppo.train().trace.equals(unbroken[0])


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2"])
def test_a_signal_saves_and_stops_and_the_old_handler_comes_back(name, unbroken):
    class Sender(StopAt):
        def on_due(self, trainer):
            os.kill(os.getpid(), signal.Signals[name])

    handler = signal.getsignal(signal.Signals[name])
    with pytest.raises(RunStopped, match=f"{name} stopped the run at step 100"):
        train(DOCUMENT, "out", hooks=[Sender(100)])
    assert signal.getsignal(signal.Signals[name]) is handler
    resumed = train(DOCUMENT, "out")
    assert resumed.summary["events"] == [{"event": "resumed", "step": 100}]
    assert resumed.trace["action"].to_list() == unbroken[0]["action"].to_list()


def test_checkpoints_come_on_a_timer_and_only_the_newest_stay():
    saves = {"every_seconds": 1e-9, "keep_last": 3}
    paths = train({**DOCUMENT, "checkpoint": saves}, "out").paths
    steps = sorted(int(path.name.split("-")[1]) for path in paths.checkpoints.glob("checkpoint-*"))
    assert len(steps) == 3
    assert 0 < steps[0] < steps[-1] == 320


def test_a_hook_runs_on_its_exact_steps_and_its_state_is_saved():
    class Tally(sealegs.Hook):
        def __init__(self):
            self.steps = []

        def next_due(self, step):
            return step - step % 70 + 70

        def on_due(self, trainer):
            self.steps.append(trainer.step)

        def state_dict(self):
            return {"steps": self.steps}

        def load_state_dict(self, state):
            self.steps = state["steps"]

    train(DOCUMENT, "out", hooks=[Tally(), StopAt(150)])
    train(DOCUMENT, "out", hooks=[tally := Tally()])
    assert tally.steps == [70, 140, 210, 280]


def test_the_host_program_is_left_as_it_was():
    def host():
        threads = {x["filepath"]: x["num_threads"] for x in threadpoolctl.threadpool_info()}
        generators = random.getstate(), np.random.get_state()[1].tolist()
        return dict(os.environ), dict(jax.config.values), threads, generators

    train(DOCUMENT)  # libraries that load on first use are then loaded
    before = host()
    train({**DOCUMENT, "run": {"threads": 3}}, "out")
    assert host() == before
