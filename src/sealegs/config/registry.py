"""The names that documents may use, and what each one builds.

A built-in is registered as two import strings, one for its class and one for its settings, so that
a document can be checked without importing JAX. A plugin registers the class itself.
"""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from sealegs.config.factories import check_arguments, constructing, named_parameters
from sealegs.config.parsing.source import Source
from sealegs.config.plugins import load_installed_plugins
from sealegs.config.settings import Settings
from sealegs.config.values.frozen import thaw
from sealegs.errors import InputError, SettingError, suggest

Target = TypeVar("Target", bound=Callable[..., Any])


@dataclass(frozen=True)
class Entry:
    """One registered component.

    With a settings model it is built as `target(*context, settings)`, and without one as
    `target(*context, **params)`.
    """

    target: str | Callable[..., Any]
    settings: str | type[Settings] | None = None

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.target, str) and self.target.startswith("sealegs.")

    def load(self) -> Any:
        return _imported(self.target)

    def settings_model(self) -> type[Settings] | None:
        model: type[Settings] | None = _imported(self.settings)
        return model


class Registry:
    """The components of one kind, by name."""

    def __init__(self, kind: str, *, catalog: str, context_arguments: int = 0) -> None:
        self.kind = kind
        self._catalog = catalog
        self._context_arguments = context_arguments
        self._entries: dict[str, Entry] = {}

    def add(
        self,
        name: str,
        target: str | Callable[..., Any],
        settings: str | type[Settings] | None = None,
    ) -> None:
        """Register a component. A name of the user's own can be defined again."""
        entry = Entry(target, settings)
        if not entry.is_built_in:
            importlib.import_module(self._catalog)
        if name in self._entries and self._entries[name].is_built_in:
            raise InputError(f"{name!r} is a built-in {self.kind}; register another name")
        self._entries[name] = entry

    def register(
        self, name: str, *, settings: type[Settings] | None = None
    ) -> Callable[[Target], Target]:
        """The decorator form of `add`."""

        def decorate(target: Target) -> Target:
            self.add(name, target, settings)
            return target

        return decorate

    def entries(self) -> Mapping[str, Entry]:
        importlib.import_module(self._catalog)
        load_installed_plugins()
        return self._entries

    def __getitem__(self, name: str) -> Entry:
        entries = self.entries()
        if name not in entries:
            raise SettingError(
                (),
                f"unknown {self.kind} {name!r}. {suggest(name, entries)} "
                "A plugin's names need its --plugin.",
            )
        return entries[name]

    def compile(
        self, name: str, params: Mapping[str, Any], source: Source | None = None
    ) -> dict[str, Any]:
        """Check `params` against the component's constructor, and fill in its defaults."""
        entry = self[name]
        if model := entry.settings_model():
            return model.parse(params, source).to_dict()
        target, skip = entry.load(), self._context_arguments
        check_arguments(target, params, skip=skip)
        defaults = {
            key: parameter.default
            for key, parameter in named_parameters(target, skip=skip).items()
            if isinstance(parameter.default, int | float | str | tuple | None)
        }
        return defaults | dict(thaw(params))

    def build(self, name: str, params: Mapping[str, Any], *context: Any) -> Any:
        """Construct the component."""
        entry = self[name]
        target = entry.load()
        if model := entry.settings_model():
            settings = model.parse(params)
            with constructing(name):
                return target(*context, settings)
        check_arguments(target, params, skip=len(context))
        with constructing(name):
            return target(*context, **thaw(params))


def _imported(value: Any) -> Any:
    return pkgutil.resolve_name(value) if isinstance(value, str) else value


BACKENDS = Registry("algorithm", catalog="sealegs.algorithms.catalog", context_arguments=1)
METHODS = Registry("method", catalog="sealegs.algorithms.methods.catalog")
PROVIDERS = Registry("provider", catalog="sealegs.regimes.catalog")
REWARD_MODELS = Registry(
    "reward model", catalog="sealegs.algorithms.reward_models.catalog", context_arguments=1
)
REWARD_COMPONENTS = Registry("reward component", catalog="sealegs.rewards.catalog")
HOOKS = Registry("hook", catalog="sealegs.training.recording.catalog")
