"""Environments that were not written for Sealegs train, resume exactly and export."""

import pytest
from bundles import PPO, assert_all_agree, exported
from experiments import StopAt, assert_same_run, experiment, regime, train

ENVIRONMENTS = {
    "taxi": ({"id": "Taxi-v4"}, {"is_rainy": True}),
    "blackjack": ({"id": "Blackjack-v1"}, {"reward_scale": 2.0}),
    "lunar-lander": ({"id": "LunarLander-v3"}, {"gravity": -4.0}),
    "mujoco": ({"id": "Hopper-v5"}, {"mass_scale": 1.5, "friction": 0.5}),
    "minigrid": (
        {
            "id": "minigrid:MiniGrid-Empty-Random-5x5-v0",
            "wrappers": [
                {"id": "FilterObservation", "kwargs": {"filter_keys": ["image", "direction"]}}
            ],
        },
        {"action_permutation": 1},
    ),
    "minatar": ({"id": "gymnax/Breakout-MinAtar"}, {"action_permutation": [0, 2, 1]}),
    "sqlite": ({"id": "simulators:Ledger"}, {"demand": 2.0}),
}


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_it_trains_resumes_and_exports(name, tmp_path):
    env, axes = ENVIRONMENTS[name]
    regimes = [regime("before", 80), regime("after", **axes)]
    document = experiment(env, algorithm=PPO, steps=192, regimes=regimes)
    whole = train(document, tmp_path / "whole")
    assert len(whole.updates) == 3
    train(document, tmp_path / "cut", hooks=[StopAt(111)])
    trainer, bundle = exported(document, tmp_path / "cut", onnx=True)
    assert trainer.resumed
    assert_same_run(tmp_path / "whole/run", tmp_path / "cut/run")
    assert_all_agree(trainer, bundle, 100)


def test_taxi_never_takes_an_action_that_its_mask_forbids():
    def penalised(**env):
        return train(experiment({"id": "Taxi-v4", **env}, steps=300)).trace["reward"].min() == -10

    assert not penalised()
    assert penalised(wrappers=["simulators:WithoutInfo"])
