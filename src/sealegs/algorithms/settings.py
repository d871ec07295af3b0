"""The settings that every gradient-based algorithm has."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import Field, field_validator

from sealegs.algorithms.reward_models.settings import RewardModelList
from sealegs.config.parsing.source import within
from sealegs.config.registry import METHODS
from sealegs.config.schemas.environment import FactoryConfig
from sealegs.config.settings import Count, Decay, Natural, NonNegative, Positive
from sealegs.errors import SettingError
from sealegs.policies.settings import MLP
from sealegs.policies.tower import LayerStyle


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
    told_regime: bool = False
    """Show the networks the true regime, one-hot. This makes an oracle."""
    head_per_regime: bool = False
    """Have the true regime choose among output layers, as in Continual World. It is privileged."""

    @property
    def style(self) -> LayerStyle:
        return replace(super().style, head_per_regime=self.head_per_regime)

    @property
    def knows_regime(self) -> bool:
        return self.told_regime or self.head_per_regime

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
                parsed[group] = factory_in("adam" if entry in (None, "") else entry)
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


class RecurrentSettings(GradientSettings):
    """The `params` of a `GradientAlgorithm` that can train a memory through time."""

    memory: str | dict[str, Any] | None = None
    """A recurrent cell in front of the networks: `gru`, or your own as a `module:factory` or
    `{id: ..., kwargs: ...}`."""
    memory_size: Count = 64
    """The numbers in the cell's state."""
    sequence_steps: Count = 16
    """With a memory, a minibatch is made of sequences of this many consecutive steps."""

    @property
    def sequence_length(self) -> int:
        return self.sequence_steps if self.memory else 1

    def in_whole_sequences(self, rows: int) -> int:
        return rows + -rows % self.sequence_length

    @field_validator("memory")
    @classmethod
    def _names_a_cell(cls, memory: Any) -> Any:
        if isinstance(memory, str) and memory != "gru" and ":" not in memory:
            raise ValueError(f"expected gru, or your own as module:factory, got {memory!r}")
        if memory is not None:
            factory_in(memory)
        return memory


def factory_in(setting: str | Mapping[str, Any]) -> FactoryConfig:
    """A setting that is an id alone, or `{id: ..., kwargs: ...}`."""
    return FactoryConfig.parse(setting if isinstance(setting, Mapping) else {"id": setting})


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
