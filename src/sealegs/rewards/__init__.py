"""Rewards as data: components, gates and ceilings. Nothing here imports JAX."""

from sealegs.config.registry import REWARD_COMPONENTS
from sealegs.config.schemas.reward import RewardSpec
from sealegs.rewards.component import Component, RewardStep
from sealegs.rewards.engine import RewardEngine
from sealegs.rewards.specs import register_reward_spec, resolve_reward_spec

register_component = REWARD_COMPONENTS.register

__all__ = [
    "Component",
    "RewardEngine",
    "RewardSpec",
    "RewardStep",
    "register_component",
    "register_reward_spec",
    "resolve_reward_spec",
]
