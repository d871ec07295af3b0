"""What a compiled experiment holds in memory and never stores: credentials, and variables."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sealegs.config.values.credentials import (
    CHECKSUMS,
    Placeholders,
    anonymous,
    anonymous_leaf,
    credentials_in,
    name_at,
    replace_literals,
    variable_for,
)
from sealegs.config.values.leaves import map_leaves
from sealegs.config.values.plain_data import LIVE_MARKER, writable
from sealegs.config.values.variables import (
    checksum,
    expand_all,
    expand_privately,
    expand_publicly,
    has_reference,
    holds_credential,
    private_values,
    setting_variables,
)
from sealegs.errors import KeyPath
from sealegs.redaction import MASK, REFERENCE, matcher, remember

_REGIME_FIELDS = ("regime_id", "duration_steps", "alias_of")
_USERS_PARTS = ("environment", "provider", "hooks")
"""The components of a checkpoint that hold whatever a user's `state_dict` returned."""

_without_credentials: dict[str, str] = {}
"""A live object's description as version 0.1 stored it, credentials and all, and as it is now."""


@dataclass(frozen=True)
class _Leaf:
    value: Any
    written: Any
    """As in the document: with its references, and any credential that was written out."""
    stored: Any
    """With references alone."""


@dataclass
class Secrets:
    """The places where an experiment differs from its stored form.

    `read_typed` and then `read_rest` fill it in, as the experiment is compiled.
    """

    _leaves: dict[KeyPath, _Leaf] = field(default_factory=dict, repr=False)
    _typed: dict[tuple[Any, ...], str] = field(default_factory=dict, repr=False)
    _values: dict[str, str] = field(default_factory=dict, repr=False)
    """Each private text, by a name for its place that outlasts a change of the text."""
    _shown: dict[str, str] = field(default_factory=dict, repr=False)
    _descriptions: dict[str, str] = field(default_factory=dict, repr=False)
    _checksums: dict[str, str] = field(default_factory=dict)

    def read_typed(self, data: Any, schedules: list[KeyPath]) -> Any:
        """Read the variables that validation needs: those in `params`, and a schedule's fields."""

        def read(text: str, path: KeyPath) -> Any:
            if path[:3] in schedules:
                is_axis = path[3:4] == ("regimes",) and path[-1] not in _REGIME_FIELDS
                is_left = is_axis or holds_credential(text, path)
                return text if is_left else expand_publicly(text, path)
            if "kwargs" in path or holds_credential(text, path):
                return text
            # Compiling may move the value, but only within its section and with its key.
            value = expand_privately(text, path)
            self._typed[path[0], path[-1], value] = text
            return value

        return expand_all(data, read)

    def read_rest(self, data: Any) -> Any:
        """Read the other variables of a compiled document, and find its credentials."""
        placeholders = Placeholders()

        def note(leaf: Any, path: KeyPath) -> Any:
            if path[0] == "run":
                return leaf
            written = self._typed.get((path[0], path[-1], leaf), leaf)
            stored = placeholders.hide_leaf(written, path, data)
            if stored is not leaf or has_reference(leaf):
                self._leaves[path] = _Leaf(leaf, written, stored)
                self._note_values(written, path, name_at(path, data))
            return leaf

        def read(text: str, path: KeyPath) -> Any:
            if (leaf := self._leaves.get(path)) is None or leaf.written is not text:
                return text  # it is a variable's value already
            if path[-1] in _REGIME_FIELDS and "schedule" in path:  # the trace records labels
                return expand_publicly(text, path)
            value = expand_privately(text, path)
            self._leaves[path] = _Leaf(value, leaf.written, leaf.stored)
            return value

        map_leaves(data, note, skip=() if self._typed else (float,))
        if not self._leaves:
            return data
        data = expand_all(data, read)
        self._note_objects(writable(data), writable(self.stored(data)))
        self.remember()
        return data

    def remember(self) -> None:
        """Keep the private values out of this process's messages."""
        for value, shown in self._shown.items():
            remember(value, shown)
        _without_credentials.update(self._descriptions)

    def written(self, data: dict[str, Any]) -> dict[str, Any]:
        """An experiment's data with its references back in it, to compile again."""
        return self._replaced(data, "written")

    def stored(self, data: dict[str, Any]) -> dict[str, Any]:
        """An experiment's data with a reference for every credential, to write or to show."""
        checksums = {CHECKSUMS: dict(self._checksums)} if self._checksums else {}
        return self._replaced(data, "stored") | checksums

    def conceal_part(self, name: str, state: Any) -> Any:
        """A checkpoint's component, with a reference in place of each private value."""
        if name == "policy" and self._leaves:
            return state | {"policy": self._stored_recipe(state["policy"])}
        if name not in _USERS_PARTS or not self._values:
            return state
        names = {value: f"${{env:{key}}}" for key, value in reversed(self._values.items())}
        return _substituted(state, matcher(tuple(names)), names)

    def reveal_part(self, name: str, state: Any) -> Any:
        """The inverse of `conceal_part`. A credential that was rotated since gets its new value."""
        if name not in _USERS_PARTS or not self._values:
            return state
        values = {f"${{env:{key}}}": value for key, value in self._values.items()}
        return _substituted(state, REFERENCE, values)

    def _stored_recipe(self, recipe: Any) -> Any:
        """A bundle is built from it, so its `kwargs` name the same variables as the document."""
        stored = {(path[-1], x.value): x.stored for path, x in self._leaves.items()}
        stored |= {(LIVE_MARKER, real): text for real, text in self._descriptions.items()}
        return map_leaves(
            recipe, lambda x, path: stored.get((path[-1], x), x) if "kwargs" in path else x, skip=()
        )

    def _replaced(self, data: dict[str, Any], form: str) -> dict[str, Any]:
        def change(value: Any, path: KeyPath) -> Any:
            leaf = self._leaves.get(path)
            return getattr(leaf, form) if leaf is not None and leaf.value == value else value

        return map_leaves(data, change, skip=()) if self._leaves else data

    def _note_values(self, written: Any, path: KeyPath, name: str) -> None:
        found: dict[str, str] = {}
        replace_literals(written, name, lambda value: found.setdefault(value, MASK))
        if has_reference(written):
            place = (*path, name)
            found |= {x: f"${{env:{key}}}" for key, x in private_values(written, place).items()}
            for key in setting_variables(written, place):
                value = anonymous_leaf(os.environ.get(key, ""), name)
                self._checksums.setdefault(key, checksum(key, value))
        found |= {part: MASK for value in list(found) for part in credentials_in(value)}
        names: dict[str, str] = {}
        for value in found:
            names[value] = variable_for(path, names)
            self._values[names[value]] = value
        self._shown |= found

    def _note_objects(self, real: Any, stored: Any) -> None:
        if real == stored or not isinstance(stored, dict | list | tuple):
            return
        if isinstance(stored, dict) and LIVE_MARKER in stored:
            self._descriptions[real[LIVE_MARKER]] = stored[LIVE_MARKER]
            return
        parts = (x.values() if isinstance(x, dict) else x for x in (real, stored))
        for pair in zip(*parts, strict=False):
            self._note_objects(*pair)


def _substituted(state: Any, pattern: re.Pattern[str], table: Mapping[str, str]) -> Any:
    def change(leaf: Any, _: KeyPath) -> Any:
        if not isinstance(leaf, str | bytes):
            return leaf
        old = os.fsdecode(leaf)
        new = pattern.sub(lambda found: table.get(found[0], found[0]), old)
        return leaf if new == old else new if isinstance(leaf, str) else os.fsencode(new)

    return map_leaves(state, change)


def comparable(stored: Mapping[str, Any]) -> dict[str, Any]:
    """An experiment's JSON data without its credentials, which an older run may hold in clear."""

    def current(leaf: Any, path: KeyPath) -> Any:
        return _without_credentials.get(leaf, leaf) if path[-1] == LIVE_MARKER else leaf

    data = {name: x if name == "run" else anonymous(x) for name, x in stored.items()}
    return map_leaves(data, current) if _without_credentials else data
