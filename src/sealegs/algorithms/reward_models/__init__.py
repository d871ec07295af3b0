"""Reward models: what turns the environment's reward into the one that an algorithm learns from."""

from sealegs.algorithms.reward_models.model import RewardModel, Transitions
from sealegs.config.registry import REWARD_MODELS

register_reward_model = REWARD_MODELS.register

__all__ = ["RewardModel", "Transitions", "register_reward_model"]
