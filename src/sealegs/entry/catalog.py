"""The built-in types that a `create_config` can name."""

from sealegs.config.python.component_types import (
    BUFFER_REGISTRY,
    ENV_REGISTRY,
    POLICY_REGISTRY,
    REWARD_MODEL_REGISTRY,
)
from sealegs.config.registry import REWARD_MODELS

ENV_REGISTRY.add("acrobot", "sealegs.entry.environments:AcrobotEnv")
ENV_REGISTRY.add("atari", "sealegs.entry.environments:AtariEnv")
ENV_REGISTRY.add("bipedalwalker", "sealegs.entry.environments:BipedalWalkerEnv")
ENV_REGISTRY.add("carracing", "sealegs.entry.environments:CarRacingEnv")
ENV_REGISTRY.add("cartpole", "sealegs.entry.environments:CartPoleEnv")
ENV_REGISTRY.add("cliffwalking", "sealegs.entry.environments:CliffWalkingEnv")
ENV_REGISTRY.add("frozen_lake", "sealegs.entry.environments:FrozenLakeEnv")
ENV_REGISTRY.add("gymnasium", "sealegs.entry.environments:GymnasiumEnv")
ENV_REGISTRY.add("lunarlander", "sealegs.entry.environments:LunarLanderEnv")
ENV_REGISTRY.add("minigrid", "sealegs.entry.environments:MiniGridEnv")
ENV_REGISTRY.add("mountain_car", "sealegs.entry.environments:MountainCarEnv")
ENV_REGISTRY.add("mujoco", "sealegs.entry.environments:MujocoEnv")
ENV_REGISTRY.add("pendulum", "sealegs.entry.environments:PendulumEnv")
ENV_REGISTRY.add("taxi", "sealegs.entry.environments:TaxiEnv")

POLICY_REGISTRY.add("dqn", "sealegs.entry.policies:DQNPolicy")
POLICY_REGISTRY.add("ppo", "sealegs.entry.policies:PPOPolicy")
POLICY_REGISTRY.add("sac", "sealegs.entry.policies:SACPolicy")

REWARD_MODEL_REGISTRY.add("rnd", "sealegs.entry.reward_models:RndRewardModel")
REWARD_MODELS.add("own_class", "sealegs.entry.own_reward_model:OwnRewardModel")

BUFFER_REGISTRY.add("advanced", "sealegs.entry.buffers:AdvancedReplayBuffer")
BUFFER_REGISTRY.add("deque", "sealegs.entry.buffers:DequeBuffer")
BUFFER_REGISTRY.add("naive", "sealegs.entry.buffers:NaiveReplayBuffer")
