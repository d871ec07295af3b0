"""Every axis that `sealegs list` offers changes the steps, and does so when its label says."""

import dataclasses

import gymnasium
import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from experiments import experiment, regime, train

from sealegs.cli.listing import ENVIRONMENTS, axes_of
from sealegs.config.schemas.environment import EnvConfig
from sealegs.envs.axes import Weights
from sealegs.envs.axes.binding import Binding
from sealegs.envs.axes.table import AxisTable
from sealegs.envs.building import build_env
from sealegs.errors import InputError
from sealegs.regimes.regime import Plan, Regime

MUJOCO = [
    name
    for name, spec in gymnasium.registry.items()
    if str(spec.entry_point).startswith("gymnasium.envs.mujoco") and spec.version == 5
]
STOCK = [x for x in ENVIRONMENTS if not x.startswith("sealegs/") and x not in MUJOCO]
STOCK += ["CartPole-v0", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1", "LunarLanderContinuous-v3"]
STOCK += ["BipedalWalker-v3", "Blackjack-v1"]
COMPILED = [f"gymnax/{name}" for name in gymnax.registered_envs if "MNIST" not in name]
COMPILED += [name for name in ENVIRONMENTS if name.startswith("sealegs/")]

# Random play never comes near these limits, so halving them would show nothing.
NEAR = {
    "x_threshold": 0.01,
    "max_speed": 0.001,
    "max_position": -0.5,
    "min_position": -0.5,
    "goal_position": -0.7,
    "goal_velocity": 0.001,
    "max_steps_in_episode": 2,
    "ramp_interval": 2,
    "max_oxygen": 5,
    "ball_max_y_speed": 0,
    **dict.fromkeys(["MAX_VEL_1", "MAX_VEL_2", "max_vel_1", "max_vel_2"], 0.01),
}
# Other axes, set on both sides, that bring the situation within the reach of random play.
SETTING = {"goal_velocity": {"goal_position": -0.7}, "ramping": {"ramp_interval": 2}}


def contrast(axes, name):
    """Two regimes' values that differ in this axis alone."""
    axis, start = axes[name], axes[name].default
    if name in NEAR:
        value = NEAR[name]
    elif isinstance(axis, Weights):
        value = {min(start, key=start.get): 1}
    elif isinstance(start, bool):
        value = not start
    elif isinstance(start, list):
        value = [x / 2 for x in start]
    else:
        value = start // 2 if getattr(axis, "integer", False) else start / 2 or 0.5
    value = -value if axis.problem(value) else value
    assert axis.problem(value) is None
    common = {key: x for key, x in SETTING.get(name, {}).items() if key in axes}
    common |= dict([axis.requires] if axis.requires else [])
    return common, common | {name: value}


def host_steps(env, binding, at_reset, at_step, steps=60):
    env.action_space.seed(0)
    seen, ended = [], True
    for step in range(steps):
        if ended:
            binding.apply(at_reset)
            env.reset(seed=step)
            binding.apply(at_step)
        observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        seen.append(np.append(observation, [reward, ended := terminated or truncated]))
    return np.array(seen)


def compiled_player(env):
    def play(at_reset, at_step, actions, seed):
        def step(carry, inputs):
            (state, ended), (action, keys) = carry, inputs
            fresh = env.reset(keys[0], at_reset).state
            state = jax.tree.map(lambda a, b: jnp.where(ended, a, b), fresh, state)
            out = env.step(state, action, at_step, env.draw(keys[1]))
            ended = jnp.any(out.terminated | out.truncated)
            seen = jnp.concatenate([jnp.ravel(x) for x in jax.tree.leaves(out.observation)])
            digest = seen @ jnp.cos(jnp.arange(len(seen)))
            return (out.state, ended), jnp.array([digest, out.reward, ended])

        keys = jax.random.split(jax.random.key(seed), (len(actions), 2))
        first = env.reset(keys[0, 0], at_reset).state
        shapes = jax.eval_shape(step, (first, True), (actions[0], keys[0]))[0]
        ended = jax.tree.map(lambda x: jnp.ones(x.shape, x.dtype), shapes)
        return jax.lax.scan(step, ended, (actions, keys))[1]

    return jax.jit(play, compiler_options={"xla_backend_optimization_level": 0})


@pytest.mark.parametrize("name", STOCK + MUJOCO)
def test_a_gymnasium_axis_acts_within_the_episode_and_can_be_undone(name):
    axes, env = axes_of(name)[0], build_env(EnvConfig(id=name))
    binding = Binding(env, list(axes))
    for axis in axes:
        one, other = contrast(axes, axis)
        before = host_steps(env, binding, one, one)
        assert np.abs(host_steps(env, binding, one, other) - before).max() > 1e-5, axis
        np.testing.assert_array_equal(host_steps(env, binding, one, one), before, axis)


@pytest.mark.parametrize("name", MUJOCO)
def test_a_refused_mujoco_axis_would_have_changed_nothing(name):
    for axis in axes_of(name)[1]:
        env = build_env(EnvConfig(id=name))
        binding, model = Binding(env, ()), env.unwrapped.model
        before = host_steps(env, binding, {}, {})
        (model.opt.gravity if axis == "gravity" else model.geom_friction)[:] *= 0.1
        np.testing.assert_allclose(host_steps(env, binding, {}, {}), before, atol=1e-5)


@pytest.mark.parametrize("name", COMPILED)
def test_a_compiled_axis_acts_within_the_episode_or_ends_it(name):
    """Only an axis that ends the episode reaches `reset`. Play stops at the first difference."""
    env = build_env(EnvConfig(id=name))
    assert axes_of(name)[0].keys() == env.axes.keys()
    table, play = AxisTable(env.axes), compiled_player(env)
    held = 8 if "MinAtar" in name else 1  # a player who only jitters meets nothing
    length = 2400 if name.startswith("sealegs/") else 200

    def params(values):
        rows = table.values(Plan.without_drift([Regime("r", values)], np.zeros(1, int)))
        return {key: column[0] for key, column in rows.items()}

    def differ(axis, seed):
        one, other = map(params, contrast(env.axes, axis))
        env.action_space.seed(seed)
        actions = np.repeat([env.action_space.sample() for _ in range(length // held)], held, 0)
        at_reset = other if env.axes[axis].ends_episode else one
        gap = play(one, one, actions, seed) - play(at_reset, other, actions, seed)
        return np.abs(gap).max() > 1e-5

    assert [axis for axis in env.axes if not any(differ(axis, seed) for seed in range(40))] == []


@pytest.mark.parametrize("name", COMPILED[:-2])
def test_each_number_in_gymnaxs_params_is_an_axis_or_is_refused(name):
    params = gymnax.make(name.removeprefix("gymnax/"))[1]
    axes, refused, _ = axes_of(name)
    fields = [field.name for field in dataclasses.fields(params)]
    numbers = {field for field in fields if isinstance(getattr(params, field), int | float)}
    assert numbers <= {*axes, *refused}
    assert not axes.keys() & refused.keys()


@pytest.mark.parametrize(
    ("name", "axes", "words"),
    [
        ("Pendulum-v1", {"max_torque": 8}, "never leave the action space"),
        ("gymnax/Pendulum-v1", {"max_torque": 8}, "never leave the action space"),
        ("gymnax/PointRobot-misc", {"max_force": 1}, "never leave the action space"),
        ("gymnax/MountainCarContinuous-v0", {"min_action": -2}, "never leave the action space"),
        ("Taxi-v4", {"rainy_probability": 0.3}, "only while is_rainy is true"),
        ("FrozenLake-v1", {"success_rate": 0.9, "is_slippery": False}, "only while is_slippery"),
        ("CartPole-v1", {"action_permutation": [0, 1]}, None),
        ("Reacher-v5", {"friction": 0.1}, "no contacts with friction"),
        ("InvertedPendulum-v5", {"friction": 0.1}, "no contacts with friction"),
        ("Swimmer-v5", {"gravity": -3}, "horizontal plane"),
        ("gymnax/Catch-bsuite", {"max_steps_in_episode": 50}, "ends by itself"),
    ],
)
def test_a_value_that_would_change_nothing_is_refused_or_is_no_shift(name, axes, words):
    first = {"is_slippery": False} if "is_slippery" in axes else {}
    document = experiment(name, steps=8, regimes=[regime("a", 4, **first), regime("b", **axes)])
    if words is None:
        with pytest.warns(match="labels only"):
            assert train(document).summary["equivalent_regimes"] == [["a", "b"]]
    else:
        with pytest.raises(InputError, match=words):
            train(document)


def test_a_bandits_label_and_its_arms_change_together():
    regimes = [regime("a", 30, reward_prob=1.0), regime("b", reward_prob=0.5)]
    trace = train(experiment("gymnax/BernoulliBandit-misc", steps=120, regimes=regimes)).trace
    assert trace["episode"].to_list() == [0] * 30 + [1] * 90
    outcomes = [part.select("action", "reward").n_unique() for part in (trace[:30], trace[30:])]
    assert outcomes == [2, 4]


def test_a_drift_that_would_end_every_episode_at_once_is_refused():
    regimes = [regime("a", 60), regime("b", reward_prob=0.5)]
    schedule = {"shift_mode": "linear_drift", "regimes": regimes}
    with pytest.raises(InputError, match="wait_for_episode_end"):
        train(experiment("gymnax/BernoulliBandit-misc", regimes=schedule))
