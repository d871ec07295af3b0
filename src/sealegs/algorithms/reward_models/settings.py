"""The settings of the built-in reward models, and the list that names them."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sealegs.config.parsing.source import within
from sealegs.config.registry import REWARD_MODELS
from sealegs.config.settings import Count, NonNegative, Positive, Real, Settings
from sealegs.errors import SettingError


class ClipSettings(Settings):
    """Holds each reward within bounds."""

    low: Real | None = -1.0
    """The least reward. Null leaves that end open."""
    high: Real | None = 1.0
    """The greatest reward. Null leaves that end open."""

    @model_validator(mode="after")
    def _ends_are_in_order(self) -> Self:
        if self.high is not None and self.high < (-math.inf if self.low is None else self.low):
            raise SettingError(("high",), f"is below low, which is {self.low}")
        return self


class RNDSettings(Settings):
    """Random network distillation: a bonus for observations that are new."""

    weight: NonNegative = 0.003
    """The weight of the bonus."""
    extrinsic_weight: NonNegative = 1.0
    """The weight of the environment's reward."""
    scaling: Literal["deviation", "min_max"] = "deviation"
    """Divide the error by its running deviation, or stretch each batch's errors from 0 to 1."""
    centred: bool = True
    """Subtract each batch's mean bonus, which otherwise pays for never ending an episode."""
    hidden_sizes: list[Count] = Field(default=[64, 64])
    """The hidden layers of the target and of the predictor."""
    features: Count = 64
    """The outputs of each."""
    learning_rate: NonNegative = 1e-3
    """The step size of the predictor's Adam."""
    gradient_steps: Count | None = None
    """The predictor's steps after each window. When unset, as many as make four passes over it."""
    minibatch_size: Count = 64
    """Steps in each of them."""
    observation_clip: Positive | None = 5.0
    """Observations are standardised, and held within this many deviations. Null does neither."""


def _compiled(models: Any) -> list[dict[str, Any]]:
    if not isinstance(models, list | tuple | None):
        raise ValueError("expected a list, such as [rnd] or [{name: rnd, weight: 0.1}]")
    compiled: list[dict[str, Any]] = []
    for index, model in enumerate(models or ()):
        params = dict(model) if isinstance(model, Mapping) else {"name": model}
        with within(index):
            if not isinstance(name := params.pop("name", None), str):
                raise SettingError((), f"expected a name, or a mapping with one, got {model!r}")
            if any(name == earlier["name"] for earlier in compiled):
                raise SettingError((), f"{name} is listed twice")
            compiled.append({"name": name, **REWARD_MODELS.compile(name, params)})
    return compiled


RewardModelList = Annotated[
    list[dict[str, Any]],
    BeforeValidator(_compiled, json_schema_input_type=list[str | dict[str, Any]] | None),
    Field(exclude_if=lambda models: not models),
]
