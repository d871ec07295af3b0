"""The sections of a `main_config`, which unlike a document's are open to fields of a user's own."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from pydantic import ConfigDict

from sealegs.config.python.defaults import Configurable, get_instance_cfg
from sealegs.config.settings import Settings
from sealegs.errors import KeyPath


class UnknownKey(NamedTuple):
    """A key that is none of its section's fields."""

    path: KeyPath
    value: Any
    section: "type[Section]"


class Section(Settings):
    """Typed fields, beside which any other key is kept."""

    model_config = ConfigDict(extra="allow")

    inert: ClassVar[tuple[str, ...] | None] = ()
    """DI-engine's keys here that do not affect learning. None means every other key."""

    @classmethod
    def subsections(cls) -> "dict[str, type[Section]]":
        kinds = {name: field.annotation for name, field in cls.model_fields.items()}
        return {n: x for n, x in kinds.items() if isinstance(x, type) and issubclass(x, Section)}

    @classmethod
    def default_config(cls) -> dict[str, Any]:
        inner = {name: section.default_config() for name, section in cls.subsections().items()}
        return super().default_config() | inner

    @classmethod
    def places(cls) -> Iterator[KeyPath]:
        """The path of every field, at any depth."""
        yield from ((name,) for name in cls.model_fields)
        for name, section in cls.subsections().items():
            yield from ((name, *place) for place in section.places())

    def unknown_keys(self, path: KeyPath = ()) -> Iterator[UnknownKey]:
        for key, value in (self.model_extra or {}).items():
            yield UnknownKey((*path, key), value, type(self))
        for name in self.subsections():
            yield from getattr(self, name).unknown_keys((*path, name))


class Component(Configurable):
    """A type that a `create_config` can name. It is built from its own section."""

    section: ClassVar[type[Section]]

    def __init__(self, cfg: Mapping[str, Any] | None = None) -> None:
        self.cfg = get_instance_cfg(type(self), cfg)
        """Every field, a user's own included."""
        self.fields: Any = self.section.parse(self.cfg)
        """The built-in fields, checked."""
