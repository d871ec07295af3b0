"""Every axis of a stock environment really acts, and a revisit restores the first world."""

import gymnasium
import numpy as np
import pytest
from experiments import experiment, regime, train

from sealegs.envs.axes.binding import Binding
from sealegs.envs.axes.known import known_axes

KWARGS = {
    "CartPole-v1": {},
    "Pendulum-v1": {},
    "Acrobot-v1": {},
    "MountainCar-v0": {},
    "MountainCarContinuous-v0": {},
    "LunarLander-v3": {"enable_wind": True},
    "FrozenLake-v1": {},
    "CliffWalking-v1": {},
    "Taxi-v4": {"is_rainy": True},
}
# Halving a limit that random play never reaches would show nothing.
VALUES = {
    "x_threshold": 0.01,
    "max_speed": 0.001,
    "MAX_VEL_1": 0.01,
    "MAX_VEL_2": 0.01,
    "goal_position": -0.7,
    "goal_velocity": 0.001,
    "torque_noise_max": 0.5,
    "AVAIL_TORQUE": [-2.0, 0.0, 2.0],
}
AXES = [
    (name, axis)
    for name, kwargs in KWARGS.items()
    for axis in known_axes(gymnasium.make(name, **kwargs).unwrapped).accessors
]


def trajectory(env, steps=60):
    env.action_space.seed(0)
    seen = [env.reset(seed=0)[0]]
    for _ in range(steps):
        observation, reward, terminated, *_ = env.step(env.action_space.sample())
        seen.append(np.append(observation, [reward, terminated]))
        if terminated:
            env.reset()
    return np.concatenate(seen, None).tolist()


@pytest.mark.parametrize(("name", "axis"), AXES)
def test_an_axis_changes_the_trajectory_and_can_be_undone(name, axis):
    env = gymnasium.make(name, **KWARGS[name])
    if axis == "goal_velocity":
        env.unwrapped.goal_position = VALUES["goal_position"]
    binding, before = Binding(env, [axis]), trajectory(env)
    start = binding.defaults[axis]
    value = VALUES[axis] if axis in VALUES else not start if type(start) is bool else start / 2
    binding.apply({axis: value})
    assert trajectory(env) != before
    binding.apply(binding.defaults)
    assert trajectory(env) == before


def test_cartpole_matches_a_world_that_was_built_that_way():
    shifted, built = gymnasium.make("CartPole-v1"), gymnasium.make("CartPole-v1")
    Binding(shifted, ["masscart", "length"]).apply({"masscart": 3.0, "length": 1.5})
    vars(built.unwrapped).update(
        masscart=3.0, length=1.5, total_mass=3.1, polemass_length=0.1 * 1.5
    )
    assert trajectory(shifted) == trajectory(built)


def test_lunar_landers_gravity_acts_within_the_episode():
    def fall(gravity):
        env = gymnasium.make("LunarLander-v3")
        env.reset(seed=0)
        Binding(env, ["gravity"]).apply({"gravity": gravity})
        return [env.step(0)[0][3] for _ in range(10)][-1]

    assert fall(-1.0) > fall(-10.0)


def test_a_heavier_cart_acts_in_gymnax_too():
    def episodes(**axes):
        document = experiment("gymnax/CartPole-v1", steps=512, regimes=[regime("a", **axes)])
        return train(document).trace["episode"].max()

    assert episodes(masscart=100.0) < episodes(masscart=1.0) / 1.5


def test_apply_regime_comes_before_an_attribute():
    regimes = [regime("a", 10, level=2.0), regime("b")]
    trace = train(experiment("worlds:Receiver", steps=20, regimes=regimes)).trace
    assert trace["reward"].to_list() == [20] * 10 + [10] * 10


@pytest.mark.parametrize(
    ("axes", "expected"),
    [
        ({"reward_scale": -2.0}, lambda action: -2 * action[0]),
        ({"action_scale": 0.5}, lambda action: action[0] / 2),
        ({"action_scale": 100.0}, lambda action: np.clip(100 * action[0], -2, 2)),
    ],
)
def test_the_axes_that_work_anywhere(axes, expected):
    document = experiment("worlds:Echo", {"actions": "box"}, regimes=[regime("a", **axes)])
    trace = train(document).trace
    assert trace["reward"].to_list() == pytest.approx(
        list(map(expected, trace["action"])), abs=1e-5
    )
