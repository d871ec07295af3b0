"""The built-in reward models."""

from sealegs.config.registry import REWARD_MODELS

_PACKAGE = "sealegs.algorithms.reward_models"

REWARD_MODELS.add("clip", f"{_PACKAGE}.clip:Clip", f"{_PACKAGE}.settings:ClipSettings")
REWARD_MODELS.add("rnd", f"{_PACKAGE}.rnd:RND", f"{_PACKAGE}.settings:RNDSettings")
