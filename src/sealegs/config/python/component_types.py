"""The types that a `create_config` names, and where each one's section lies in a `main_config`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sealegs.config.documents import run_python_file
from sealegs.config.plugins import load_plugins
from sealegs.config.registry import Registry
from sealegs.errors import InputError, KeyPath, SettingError, suggest

_CATALOG = "sealegs.entry.catalog"

ENV_REGISTRY = Registry("environment type", catalog=_CATALOG)
POLICY_REGISTRY = Registry("policy type", catalog=_CATALOG)
BUFFER_REGISTRY = Registry("buffer type", catalog=_CATALOG)
REWARD_MODEL_REGISTRY = Registry("reward model type", catalog=_CATALOG)


class Slot(NamedTuple):
    path: KeyPath
    registry: Registry | None = None
    """None for a worker, which has a section but no class of its own here."""


SLOTS = {
    "env": Slot(("env",), ENV_REGISTRY),
    "env_manager": Slot(("env", "manager")),
    "policy": Slot(("policy",), POLICY_REGISTRY),
    "learner": Slot(("policy", "learn", "learner")),
    "collector": Slot(("policy", "collect", "collector")),
    "evaluator": Slot(("policy", "eval", "evaluator")),
    "replay_buffer": Slot(("policy", "other", "replay_buffer"), BUFFER_REGISTRY),
    "reward_model": Slot(("reward_model",), REWARD_MODEL_REGISTRY),
}
"""By the name that `create_config` uses. A section comes after the one that holds it."""

_REPLACED_PACKAGES = ("ding", "dizoo")
_FROM_EXPERTS = ("gail", "trex", "drex", "guided_cost", "pdeil", "pwil", "red")
_REGISTRY_NAMES = {
    ENV_REGISTRY: "ENV_REGISTRY",
    POLICY_REGISTRY: "POLICY_REGISTRY",
    BUFFER_REGISTRY: "BUFFER_REGISTRY",
    REWARD_MODEL_REGISTRY: "REWARD_MODEL_REGISTRY",
}


def component_class(
    registry: Registry, section: Mapping[str, Any], directory: Path | None = None
) -> type:
    """The class that a section's `type` names, once its `import_names` have been imported."""
    given = section.get("import_names") or ()
    names = [given] if isinstance(given, str) else list(map(str, given))
    own = [name for name in names if name.partition(".")[0] not in _REPLACED_PACKAGES]
    for name in own:
        _import(name, directory)
    # DI-engine's own saved files name a policy's serial variant.
    kind, entries = str(section["type"]).removesuffix("_command"), registry.entries()
    if kind not in entries:
        register = f"@sealegs.config.{_REGISTRY_NAMES[registry]}.register({kind!r})"
        if own:
            advice = f"{', '.join(own)} did not register it. Put {register} on its class."
        elif names:
            advice = (
                "DI-engine's own modules are not imported, and this type is not built in. "
                f"Use one that is, or write a class with {register}."
            )
        else:
            advice = "A type of your own needs its module in import_names."
        if registry is ENV_REGISTRY and not own:
            advice += " Any Gymnasium environment runs as type='gymnasium', with its env_id."
        if registry is REWARD_MODEL_REGISTRY and kind in _FROM_EXPERTS:
            advice = "It learns from an expert's data, which no built-in reward model does."
            advice += f" Write a class with {register}."
        known = "Choose from: " + ", ".join(sorted(entries)) + "."
        hint = known if names and not own else suggest(kind, entries)
        raise SettingError(("type",), f"unknown {registry.kind} {kind!r}. {hint} {advice}")
    component: type = entries[kind].load()
    return component


def _import(name: str, directory: Path | None) -> None:
    """A module beside the configuration, in the working directory, or installed."""
    if name.endswith(".py") and Path(name).is_absolute():  # a configuration that defines its types
        run_python_file(Path(name))
        return
    package = name.partition(".")[0]
    plugin: str | Path = name
    for folder in filter(None, (Path.cwd(), directory)):
        if (folder / f"{name}.py").is_file():
            plugin = folder / f"{name}.py"
        elif (folder / package).is_dir() and str(folder) not in sys.path:
            sys.path.append(str(folder))
    try:
        load_plugins([plugin])
    except InputError as error:
        raise SettingError(("import_names",), str(error)) from error.__cause__
