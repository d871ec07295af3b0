"""An environment may draw from `np.random` or `random`, and still repeats and resumes exactly."""

import random

import numpy as np
import pytest
from experiments import StopAt, assert_same_run, experiment, train

WORLDS = ["ordinary_worlds:GlobalDice", "ordinary_worlds:SavingGlobalDice"]


def stir():
    np.random.seed()
    random.seed()


@pytest.mark.parametrize("seeds", [True, False])
@pytest.mark.parametrize("env", WORLDS)
def test_a_resumed_run_has_the_same_rows(env, seeds, tmp_path):
    document = experiment(env, {"seeds": seeds}, steps=200, rollout={"num_envs": 2})
    train(document, "unbroken")
    for hooks in ([StopAt(90)], []):
        stir()
        train(document, "broken", hooks=hooks)
    assert_same_run("unbroken/run", "broken/run")


def test_evaluation_leaves_training_unchanged():
    plain = train(experiment(WORLDS[0]))
    evaluated = train(experiment(WORLDS[0], evaluation={"episodes": 2, "every_steps": 32}))
    assert evaluated.trace["reward"].equals(plain.trace["reward"])
    assert evaluated.evaluations["score"].n_unique() == 1


def test_the_host_program_keeps_its_generators():
    stir()
    before = random.getstate(), np.random.get_state()[1].tolist()
    train(experiment(WORLDS[0]))
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before
