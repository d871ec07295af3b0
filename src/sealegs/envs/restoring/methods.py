"""Choosing how a Gymnasium environment is restored."""

from typing import Literal

from sealegs.envs.layers import Env, class_name, is_plainly_wrapped
from sealegs.envs.restoring.snapshots import snapshot_obstacle
from sealegs.errors import InputError

FORGETFUL = frozenset(
    f"gymnasium.envs.{name}"
    for name in [
        "classic_control.cartpole.CartPoleEnv",
        "classic_control.pendulum.PendulumEnv",
        "classic_control.acrobot.AcrobotEnv",
        "classic_control.mountain_car.MountainCarEnv",
        "toy_text.taxi.TaxiEnv",
        "toy_text.blackjack.BlackjackEnv",
        "toy_text.frozen_lake.FrozenLakeEnv",
        "box2d.lunar_lander.LunarLander",
        "mujoco.ant_v5.AntEnv",
        "mujoco.half_cheetah_v5.HalfCheetahEnv",
        "mujoco.hopper_v5.HopperEnv",
        "mujoco.walker2d_v5.Walker2dEnv",
    ]
)
"""Environments in which, as the tests check, nothing but `np_random` outlives a reset.

BipedalWalker is not one: its Box2D world keeps something, and diverges an episode later.
"""

Method = Literal["snapshot", "replay_episode", "replay_all"]


class EnvironmentLost(InputError):
    """The environment of a stopped run cannot be brought back."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"the world cannot be restored: {reason}. To carry the agent into a fresh world, which "
            "the trace will mark, use --fresh-world. To start again, use --overwrite"
        )


def restoring_method(env: Env) -> Method:
    if snapshot_obstacle(env) is None:
        return "snapshot"
    is_listed = class_name(type(env.unwrapped)) in FORGETFUL or getattr(env, "is_forgetful", False)
    is_forgetful = is_listed and is_plainly_wrapped(env)
    return "replay_episode" if is_forgetful else "replay_all"
