"""Reward model types: RND, and DI-engine's interface for one of a user's own."""

import copy
from abc import ABC, abstractmethod
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from sealegs.config.python.defaults import Configurable
from sealegs.config.settings import Count, NonNegative, Positive, Real
from sealegs.entry.sections import Component, Section
from sealegs.errors import SettingError

Steps = list[dict[str, Any]]
"""Each has the tensors `obs`, `action`, `reward` and `next_obs`, and the flag `done`."""


class BaseRewardModel(Configurable, ABC):
    """DI-engine's interface. The constructor takes the section, `device` and `tb_logger`."""

    @abstractmethod
    def collect_data(self, data: Steps) -> None:
        """Is given each round's steps."""

    @abstractmethod
    def train(self) -> None:
        """Follows each `collect_data`."""

    @abstractmethod
    def clear_data(self) -> None:
        """Follows every `clear_buffer_per_iters`th `train`, from the first."""

    @abstractmethod
    def estimate(self, data: Steps) -> Steps | None:
        """The steps with the `reward` to learn from. None means that `data` was changed."""

    def reward_deepcopy(self, data: Steps) -> Steps:
        """The same steps, with rewards that can be changed."""
        return [step | {"reward": copy.deepcopy(step["reward"])} for step in data]


def check_interface(kind: type) -> None:
    for method in sorted(BaseRewardModel.__abstractmethods__):
        defined = getattr(kind, method, None)
        if not callable(defined) or getattr(defined, "__isabstractmethod__", False):
            problem = f"{kind.__name__} must define {method}, as sealegs.entry.BaseRewardModel says"
            raise SettingError(("type",), problem)


class RndSection(Section):
    inert = ("obs_shape", "action_shape", "clear_buffer_per_iters")

    intrinsic_reward_type: Literal["add", "assign"] = "add"
    """Add the bonus to the environment's reward, or learn from the bonus alone."""
    intrinsic_reward_weight: NonNegative | None = 0.01
    """The weight of an added bonus, which spans 0 to 1 in each batch."""
    intrinsic_reward_rescale: NonNegative = 0.01
    """That weight, if `intrinsic_reward_weight` is None."""
    extrinsic_reward_norm: bool = True
    """Divide the environment's reward by `extrinsic_reward_norm_max`."""
    extrinsic_reward_norm_max: Positive = 1.0
    """What it is divided by."""
    hidden_size_list: Annotated[list[Count], Field(min_length=1)] = Field([64, 64, 128])
    """The layers of the target and of the predictor."""
    learning_rate: NonNegative = 1e-3
    """The predictor's step size."""
    batch_size: Count = 64
    """Steps in one gradient step."""
    update_per_collect: Count = 100
    """The predictor's gradient steps in a round."""
    obs_norm: bool = True
    """Standardise observations, and clamp them."""
    obs_norm_clamp_max: Positive = 1.0
    """The upper clamp."""
    obs_norm_clamp_min: Real = -1.0
    """The lower clamp, which must be its negative."""


class RndRewardModel(Component):
    """Random network distillation."""

    section = RndSection
    config: ClassVar = {"type": "rnd", **RndSection.default_config()}
    fields: RndSection

    def entry(self) -> dict[str, Any]:
        """Its entry in the backend's `reward_models`."""
        fields, weight = self.fields, self.fields.intrinsic_reward_weight
        if fields.obs_norm and fields.obs_norm_clamp_min != -fields.obs_norm_clamp_max:
            problem = f"must be {-fields.obs_norm_clamp_max}, the negative of obs_norm_clamp_max"
            raise SettingError(("obs_norm_clamp_min",), problem)
        weight = fields.intrinsic_reward_rescale if weight is None else weight
        extrinsic = 1 / fields.extrinsic_reward_norm_max if fields.extrinsic_reward_norm else 1.0
        if fields.intrinsic_reward_type == "assign":
            weight, extrinsic = 1.0, 0.0
        return {
            "name": "rnd",
            "weight": weight,
            "extrinsic_weight": extrinsic,
            "scaling": "min_max",
            "centred": False,
            "hidden_sizes": fields.hidden_size_list[:-1],
            "features": fields.hidden_size_list[-1],
            "learning_rate": fields.learning_rate,
            "gradient_steps": fields.update_per_collect,
            "minibatch_size": fields.batch_size,
            "observation_clip": fields.obs_norm_clamp_max if fields.obs_norm else None,
        }
