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


def component_class(
    registry: Registry, section: Mapping[str, Any], directory: Path | None = None
) -> type:
    """The class that a section's `type` names, once its `import_names` have been imported."""
    names = section.get("import_names") or ()
    for name in [names] if isinstance(names, str) else names:
        _import(str(name), directory)
    # DI-engine's own saved files name a policy's serial variant.
    kind, entries = str(section["type"]).removesuffix("_command"), registry.entries()
    if kind not in entries:
        raise SettingError(
            ("type",),
            f"unknown {registry.kind} {kind!r}. {suggest(kind, entries)} "
            "A type of your own needs its module in import_names.",
        )
    component: type = entries[kind].load()
    return component


def _import(name: str, directory: Path | None) -> None:
    """A module beside the configuration, in the working directory, or installed."""
    if name.endswith(".py") and Path(name).is_absolute():  # a configuration that defines its types
        run_python_file(Path(name))
        return
    package = name.partition(".")[0]
    if package in _REPLACED_PACKAGES:
        return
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
