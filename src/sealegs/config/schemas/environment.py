"""The `env` section: one environment, or several variants that a lifetime moves between."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from sealegs.config.settings import FreeForm, Label, Settings
from sealegs.errors import SettingError

MAX_VARIANTS = 256
DEFAULT_VARIANT = "default"


def _id_alone(value: Any) -> Any:
    return {"id": value} if isinstance(value, str) else {} if value is None else value


class FactoryConfig(Settings):
    """Something built by a Python callable, which is imported only when the run is built."""

    id: Label
    """A dotted `package.module:factory`."""
    kwargs: FreeForm = Field(default_factory=dict)
    """Passed to the factory as they are."""


_Wrappers = list[Annotated[FactoryConfig, BeforeValidator(_id_alone)]]


class VariantConfig(Settings):
    """One of the environments of a lifetime."""

    id: Label | None = None
    """Another environment. When unset, `env.id`, with `env.kwargs` under these `kwargs`."""
    kwargs: FreeForm = Field(default_factory=dict)
    """Passed to the factory as they are."""
    wrappers: _Wrappers | None = None
    """Replaces `env.wrappers`."""


class EnvConfig(Settings):
    """Which environment to build."""

    id: Label
    """A registered Gymnasium id, `gymnax/<id>`, or a dotted `package.module:factory`."""
    kwargs: FreeForm = Field(default_factory=dict)
    """Passed to the factory as they are."""
    wrappers: _Wrappers = Field(default_factory=list)
    """Gymnasium wrappers, innermost first. A bare name is looked up in `gymnasium.wrappers`."""
    variants: dict[Label, Annotated[VariantConfig, BeforeValidator(_id_alone)]] = Field(
        default_factory=dict
    )
    """Named environments, of which the `variant` axis picks one."""

    @model_validator(mode="before")
    @classmethod
    def _start_with_the_first_variant(cls, data: Any) -> Any:
        variants = data.get("variants") if isinstance(data, Mapping) else None
        if not variants or not isinstance(variants, Mapping):
            return data
        if len(variants) > MAX_VARIANTS:
            problem = f"{len(variants):,} variants are more than the limit of {MAX_VARIANTS}"
            raise SettingError(("variants",), problem)
        first = _id_alone(next(iter(variants.values())))
        if "id" in data or "kwargs" in data or not isinstance(first, Mapping):
            return data
        return {**data, **{key: first[key] for key in ("id", "kwargs") if key in first}}

    @model_validator(mode="after")
    def _check_variants(self) -> Self:
        if DEFAULT_VARIANT in self.variants and self._listed_start() is None:
            raise SettingError(
                ("variants", DEFAULT_VARIANT),
                f"this name is kept for {self.id} as the env section gives it. Choose another",
            )
        return self

    @property
    def starting_variant(self) -> str:
        """The variant of a regime that names none: the one that `id` and `kwargs` describe."""
        return self._listed_start() or DEFAULT_VARIANT

    def each_variant(self) -> dict[str, "EnvConfig"]:
        """Every variant as an `env` section of its own, the starting one first."""
        variants = {self.starting_variant: VariantConfig(), **self.variants}
        return {name: self._filled(variant) for name, variant in variants.items()}

    def _listed_start(self) -> str | None:
        filled = ((name, self._filled(variant)) for name, variant in self.variants.items())
        return next(
            (name for name, x in filled if (x.id, x.kwargs) == (self.id, self.kwargs)), None
        )

    def _filled(self, variant: VariantConfig) -> "EnvConfig":
        return EnvConfig(
            id=variant.id or self.id,
            kwargs=variant.kwargs if variant.id else {**self.kwargs, **variant.kwargs},
            wrappers=self.wrappers if variant.wrappers is None else variant.wrappers,
        )
