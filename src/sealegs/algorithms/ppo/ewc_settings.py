"""The settings of `ppo_ewc`: PPO's, and each of `ewc`'s under the prefix `ewc_`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import create_model, model_validator

from sealegs.algorithms.methods.settings import EWCSettings
from sealegs.algorithms.ppo.settings import PPOSettings
from sealegs.config.parsing.source import SettingErrors
from sealegs.errors import SettingError

_LIFTED = {f"ewc_{name}": name for name in EWCSettings.model_fields if name != "fisher_seed"}

if TYPE_CHECKING:
    _Fields = PPOSettings
else:
    _Fields = create_model(
        "_Fields",
        __base__=PPOSettings,
        **{
            key: (EWCSettings.model_fields[name].annotation, EWCSettings.model_fields[name])
            for key, name in _LIFTED.items()
        },
    )


class PPOEWCSettings(_Fields):
    """The `ppo_ewc` backend's `params`."""

    has_control: ClassVar[bool] = True
    """Under the `constant` provider it never consolidates, and runs as its own control."""

    @model_validator(mode="before")
    @classmethod
    def _check_as_a_method(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        try:
            ewc = EWCSettings.parse(
                {name: data[key] for key, name in _LIFTED.items() if key in data}
            )
        except SettingErrors as error:
            problems = [(x.path[0], x.path[1:], x.problem) for x in error.errors]
            raise SettingErrors(
                [SettingError((f"ewc_{key}", *rest), text) for key, rest, text in problems]
            ) from None
        return {**data, **{key: getattr(ewc, name) for key, name in _LIFTED.items()}}

    @model_validator(mode="after")
    def _has_ewc_once(self) -> Self:
        for index, method in enumerate(self.methods):
            if method["name"] == "ewc":
                problem = "ppo_ewc has ewc already. Set it with ewc_strength and the like"
                raise SettingError(("methods", index), problem)
        return self

    @property
    def presets(self) -> list[dict[str, Any]]:
        params = self.to_dict()
        return [{"name": "ewc", **{name: params[key] for key, name in _LIFTED.items()}}]
