"""DI-engine's front door: a `main_config` and its `create_config`, trained by the one `Trainer`."""

from typing import NoReturn

from sealegs.entry.buffers import AdvancedReplayBuffer, DequeBuffer, NaiveReplayBuffer
from sealegs.entry.environments import (
    AcrobotEnv,
    AtariEnv,
    BipedalWalkerEnv,
    CarRacingEnv,
    CartPoleEnv,
    CliffWalkingEnv,
    FrozenLakeEnv,
    GymnasiumEnv,
    LunarLanderEnv,
    MiniGridEnv,
    MountainCarEnv,
    MujocoEnv,
    PendulumEnv,
    TaxiEnv,
)
from sealegs.entry.own_entry import create_agent, create_env
from sealegs.entry.own_env import BaseEnv, BaseEnvTimestep
from sealegs.entry.pipeline import (
    serial_pipeline,
    serial_pipeline_onpolicy,
    serial_pipeline_reward_model_offpolicy,
    serial_pipeline_reward_model_onpolicy,
)
from sealegs.entry.policies import DQNPolicy, Policy, PPOPolicy, SACPolicy
from sealegs.entry.reward_models import BaseRewardModel, RndRewardModel
from sealegs.entry.single_process import DDPContext, DistContext, to_ddp_config
from sealegs.entry.trained import PipelinePolicy

__all__ = [
    "AcrobotEnv",
    "AdvancedReplayBuffer",
    "AtariEnv",
    "BaseEnv",
    "BaseEnvTimestep",
    "BaseRewardModel",
    "BipedalWalkerEnv",
    "CarRacingEnv",
    "CartPoleEnv",
    "CliffWalkingEnv",
    "DDPContext",
    "DQNPolicy",
    "DequeBuffer",
    "DistContext",
    "FrozenLakeEnv",
    "GymnasiumEnv",
    "LunarLanderEnv",
    "MiniGridEnv",
    "MountainCarEnv",
    "MujocoEnv",
    "NaiveReplayBuffer",
    "PPOPolicy",
    "PendulumEnv",
    "PipelinePolicy",
    "Policy",
    "RndRewardModel",
    "SACPolicy",
    "TaxiEnv",
    "create_agent",
    "create_env",
    "serial_pipeline",
    "serial_pipeline_onpolicy",
    "serial_pipeline_reward_model_offpolicy",
    "serial_pipeline_reward_model_onpolicy",
    "to_ddp_config",
]


def __getattr__(name: str) -> NoReturn:
    if name.startswith(("serial_pipeline", "parallel_pipeline")) or name.endswith(
        "collecting_data"
    ):
        pipelines = ", ".join(x for x in __all__ if x.startswith("serial_pipeline"))
        raise ImportError(
            f"Sealegs has no {name}: no pipeline learns from an expert's data, or across "
            f"processes. Choose from: {pipelines}"
        )
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
