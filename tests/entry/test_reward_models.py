"""Reward models shape what the learner is paid, and nothing that the run records."""

import random

import numpy as np
import pytest
from experiments import StopAt, assert_same_run
from main_configs import pair

from sealegs import entry
from sealegs.config import REWARD_MODEL_REGISTRY
from sealegs.entry.job import Job
from sealegs.errors import InputError, RunError

PIPELINES = {
    "ppo": entry.serial_pipeline_reward_model_onpolicy,
    "dqn": entry.serial_pipeline_reward_model_offpolicy,
}


@pytest.mark.parametrize("kind", PIPELINES)
def test_a_class_of_ones_own_is_learnt_from_and_resumes_exactly(kind):
    def run(name, **options):
        create, policy = {"reward_model": {"type": "contrary"}}, {"learning_rate": 0.02}
        cfg = pair("tipping", kind, create, exp_name=f"{name}/exp", policy=policy)
        return PIPELINES[kind](cfg, **options)

    generator = random.getstate()
    trained = run("whole")
    assert random.getstate() == generator
    assert trained.act(np.ones(1)) == 0  # although the environment pays for action 1
    assert trained.result.updates["shaped_reward"].sum() < 0
    assert (trained.result.trace["reward"].min(), int(trained.result.trace["reward"].max())) == (
        0,
        1,
    )
    assert run("broken", hooks=[StopAt(88)]).result.status == "stopped"
    run("broken")
    assert_same_run("whole/exp", "broken/exp")


def test_its_own_failure_is_reported_with_its_place():
    cfg = pair("tipping", "ppo", reward_model={"type": "contrary", "fails": True})
    with pytest.raises(RunError, match=r"a fault of its own.*main_configs\.py"):
        entry.serial_pipeline(cfg)


def test_a_class_that_lacks_a_method_is_refused():
    REWARD_MODEL_REGISTRY.add("idle", type("Idle", (), {"config": {}}))
    with pytest.raises(InputError, match="Idle must define clear_data"):
        Job.compile(pair(reward_model={"type": "idle"}))


def test_the_pipelines_insist_on_a_model_and_the_right_policy():
    with pytest.raises(InputError, match="reward_model: is required"):
        PIPELINES["dqn"](pair())
    with pytest.raises(InputError, match="use serial_pipeline_reward_model_offpolicy"):
        PIPELINES["ppo"](pair(reward_model={"type": "rnd"}))


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ({}, {"weight": 0.01, "hidden_sizes": [64, 64], "features": 128, "gradient_steps": 100}),
        ({"intrinsic_reward_type": "assign"}, {"weight": 1, "extrinsic_weight": 0}),
        ({"intrinsic_reward_weight": None, "intrinsic_reward_rescale": 0.5}, {"weight": 0.5}),
        ({"extrinsic_reward_norm_max": 4, "obs_norm": False}, {"extrinsic_weight": 0.25}),
    ],
)
def test_rnd_has_di_engines_settings(section, expected):
    job = Job.compile(pair(reward_model=section, create={"reward_model": {"type": "rnd"}}))
    (model,) = job.experiment.algorithm.params["reward_models"]
    assert {name: model[name] for name in expected} == expected
    assert Job.compile(job.translation.cfg).experiment == job.experiment
