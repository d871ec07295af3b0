"""The Python loop and the compiled scan run one step, and so give one rollout."""

import numpy as np
import pytest
from experiments import experiment, regime

from sealegs.algorithms.frozen import Frozen
from sealegs.rollouts.learner import Learner
from sealegs.rollouts.python_driver import PythonDriver
from sealegs.rollouts.scan_driver import ScanDriver
from sealegs.training.setup.env_setup import EnvSetup
from sealegs.training.setup.resolve import compile_experiment

STEPS = 256
NOISY = {"observation_noise": 0.3, "reward_scale": 2.0}
SHIFTS = [regime("a", 50, **NOISY), regime("b", 70, gravity=20.0, action_permutation=[1, 0])]
VARIANTS = {"cart": {"id": "gymnax/CartPole-v1"}, "car": {"id": "gymnax/MountainCar-v0"}}
CASES = {
    "noise and shifts": ({"id": "gymnax/CartPole-v1"}, {"regimes": SHIFTS, "shift_mode": "cyclic"}),
    "shifts that wait": (
        {"id": "gymnax/CartPole-v1"},
        {"regimes": SHIFTS, "wait_for_episode_end": True},
    ),
    "masks": (
        {"id": "compiled_worlds:Gate"},
        [regime("a", 50), regime("b", action_permutation=[3, 0, 1, 2], **NOISY)],
    ),
    "box actions": (
        {"id": "gymnax/Pendulum-v1"},
        [regime("a", 50), regime("b", action_scale=-0.5, observation_permutation=[2, 0, 1])],
    ),
    "variants": (
        {"id": "gymnax/CartPole-v1", "variants": VARIANTS},
        [
            regime("a", 50, variant="cart"),
            regime("b", 70, variant="car", **NOISY),
            regime("c", alias_of="a"),
        ],
    ),
}


def rollout(env, regimes, name, num_envs, *, compiled, block_steps=128):
    """What an untrained policy's learner is given."""
    algorithm = {"name": name, "params": {"hidden_sizes": [8]}}
    document = experiment(
        env, None, algorithm, steps=STEPS, regimes=regimes, rollout={"num_envs": num_envs}
    )
    setup, windows = EnvSetup(compile_experiment(document)), []
    setup.provider.observes, setup.provider.observe = True, windows.append
    trained = setup.algorithm()
    frozen = Frozen(setup.task, trained.policy, trained.init().params, samples=True)
    trained.policy.host_only = not compiled  # which is read once, to choose the driver
    driver = setup.driver(Learner(frozen, block_steps=block_steps))
    trained.policy.host_only = False
    assert isinstance(driver, ScanDriver if compiled else PythonDriver)
    driver.begin(5)
    while driver.learner.step < STEPS:
        assert driver.advance(STEPS).failure is None
    columns = zip(windows[0]._fields, zip(*windows, strict=True), strict=True)
    return {field: np.concatenate(parts) for field, parts in columns if parts[0] is not None}


@pytest.mark.parametrize(("name", "num_envs"), [("ppo", 1), ("ppo_lcm", 2)])
@pytest.mark.parametrize("case", CASES)
def test_both_drivers_give_the_same_rollout(case, name, num_envs):
    looped, scanned = (rollout(*CASES[case], name, num_envs, compiled=x) for x in (False, True))
    assert looped.keys() == scanned.keys()
    assert ("mask" in looped) == (case in ("masks", "variants"))
    for field, column in looped.items():
        np.testing.assert_allclose(scanned[field], column, rtol=1e-3, atol=1e-3, err_msg=field)


@pytest.mark.parametrize("compiled", [False, True])
def test_noise_is_drawn_once_for_each_state(compiled):
    env = {"id": "gymnax/Pendulum-v1"}
    noisy, clean = (
        rollout(env, [regime("a", observation_noise=x)], "ppo", 1, compiled=compiled)
        for x in (0.1, 0.0)
    )
    goes_on = ~noisy["truncated"][:-1, 0]
    np.testing.assert_allclose(
        noisy["next_observation"][:-1][goes_on], noisy["observation"][1:][goes_on], atol=1e-6
    )
    radius = (noisy["observation"][..., :2] ** 2).sum(-1) ** 0.5
    assert radius.std() == pytest.approx(0.1, rel=0.2)
    assert (clean["observation"][..., :2] ** 2).sum(-1).std() < 1e-5
