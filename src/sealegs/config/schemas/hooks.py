"""The `hooks` section: trackers and callbacks, by registered name or by factory."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from sealegs.config.parsing.source import within
from sealegs.config.registry import HOOKS
from sealegs.config.schemas.environment import FactoryConfig


def _as_list(hooks: Any) -> Any:
    if hooks and not isinstance(hooks, list | tuple):
        raise ValueError("give a list, as in [wandb] or [{id: wandb, kwargs: {project: mine}}]")
    return [{"id": hook} if isinstance(hook, str) else hook for hook in hooks or ()]


def _is_registered(hook: FactoryConfig) -> FactoryConfig:
    if ":" not in hook.id:
        with within("id"):
            HOOKS[hook.id]
    return hook


Hooks = Annotated[
    list[Annotated[FactoryConfig, AfterValidator(_is_registered)]], BeforeValidator(_as_list)
]
