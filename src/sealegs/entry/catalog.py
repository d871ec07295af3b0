"""The built-in types that a `create_config` can name."""

from sealegs.config.python.component_types import BUFFER_REGISTRY, ENV_REGISTRY, POLICY_REGISTRY

ENV_REGISTRY.add("acrobot", "sealegs.entry.environments:AcrobotEnv")
ENV_REGISTRY.add("cartpole", "sealegs.entry.environments:CartPoleEnv")
ENV_REGISTRY.add("gymnasium", "sealegs.entry.environments:GymnasiumEnv")
ENV_REGISTRY.add("lunarlander", "sealegs.entry.environments:LunarLanderEnv")
ENV_REGISTRY.add("mountain_car", "sealegs.entry.environments:MountainCarEnv")
ENV_REGISTRY.add("pendulum", "sealegs.entry.environments:PendulumEnv")

POLICY_REGISTRY.add("dqn", "sealegs.entry.policies:DQNPolicy")
POLICY_REGISTRY.add("ppo", "sealegs.entry.policies:PPOPolicy")

BUFFER_REGISTRY.add("advanced", "sealegs.entry.buffers:AdvancedReplayBuffer")
BUFFER_REGISTRY.add("deque", "sealegs.entry.buffers:DequeBuffer")
BUFFER_REGISTRY.add("naive", "sealegs.entry.buffers:NaiveReplayBuffer")
