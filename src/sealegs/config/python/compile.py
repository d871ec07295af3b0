"""`compile_config`: before it a configuration may be changed in any way, and after it in none."""

from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from sealegs.config.documents import Document
from sealegs.config.parsing.source import within
from sealegs.config.python.component_types import SLOTS, component_class
from sealegs.config.python.defaults import defaults_of, merge, sealed
from sealegs.config.python.exp_name import fresh_directory, save_config
from sealegs.config.python.flat_fields import TOP_LEVEL, copy_home, copy_sections_home
from sealegs.config.python.main_config import ConfigLike, ExpandedConfig, as_document, section_at
from sealegs.config.values.frozen import FrozenDict
from sealegs.config.values.variables import expand_all, expand_publicly
from sealegs.errors import SettingError

_GLOBAL_DEFAULTS = {"exp_name": "default_experiment", "seed": 0}


class Merged(NamedTuple):
    document: Document
    defaults: dict[str, Any]
    """What the classes declared, laid out like the document."""
    classes: dict[str, type]
    """By the names that `create_config` uses."""


def compile_config(
    cfg: ConfigLike,
    env_manager: type | None = None,
    policy: type | None = None,
    learner: type | None = None,
    collector: type | None = None,
    evaluator: type | None = None,
    buffer: type | None = None,
    env: type | None = None,
    reward_model: type | None = None,
    *,
    seed: int | None = None,
    auto: bool = False,
    create_cfg: Mapping[str, Any] | None = None,
    save_cfg: bool = True,
    save_path: str = "total_config.py",
    renew_dir: bool = True,
) -> FrozenDict:
    """Merge a user's fields over the defaults of the classes that will read them, and freeze it.

    Args:
        cfg: A `main_config`, the pair of it and its `create_config`, or a file. It is not changed.
        env_manager, policy, learner, collector, evaluator, buffer, env, reward_model: The class
            whose defaults fill that section. Without one, the section's `type` names it.
        seed: Replaces the configuration's own, whose default is 0.
        auto: Insist that there is a policy type or class.
        create_cfg: The `create_config`, if `cfg` is a `main_config` alone.
        save_cfg: Write `save_path`, and its formatted twin, under `exp_name`.
        renew_dir: If `exp_name` exists, give it a suffix instead of writing into it.
    """
    document = as_document((cfg, create_cfg) if isinstance(cfg, Mapping) and create_cfg else cfg)
    if seed is not None:
        document.data["seed"] = seed
    given = env, env_manager, policy, learner, collector, evaluator, buffer, reward_model
    with document.source.locating():
        merged = merge_defaults(document, dict(zip(SLOTS, given, strict=True)))
        if auto and "policy" not in merged.classes:
            raise SettingError(("policy", "type"), "is required: name it in create_config")
        data = merged.document.data
        expanded = expand_all(data)
    if save_cfg:
        directory = Path(data["exp_name"]).expanduser()
        if renew_dir and (fresh := fresh_directory(directory)) != directory:
            directory = fresh
            data["exp_name"] = expanded["exp_name"] = str(fresh)
        save_config(data, directory / save_path)
    return sealed(data) if expanded is data else ExpandedConfig(sealed(expanded), sealed(data))


def merge_defaults(document: Document, given: Mapping[str, type | None]) -> Merged:
    """Fill in a document that `as_document` read. `given` classes take the place of types."""
    defaults, classes = Document(dict(_GLOBAL_DEFAULTS)), {}
    copy_sections_home(document, {slot: defaults_of(given.get(slot)) for slot in SLOTS})
    for name, (path, registry) in SLOTS.items():
        # What a policy says of its buffer outranks the buffer's own defaults.
        inherited = section_at(defaults, path)
        component, section = given.get(name), merge(inherited, section_at(document, path))
        if component is None and registry is not None and "type" in section:
            with within(*path):
                component = component_class(registry, section, document.source.directory)
        if component is not None:
            classes[name], own = component, defaults_of(component)
            named = {"type": own["type"]} if "type" in own else {}
            defaults.put(path, Document(merge(own, inherited, named)))
        if name == "policy":
            copy_home(document, section_at(defaults, path))
    data = merge(defaults.data, document.data)
    for name, slot in TOP_LEVEL.items():
        if isinstance(data.get(name), dict):  # so that `cfg.buffer` has the defaults too
            data[name] = merge(section_at(Document(data), SLOTS[slot].path), data[name])
    if not isinstance(data["exp_name"], str | PurePath) or not data["exp_name"]:
        raise SettingError(("exp_name",), f"expected a directory's name, got {data['exp_name']!r}")
    data["exp_name"] = str(expand_publicly(str(data["exp_name"]), ("exp_name",)))
    return Merged(Document(data, document.source), defaults.data, classes)
