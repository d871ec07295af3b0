"""Each of DI-engine's environment types builds what its files were written for."""

import numpy as np
import pytest
from main_configs import pair

from sealegs.entry import create_env
from sealegs.entry.job import Job
from sealegs.policies.spaces import observation_layout


@pytest.mark.parametrize(
    ("kind", "fields", "today", "size", "clip"),
    [
        ("mujoco", {"env_id": "Hopper-v3"}, "Hopper-v5", 11, None),
        ("bipedalwalker", {"act_scale": True}, "BipedalWalker-v3", 24, (-10, None)),
        ("carracing", {"env_id": "CarRacing-v2", "continuous": False}, "CarRacing-v3", 27648, None),
        ("atari", {"env_id": "PongNoFrameskip-v4"}, "PongNoFrameskip-v4", 4 * 84 * 84, (-1, 1)),
        ("atari", {"env_id": "Pong-v5", "frame_stack": 2}, "ALE/Pong-v5", 2 * 84 * 84, (-1, 1)),
        ("minigrid", {"env_id": "MiniGrid-Empty-8x8-v0"}, "MiniGrid-Empty-8x8-v0", 2835, None),
        ("frozen_lake", {"is_slippery": False}, "FrozenLake-v1", 16, None),
        ("cliffwalking", {"env_id": "CliffWalking-v0"}, "CliffWalking-v1", 48, None),
        ("taxi", {"env_id": "Taxi-v3"}, "Taxi-v4", 34, None),
    ],
)
def test_a_type_gives_todays_environment(kind, fields, today, size, clip):
    env = create_env(cfg := pair(kind, env=fields))
    layout = observation_layout(env.observation_space)
    assert (env.unwrapped.spec.id, layout.size) == (today, size)
    env.reset(seed=0)
    assert np.isfinite(layout.encode(np, env.step(env.action_space.sample())[0])).all()
    models = Job.compile(cfg).experiment.algorithm.params.get("reward_models", ())
    assert [(x["low"], x["high"]) for x in models] == ([clip] if clip else [])


def test_taxis_parts_are_its_own_decoding():
    env = create_env(pair("taxi"))
    observation, _ = env.reset(seed=3)
    row, column, *rest = env.unwrapped.decode(env.unwrapped.s)
    assert list(observation) == [5 * row + column, *rest]


def test_minigrid_is_cut_short_at_max_step():
    env = create_env(pair("minigrid", env={"max_step": 3}))
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(3)] == [False, False, True]


@pytest.mark.parametrize(("env_id", "is_checked"), [("Ant-v3", False), ("Ant-v5", True)])
def test_a_size_is_excused_only_if_the_retired_id_had_it(env_id, is_checked):
    cfg = pair("mujoco", env={"env_id": env_id}, policy={"model": {"obs_shape": 111}})
    assert bool(Job.compile(cfg).translation.policy.fields.model.obs_shape) == is_checked
