"""Finding a reward specification: by its registered name, written inline, or in a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sealegs.config.documents import Document, read_document
from sealegs.config.parsing.source import Source, within
from sealegs.config.plugins import load_installed_plugins
from sealegs.config.schemas.reward import RewardSpec
from sealegs.config.values.frozen import thaw
from sealegs.errors import InputError, KeyPath, SettingError, suggest
from sealegs.rewards.engine import RewardEngine

SpecLike = RewardSpec | Mapping[str, Any] | str | Path

_registered: dict[str, RewardSpec] = {}


def template_files() -> dict[str, Path]:
    """The YAML file of each built-in specification, by name."""
    folder = Path(__file__).with_name("spec_files")
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def reward_spec_names() -> list[str]:
    """The names that `reward.spec` accepts."""
    load_installed_plugins()
    return [*template_files(), *_registered]


def register_reward_spec(spec: SpecLike) -> RewardSpec:
    """Let documents select a specification by its `name`."""
    spec = resolve_reward_spec(spec)
    if spec.name in template_files():
        raise InputError(f"{spec.name!r} is a built-in reward specification; use another name")
    _registered[spec.name] = spec
    return spec


def resolve_reward_spec(spec: SpecLike) -> RewardSpec:
    """The specification for a registered name, a mapping, or the path of a YAML or JSON file."""
    if isinstance(spec, RewardSpec):
        return spec
    return RewardSpec.from_document(_look_up(spec, Source()))


def compile_reward_spec(document: Document, path: KeyPath) -> None:
    """Replace the name, path or mapping at `path` by the specification, with nothing left out."""
    with within(*path):
        found = _look_up(document.at(path), document.source.under(*path))
    document.put(path, found)
    with within(*path):
        spec = RewardSpec.parse(found.data, found.source)
        spec._source = found.source
        document.put(path, Document(RewardEngine(spec).spec.to_dict(), found.source))


def _look_up(spec: Any, source: Source) -> Document:
    if isinstance(spec, RewardSpec):
        return spec.to_document()
    if isinstance(spec, Mapping):
        return Document(thaw(spec), source)
    if not spec or not isinstance(spec, str | Path):
        raise SettingError((), "give a name, a path or a mapping: there is no default reward")
    if spec in (names := reward_spec_names()):
        name = str(spec)
        is_own = name in _registered
        return _registered[name].to_document() if is_own else read_document(template_files()[name])
    try:
        return read_document(source.find(spec))
    except SettingError:
        if isinstance(spec, Path) or Path(spec).suffix:
            raise
        problem = f"no reward specification or file is called {spec!r}. {suggest(spec, names)}"
        raise SettingError((), problem) from None
