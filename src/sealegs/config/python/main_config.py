"""A `main_config` and its `create_config`: reading them as one document, and parting them again."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from easydict import EasyDict

from sealegs.config.documents import DOCUMENT_NAMES, Document, read_document, run_python_file
from sealegs.config.parsing.source import Mark, Source
from sealegs.config.python.component_types import SLOTS
from sealegs.config.python.defaults import merge
from sealegs.config.values.credentials import remember_credentials
from sealegs.config.values.frozen import FrozenDict, thaw
from sealegs.config.values.plain_data import refuse_live_markers
from sealegs.errors import InputError, KeyPath, SettingError, suggest

ConfigLike = str | Path | Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""A file, the pair `(main_config, create_config)`, or one mapping that names its own types."""

_TYPE_KEYS = ("type", "import_names")


class ExpandedConfig(FrozenDict):
    """A configuration whose variables have been read. It is saved and rerun as it was written."""

    __slots__ = ("_written",)

    def __init__(self, values: Mapping[str, Any], written: Mapping[str, Any]) -> None:
        super().__init__(values)
        object.__setattr__(self, "_written", written)

    def __reduce__(self) -> tuple[Any, ...]:
        return ExpandedConfig, (dict(self), self._written)


def as_written(cfg: Any) -> Any:
    """A configuration with each `${env:NAME}` that `compile_config` has read back in its place."""
    return cfg._written if isinstance(cfg, ExpandedConfig) else cfg


def read_config(path: str | Path) -> tuple[Any, Any]:
    """The `main_config` and `create_config` of a Python, YAML or JSON file, free to be changed."""
    main, create = parted(as_document(path).data)
    return EasyDict(main), EasyDict(create)


def as_document(cfg: ConfigLike) -> Document:
    """A copy of the configuration, with each type of its `create_config` in its own section."""
    if isinstance(cfg, str | Path):
        return _joined(*_read(Path(cfg)))
    pair = (cfg, None) if isinstance(cfg, Mapping) else cfg
    if not isinstance(pair, Sequence) or len(pair) != 2:
        raise InputError("give a file, or the pair (main_config, create_config)")
    return _joined(Document(thaw(as_written(pair[0]))), Document(thaw(pair[1])))


def is_native(document: Document) -> bool:
    """Whether it is one of Sealegs's own experiment documents, which have no `policy` section."""
    return "algorithm" in document.data or "policy" not in document.data


def section_at(document: Document, path: KeyPath) -> dict[str, Any]:
    """The mapping at `path`. An absent one is empty."""
    section = document.at(path)
    if section is not None and not isinstance(section, dict):
        raise SettingError(path, f"expected a dict, got {section!r}")
    return section or {}


def parted(cfg: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The `main_config` and `create_config` that together say what `cfg` does."""
    main, create = Document(thaw(cfg)), {}
    for name, slot in SLOTS.items():
        section = main.at(slot.path)
        if isinstance(section, dict) and "type" in section:
            create[name] = {key: section.pop(key) for key in _TYPE_KEYS if key in section}
    return main.data, create


def _read(path: Path) -> tuple[Document, Document]:
    if path.suffix == ".py":
        source = Source(path.absolute().parent, {(): Mark(str(path))})
        file = Document(run_python_file(path), source)
    else:
        file = read_document(path)
    name = next((name for name in DOCUMENT_NAMES if name in file.data), None)
    if name is None:
        if path.suffix == ".py":
            raise InputError(f"{path}: define the configuration as a dict named main_config")
        return file, Document(None)
    main, create = (
        Document(thaw(file.data.get(key)), file.source.under(key))
        for key in (name, "create_config")
    )
    for part in (main, create):
        part.source.marks.setdefault((), Mark(str(path)))
    return main, create


def _joined(main: Document, create: Document) -> Document:
    remember_credentials(main.data)
    with main.source.locating():
        refuse_live_markers(main.data)
        if not isinstance(main.data, dict) or not isinstance(create.data, dict | None):
            raise SettingError((), "main_config and create_config must be dicts")
        if "algorithm" in main.data:
            return main
        if create.data and "buffer" in create.data and "replay_buffer" not in create.data:
            create.data["replay_buffer"] = create.data.pop("buffer")
        for name in create.data or ():
            if name not in SLOTS:
                raise SettingError(
                    ("create_config", name), f"not supported. {suggest(name, SLOTS)}"
                )
        for name, slot in SLOTS.items():
            if types := section_at(create, (name,)):
                own, marks = section_at(main, slot.path), main.source.under(*slot.path).marks
                marks = {**create.source.under(name).marks, **marks}
                main.put(slot.path, Document(merge(types, own), Source(marks=marks)))
    return main
