"""A policy's fields may be written flat, or under `learn`, `collect`, `eval` and `other`."""

from collections.abc import Mapping
from typing import Any

from sealegs.config.documents import Document
from sealegs.config.python.defaults import merge
from sealegs.errors import KeyPath, SettingError, dotted

_SECTIONS = ("learn", "collect", "eval", "other")
_DEEPER = (("eval", "evaluator", "eval_freq"), ("other", "replay_buffer", "replay_buffer_size"))


def other_spellings(defaults: Mapping[str, Any]) -> dict[KeyPath, KeyPath]:
    """Each place where a field may also be written, with the place where its default is."""
    sections = [name for name in _SECTIONS if isinstance(defaults.get(name), Mapping)]
    nested: list[KeyPath] = [(name, key) for name in sections for key in defaults[name]]
    nested += [path for path in _DEEPER if _holds(defaults, path)]
    names = [path[-1] for path in nested]
    spellings: dict[KeyPath, KeyPath] = {
        path[-1:]: path
        for path in nested
        if path[-1] not in defaults and names.count(path[-1]) == 1
    }
    for key, value in defaults.items():
        if key not in (*names, "type") and not isinstance(value, Mapping):
            spellings |= {(name, key): (key,) for name in _SECTIONS}
    return spellings


def copy_home(document: Document, defaults: Mapping[str, Any]) -> None:
    """Copy each of the user's policy fields to where the policy reads it. The original stays."""
    for spelling, place in other_spellings(defaults).items():
        written, home = ("policy", *spelling), ("policy", *place)
        if not _holds(document.data, written):
            continue
        value, there = document.at(written), document.at(home)
        if isinstance(value, Mapping) and isinstance(there, Mapping):
            value, there = merge(there, value), merge(value, there)
        if _holds(document.data, home) and there is not value and there != value:
            raise SettingError(
                written, f"is {value!r}, but {dotted(home)} is {there!r}. They are one setting"
            )
        document.put(home, Document(value, document.source.under(*written)))


def _holds(data: Mapping[str, Any], path: KeyPath) -> bool:
    holder = Document(data).at(path[:-1])
    return isinstance(holder, Mapping) and path[-1] in holder
