"""The settings that every gradient-based algorithm has."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator

from sealegs.algorithms.reward_models.settings import RewardModelList
from sealegs.config.parsing.source import within
from sealegs.config.registry import METHODS
from sealegs.config.schemas.environment import FactoryConfig
from sealegs.config.settings import Count, Decay, Natural, NonNegative, Positive
from sealegs.errors import SettingError
from sealegs.policies.settings import MLP


class GradientSettings(MLP):
    """The `params` of a `GradientAlgorithm`. Those of `MLP` shape the default network."""

    seed: Natural = 0
    """Seeds the initial weights, the actions and the choice of minibatches."""
    learning_rate: NonNegative = 3e-4
    """The optimiser's step size."""
    optimizer: str | dict[str, Any] | None = Field(default=None, exclude_if=lambda x: x is None)
    """An Optax optimiser: a name, a `module:factory`, or `{id: ..., kwargs: ...}`. A mapping from
    parameter groups gives each its own, with `default` for the rest. When unset, Adam."""
    adam_betas: tuple[Decay, Decay] = (0.9, 0.999)
    """The decay of the default Adam's two moments."""
    adam_epsilon: Positive = 1e-5
    """Added to the denominator of the default Adam's step."""
    max_grad_norm: Positive | None = 0.5
    """The gradient is scaled down to this norm. Null leaves it alone."""
    normalize_observations: bool = True
    """Standardise the numeric parts of an observation by their running mean and deviation."""
    normalizer_horizon_steps: Count = 1_000_000
    """Roughly how many steps the running statistics remember."""
    methods: list[dict[str, Any]] = Field(default=[])
    """Continual methods, in the order in which they act. Each is a name, or `{name: ..., ...}`."""
    reward_models: RewardModelList = Field(default=[])
    """What shapes the reward for the learner alone. Each is a name, or `{name: ..., ...}`."""
    diagnostics_every_steps: Count | None = 10_000
    """Measure each layer at each multiple of this many steps. Null never does."""
    dormant_threshold: NonNegative = 0.025
    """A unit counts as dormant at or below this share of its layer's mean activation."""

    @property
    def presets(self) -> list[dict[str, Any]]:
        """Methods that come with the algorithm, and act before those in `methods`."""
        return []

    def optimizers(self) -> dict[str, FactoryConfig]:
        """`optimizer`, by parameter group. `default` stands for every group that is not named."""
        given = self.optimizer
        is_by_group = isinstance(given, Mapping) and not {"id", "kwargs"} & given.keys()
        entries = given if isinstance(given, Mapping) and is_by_group else {"default": given}
        parsed = {}
        for group, entry in {"default": None, **entries}.items():
            with within("optimizer", *[group] * is_by_group):
                entry = entry if isinstance(entry, Mapping) else {"id": entry or "adam"}
                parsed[group] = FactoryConfig.parse(entry)
        return parsed

    @field_validator("methods", mode="before")
    @classmethod
    def _compile_methods(cls, methods: Any) -> Any:
        if not isinstance(methods, list | tuple | None):
            raise ValueError("expected a list, such as [{name: l2_init}, {name: redo}]")
        compiled: list[dict[str, Any]] = []
        for index, method in enumerate(methods or ()):
            with within(index):
                compiled.append(_compile_method(method, [each["name"] for each in compiled]))
        return compiled


def _compile_method(method: Any, earlier: list[str]) -> dict[str, Any]:
    params = dict(method) if isinstance(method, Mapping) else {"name": method}
    name, groups = params.pop("name", None), params.pop("groups", None)
    if not isinstance(name, str):
        raise SettingError((), f"expected a name, or a mapping that has a `name`, got {method!r}")
    if name in earlier:
        raise SettingError((), f"{name} is listed twice")
    compiled = {"name": name, **METHODS.compile(name, params)}
    if groups is None:
        return compiled
    groups = [groups] if isinstance(groups, str) else groups
    if not (groups and isinstance(groups, list | tuple) and all(type(x) is str for x in groups)):
        raise SettingError(("groups",), f"expected a list such as [actor, critic], got {groups!r}")
    return compiled | {"groups": list(groups)}
