"""The reward specification: which terms make up a reward, and how they combine."""

import math
from typing import Any, Literal

from pydantic import Field, field_validator

from sealegs.config.settings import DocumentModel, FreeForm, Label, Real, Settings


class ComponentConfig(Settings):
    """One term of a reward. Its contribution is `weight * clip(value)`."""

    type: Label
    """A registered component. It is looked up when the reward is built."""
    weight: Real | None = None
    """What the clipped value is multiplied by. When unset, the component's own weight."""
    clip: list[Real | None] | None = None
    """`[low, high]`, with null for an open end. When unset, the component's own clip."""
    params: FreeForm = Field(default_factory=dict)
    """The component's constructor arguments."""

    @field_validator("clip", mode="before")
    @classmethod
    def _has_two_ends(cls, clip: Any) -> Any:
        if clip is None:
            return None
        if not isinstance(clip, list | tuple) or len(clip) != 2:
            raise ValueError(f"expected [low, high], with null for an open end, got {clip!r}")
        low, high = clip
        return [None if low == -math.inf else low, None if high == math.inf else high]

    @field_validator("clip")
    @classmethod
    def _ends_are_in_order(cls, clip: Any) -> Any:
        if clip and None not in clip and clip[0] > clip[1]:
            raise ValueError(f"the low end, {clip[0]:g}, is above the high end, {clip[1]:g}")
        return clip


class GateConfig(Settings):
    """Zeroes one contribution on the steps where none of some others is positive."""

    component: Label
    """Whose contribution is gated."""
    unless_any_positive: list[Label] = Field(default_factory=list)
    """The contribution counts only if one of these, before any gating, is above 0."""


class RewardSpec(DocumentModel):
    """A reward, as data."""

    name: Label
    """Recorded wherever the reward travels."""
    components: list[ComponentConfig]
    """The terms."""
    aggregation: Literal["weighted_sum"] = "weighted_sum"
    """How the contributions combine."""
    gates: list[GateConfig] = Field(default_factory=list)
    """Rules that zero a contribution for a step."""

    @field_validator("components")
    @classmethod
    def _has_a_term(cls, components: list[ComponentConfig]) -> list[ComponentConfig]:
        if not components:
            raise ValueError("list at least one component")
        return components
