"""Each MuJoCo axis gives the world that was built that way, and leaves the state alone."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

from sealegs.config.schemas.environment import EnvConfig
from sealegs.envs.axes.binding import Binding
from sealegs.envs.building import build_env

pytest.importorskip("mujoco")

AXES = ["friction", "mass_scale", "gravity"]
EDITS = {
    ("friction", 0.05): ('friction="1 0.5 0.5"', 'friction="0.05 0.5 0.5"'),
    ("friction", 1.8): ('friction="1 0.5 0.5"', 'friction="1.8 0.5 0.5"'),
    ("mass_scale", 3.0): ('density="5.0"', 'density="15.0"'),
    ("gravity", -3.7): ("<option ", '<option gravity="0 0 -3.7" '),
}


def walk(env, steps=30):
    env.reset(seed=0)
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *env.action_space.shape))
    return np.array([env.step(action)[0] for action in actions])


def bound(name):
    env = gymnasium.make(name)
    binding = Binding(env, AXES)
    return env, lambda **values: binding.apply(binding.defaults | values)


@pytest.mark.parametrize(("axis", "value"), EDITS)
def test_an_axis_gives_the_ant_whose_file_says_so(axis, value, tmp_path):
    env, apply = bound("Ant-v5")
    text, (old, new) = Path(env.unwrapped.fullpath).read_text(), EDITS[axis, value]
    assert old in text
    (tmp_path / "ant.xml").write_text(text.replace(old, new))
    before = walk(env)
    apply(**{axis: value})
    after = walk(env)
    assert np.abs(after - before).max() > 0.1
    built = gymnasium.make("Ant-v5", xml_file=str(tmp_path / "ant.xml"))
    np.testing.assert_allclose(after, walk(built), atol=1e-6)


@pytest.mark.parametrize("name", ["Hopper-v5", "HalfCheetah-v5"])
def test_a_shift_keeps_the_state_and_a_revisit_restores_the_first_world(name):
    env, apply = bound(name)
    first, data = walk(env), env.unwrapped.data
    fields = ("qpos", "qvel", "qacc_warmstart", "time")
    state = [np.array(getattr(data, field)) for field in fields]
    apply(friction=0.07, mass_scale=2.0, gravity=-20.0)
    np.testing.assert_equal([getattr(data, field) for field in fields], state)

    seen = set()
    for _ in range(30):
        env.step(np.zeros(env.action_space.shape))
        seen |= {*data.contact.friction[:, :2].ravel()}
    assert seen == {0.07}
    apply()
    np.testing.assert_array_equal(walk(env), first)


def test_each_robot_of_a_lifetime_keeps_its_own_frictions():
    config = EnvConfig.parse({"variants": {"hopper": "Hopper-v5", "cheetah": "HalfCheetah-v5"}})
    env = build_env(config, ["variant", "friction"])
    binding = Binding(env, ["variant", "friction"])
    assert (env.observation_space.shape, env.action_space.shape) == ((17,), (6,))
    for name, robot in env.variants.items():
        own = robot.unwrapped.model.geom_friction.copy()
        binding.apply(binding.defaults | {"variant": name, "friction": 0.1})
        walk(env, 2)
        assert set(robot.unwrapped.model.geom_friction[:, 0]) == {0.1}
        binding.apply(binding.defaults | {"variant": name})
        np.testing.assert_array_equal(robot.unwrapped.model.geom_friction, own)
