"""`${env:NAME}`: a value that is read from the process's environment."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Callable
from typing import Any

from sealegs.config.parsing.source import SettingErrors
from sealegs.config.values.credentials import (
    CREDENTIAL,
    anonymous_leaf,
    name_at,
    remember_credentials,
)
from sealegs.config.values.leaves import map_leaves
from sealegs.errors import KeyPath, SettingError
from sealegs.redaction import REFERENCE, remember

_START = "${env:"
_NUMBER_OR_BOOLEAN = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?([eE][-+]?\d{1,2})?|true|false")
_SHORTEST_REDACTED = 6


def has_reference(value: object) -> bool:
    return isinstance(value, str) and _START in value


def setting_variables(text: str, path: KeyPath) -> list[str]:
    """The variables in `text` that are not credentials, by their name or by their place."""
    return REFERENCE.findall(anonymous_leaf(text, name_at(path)))


def holds_credential(text: str, path: KeyPath) -> bool:
    """Whether `text` has a credential in it, as it is written or once its variables are read."""
    read = REFERENCE.sub(lambda found: os.environ.get(found[1], ""), text)
    return any(CREDENTIAL in anonymous_leaf(each, name_at(path)) for each in (text, read))


def expand(text: str, path: KeyPath = ()) -> Any:
    """`text` with each variable's value in it. One variable alone may give a number or boolean."""
    if _START in REFERENCE.sub("", text):
        raise SettingError(path, "write a variable as ${env:NAME}, in letters, digits and _")
    if unset := [name for name in dict.fromkeys(REFERENCE.findall(text)) if name not in os.environ]:
        raise SettingErrors(
            [
                SettingError(path, f"set the environment variable {x}: it is read here")
                for x in unset
            ]
        )
    value = REFERENCE.sub(lambda found: os.environ[found[1]], text)
    is_typed = REFERENCE.fullmatch(text) and _NUMBER_OR_BOOLEAN.fullmatch(value)
    return json.loads(value) if is_typed and not holds_credential(text, path) else value


def private_values(text: str, path: KeyPath) -> dict[str, str]:
    """The variables in `text` whose values are kept out of messages and checkpoints.

    A number or a short word that is no credential is too likely to be there for another reason.
    """
    settings = setting_variables(text, path)
    return {
        name: value
        for name in REFERENCE.findall(text)
        if (value := os.environ.get(name))
        and (
            name not in settings
            or (len(value) >= _SHORTEST_REDACTED and not _NUMBER_OR_BOOLEAN.fullmatch(value))
        )
    }


def expand_all(data: Any, read: Callable[[str, KeyPath], Any] | None = None) -> Any:
    """Replace each text that has a reference with `read(text, path)`, by default its private value.

    Every variable that is not set is reported at once.
    """
    problems: list[SettingError] = []

    def change(leaf: Any, path: KeyPath) -> Any:
        try:
            return (read or expand_privately)(leaf, path) if has_reference(leaf) else leaf
        except SettingErrors as error:
            problems.extend(error.errors)
            return leaf

    data = map_leaves(data, change, skip=(int, float))
    if problems:
        raise SettingErrors(problems)
    return data


def expand_kwargs(recipe: Any) -> Any:
    """A stored policy's recipe, with the variables in its `kwargs` read."""
    return expand_all(recipe, lambda x, path: expand_privately(x, path) if "kwargs" in path else x)


def expand_privately(text: str, path: KeyPath) -> Any:
    """`expand`, and keep what was read out of all later messages."""
    for name, value in private_values(text, path).items():
        remember(value, f"${{env:{name}}}")
        remember_credentials(value)
    return expand(text, path)


def expand_publicly(text: str, path: KeyPath) -> Any:
    """`expand` for a setting whose value a run has to record, such as its name or its length."""
    if holds_credential(text, path):
        raise SettingError(
            path, "a run records the value of this setting, so it cannot hold a credential"
        )
    return expand(text, path)


@functools.lru_cache(maxsize=256)
def checksum(name: str, value: str) -> str:
    """16 bits of a slow hash: enough to notice a change, and too few to single out a value."""
    salt, data = f"sealegs:{name}".encode(), os.fsencode(value)
    return hashlib.scrypt(data, salt=salt, n=2**14, r=8, p=1, dklen=2).hex()
