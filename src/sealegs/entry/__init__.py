"""DI-engine's front door: a `main_config` and its `create_config`, trained by the one `Trainer`."""

from sealegs.entry.buffers import AdvancedReplayBuffer, DequeBuffer, NaiveReplayBuffer
from sealegs.entry.environments import (
    AcrobotEnv,
    CartPoleEnv,
    GymnasiumEnv,
    LunarLanderEnv,
    MountainCarEnv,
    PendulumEnv,
)
from sealegs.entry.own_env import BaseEnv, BaseEnvTimestep
from sealegs.entry.pipeline import serial_pipeline, serial_pipeline_onpolicy
from sealegs.entry.policies import DQNPolicy, Policy, PPOPolicy
from sealegs.entry.trained import PipelinePolicy

__all__ = [
    "AcrobotEnv",
    "AdvancedReplayBuffer",
    "BaseEnv",
    "BaseEnvTimestep",
    "CartPoleEnv",
    "DQNPolicy",
    "DequeBuffer",
    "GymnasiumEnv",
    "LunarLanderEnv",
    "MountainCarEnv",
    "NaiveReplayBuffer",
    "PPOPolicy",
    "PendulumEnv",
    "PipelinePolicy",
    "Policy",
    "serial_pipeline",
    "serial_pipeline_onpolicy",
]
