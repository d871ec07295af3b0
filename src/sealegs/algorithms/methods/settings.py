"""The settings of the built-in methods."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from sealegs.config.settings import Count, Decay, Natural, NonNegative, Settings, Share
from sealegs.errors import SettingError
from sealegs.regimes.detector_settings import DetectorSettings

TriggerName = Literal["label", "detector", "timer"]


class Triggered(Settings):
    """When a method's boundaries come."""

    trigger: TriggerName | None = "label"
    """At each change of the true `label`, at each alarm of a `detector`, or on a `timer`."""
    every_steps: Count | None = None
    """The timer's period. Giving it selects the timer."""
    detector: DetectorSettings | None = None
    """The detector's settings. Giving them selects the detector."""

    needs_trigger: ClassVar[bool] = True

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        data = {"trigger": cls.implied_trigger(data), **data}
        if data["trigger"] == "detector" and data.get("detector") is None:
            data["detector"] = {}
        return cls.with_defaults(data)

    @classmethod
    def implied_trigger(cls, data: Mapping[str, Any]) -> str | None:
        """The trigger of a method that names none."""
        implied = (name for key, name in _OWNERS.items() if data.get(key) is not None)
        return next(implied, cls.model_fields["trigger"].default)

    @classmethod
    def with_defaults(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Add the defaults that depend on `data["trigger"]`."""
        return data

    @model_validator(mode="after")
    def _fits_its_trigger(self) -> Self:
        if self.trigger is None and self.needs_trigger:
            raise SettingError(("trigger",), "should be 'label', 'detector' or 'timer'")
        if self.trigger == "timer" and self.every_steps is None:
            raise SettingError(("every_steps",), "is required by the timer")
        for key, owner in _OWNERS.items():
            if getattr(self, key) is not None and self.trigger != owner:
                raise SettingError((key,), f"is for the {owner}, but the trigger is {self.trigger}")
        return self


_OWNERS = {"every_steps": "timer", "detector": "detector"}


class EWCSettings(Triggered):
    """Elastic weight consolidation, in its online form."""

    strength: NonNegative = 0.05
    """The weight of the penalty."""
    decay: Share = 1.0
    """What is left of the earlier importances at each boundary."""
    normalize: bool = True
    """Scale each boundary's Fisher diagonal to a mean of 1."""
    samples: Count = 1024
    """Observations behind each Fisher diagonal."""
    horizon_steps: Count = 4096
    """They are drawn from about this many steps before the boundary."""
    fisher_seed: Natural | None = None
    """Seeds the choice of observations, and the actions. When unset, `params.fisher_seed`."""


class ReplaySettings(Settings):
    """Cloning of past behaviour, from a reservoir."""

    capacity_steps: Count = 20_000
    """The size of the reservoir."""
    share: Annotated[Share, Field(gt=0, le=0.9)] = 0.5
    """The share of each gradient step's rows that are replayed."""
    policy_cloning: NonNegative = 1.0
    """The weight of KL(remembered policy || present policy)."""
    value_cloning: NonNegative = 0.005
    """The weight of the critic's squared distance from the remembered value."""
    replay_seed: Natural | None = None
    """Seeds what is kept and what is replayed. When unset, `params.replay_seed`."""


class L2InitSettings(Settings):
    """A pull toward the initial weights."""

    strength: NonNegative = 1e-3
    """The weight of half the squared distance."""


class WeightDecaySettings(Settings):
    """A pull toward zero."""

    strength: NonNegative = 1e-3
    """The weight of half the squared norm, or else the decay per unit of learning rate."""
    decoupled: bool = False
    """Shrink the weights after each step, as AdamW does, in place of adding to the loss."""


class ShrinkPerturbSettings(Triggered):
    """Shrinks the weights, and adds a fresh draw of them."""

    trigger: TriggerName | None = None
    """With none, it acts for every gradient step. Otherwise, at each boundary."""
    shrink: Share = 0.9999
    """Multiplies the weights. With a trigger the default is 0.5."""
    perturb: NonNegative = 0.005
    """Multiplies the fresh weights. With a trigger the default is 0.5."""

    needs_trigger = False

    @classmethod
    def with_defaults(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {"shrink": 0.5, "perturb": 0.5, **data} if data["trigger"] else data


class ReDoSettings(Triggered):
    """Recycles dormant units."""

    trigger: TriggerName | None = "timer"
    """When to look for dormant units. The timer's default period is 10,000 steps."""
    threshold: NonNegative = 0.1
    """A unit is dormant below this share of its layer's mean absolute activation."""

    @classmethod
    def with_defaults(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {"every_steps": 10_000, **data} if data["trigger"] == "timer" else data


class ContinualBackpropSettings(Settings):
    """Keeps replacing the least useful units."""

    replacement_rate: Share = 1e-4
    """The share of a layer's mature units that is replaced per gradient step."""
    maturity_gradient_steps: Annotated[Natural, Field(le=2**24)] = 1000
    """How long a new unit is safe."""
    utility_decay: Decay = 0.99
    """The decay of a unit's running utility, per gradient step."""


class FreezeSettings(Triggered):
    """Stops learning, at the first boundary or at a step."""

    at_step: Natural | None = None
    """Learn from no window that ends after this step. It takes the place of a trigger."""

    needs_trigger = False

    @model_validator(mode="after")
    def _has_one_moment(self) -> Self:
        if (self.at_step is None) == (self.trigger is None):
            raise SettingError(("at_step",), "give either at_step or a trigger")
        return self

    @classmethod
    def implied_trigger(cls, data: Mapping[str, Any]) -> str | None:
        return super().implied_trigger(data) if data.get("at_step") is None else None


class ResetSettings(Triggered):
    """Starts afresh at each boundary."""

    keep_weights: bool = Field(default=False, exclude_if=lambda x: not x)
    """Keep the networks and the other methods. The optimiser, buffer and exploration start anew."""
