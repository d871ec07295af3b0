"""Finding the credentials in a configuration, and putting something else in their place."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, cast

from sealegs.config.values.leaves import map_leaves
from sealegs.errors import KeyPath
from sealegs.redaction import (
    REFERENCE,
    is_credential,
    is_credential_name,
    remember,
    replace_credentials,
)

CREDENTIAL = "<credential>"
"""What every credential is when two configurations are compared."""
CHECKSUMS = "variable_checksums"
"""The key of a stored configuration that holds a checksum for each variable but credentials."""

_GROUPS = re.compile(
    r"(?i)(credentials?|creds|secrets|auth|authentication|keys|tokens|words|cookies)$"
)
"""The credential names under which a mapping holds credentials, whatever its keys are."""
_PUBLIC_IN_A_GROUP = re.compile(
    r"(?i)id|kwargs|wrappers|(.*_)?(user|username|name|login|email|host|port|database|region|url"
    r"|uri|type|kind|method|mode|scheme|scope|file|path|timeout)"
)
_WORKING_DIRECTORIES = ("PWD", "OLDPWD")


def name_at(path: KeyPath, root: Any = None) -> str:
    """The name that says what the value at `path` is: its key, or that of the group around it."""
    if not path:
        return ""
    may_follow_a_label = path[-1] == "value" or (type(path[-1]) is int and path[-1] > 0)
    if may_follow_a_label and is_credential_name(label := _label_beside(path, root)):
        return label
    names = [key for key in path if isinstance(key, str)] or [""]
    return _name_in_group(*names[-2:]) if len(names) > 1 else names[0]


@functools.lru_cache(maxsize=4096)
def _name_in_group(group: str, name: str) -> str:
    is_grouped = _GROUPS.search(group) and is_credential_name(group)
    is_public = _PUBLIC_IN_A_GROUP.fullmatch(name) or is_credential_name(name)
    return group if is_grouped and not is_public else name


def _label_beside(path: KeyPath, root: Any) -> str:
    """The name in `["--password", x]`, `[["Authorization", x]]` or `{name: token, value: x}`."""
    holder, last = root, path[-1]
    for key in path[:-1]:
        if not isinstance(holder, dict | list | tuple) or hasattr(holder, "_fields"):
            return ""
        try:
            holder = cast(Any, holder)[key]
        except LookupError:  # the key is a URL, which no path spells out
            return ""
    if isinstance(holder, dict):
        return str(holder.get("name", "")) if last == "value" else ""
    if isinstance(holder, list | tuple) and isinstance(last, int):
        is_pair = len(holder) == 2 and len(path) > 1 and isinstance(path[-2], int)
        label = holder[last - 1]
        return label if isinstance(label, str) and (is_pair or label.startswith("-")) else ""
    return ""


def replace_literals(leaf: Any, name: str, replace: Callable[[str], str]) -> Any:
    """Apply `replace` to each credential that is written out in a value. References stay."""
    is_text = isinstance(leaf, str)
    if is_credential(name, leaf) and not (is_text and REFERENCE.search(leaf)):
        return replace(leaf.decode(errors="replace") if isinstance(leaf, bytes) else str(leaf))
    if not is_text:
        return leaf
    text = replace_credentials(
        leaf, lambda found: found if REFERENCE.search(found) else replace(found)
    )
    return leaf if text == leaf else text


def anonymous_leaf(leaf: Any, name: str) -> Any:
    """A value with `CREDENTIAL` for each credential, be it written out or a reference."""
    if is_credential(name, leaf):
        return CREDENTIAL
    if not isinstance(leaf, str):
        return leaf
    text = REFERENCE.sub(_anonymous_reference, replace_credentials(leaf, lambda _: CREDENTIAL))
    return leaf if text == leaf else text


def _anonymous_reference(found: re.Match[str]) -> str:
    is_secret = is_credential_name(found[1]) and found[1] not in _WORKING_DIRECTORIES
    return CREDENTIAL if is_secret else found[0]


def anonymous(data: Any) -> Any:
    """`data` with every credential alike, so that rotating one changes nothing."""
    return map_leaves(data, lambda leaf, path: anonymous_leaf(leaf, name_at(path, data)))


def resolved_for_comparison(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored experiment whose settings are equal to another's only if their values were.

    Each reference gains its variable's checksum, and all credentials are alike.
    """
    checksums = stored.get(CHECKSUMS) or {}

    def marked(leaf: Any, _: KeyPath) -> Any:
        if not isinstance(leaf, str):
            return leaf
        return REFERENCE.sub(lambda found: f"{found[0]}#{checksums.get(found[1])}", leaf)

    data = {name: x if name == "run" else anonymous(x) for name, x in stored.items()}
    return map_leaves(data, marked) if checksums else data


def hide_in_kwargs(manifest: Any) -> Any:
    """A bundle's manifest without the credentials that a run of version 0.1 stored in clear."""
    placeholders = Placeholders()

    def hide(leaf: Any, path: KeyPath) -> Any:
        is_users = "kwargs" in path or path[0] == "reward"
        return placeholders.hide_leaf(leaf, path, manifest) if is_users else leaf

    return map_leaves(manifest, hide)


def credentials_in(text: str) -> list[str]:
    """The credentials inside a text, such as the token of `Bearer TOKEN`."""
    found: dict[str, str] = {}
    replace_literals(text, "", lambda value: found.setdefault(value, value))
    scheme, _, token = text.partition(" ")
    return [*found, *[token] * (scheme.lower() in ("bearer", "basic", "token") and bool(token))]


def remember_credentials(data: Any) -> None:
    """Keep the credentials that `data` holds out of all later messages."""
    Placeholders().hide(data)


class Placeholders:
    """Replaces each credential with a reference to a variable that is named after its place."""

    def __init__(self) -> None:
        self.variables: dict[str, str] = {}
        """Each credential that was met, and its variable. One that is repeated has only one."""

    def hide(self, data: Any) -> Any:
        return map_leaves(data, lambda leaf, path: self.hide_leaf(leaf, path, data))

    def hide_leaf(self, leaf: Any, path: KeyPath, root: Any) -> Any:
        return replace_literals(leaf, name_at(path, root), lambda x: self._reference(x, path))

    def _reference(self, credential: str, path: KeyPath) -> str:
        if credential not in self.variables:
            self.variables[credential] = variable_for(path, self.variables)
            for value in (credential, *credentials_in(credential)):
                remember(value)
        return f"${{env:{self.variables[credential]}}}"


def variable_for(path: KeyPath, taken: Mapping[str, str]) -> str:
    """`ENV_KWARGS_DB_PASSWORD` for `env.kwargs.db_password`: a name that no value of `taken` is."""
    name = "_".join(re.findall(r"[A-Z0-9]+", "_".join(map(str, path)).upper()))
    if not is_credential_name(name) or name in _WORKING_DIRECTORIES:
        name += "_SECRET"
    name = f"_{name}" if name[0].isdigit() else name
    names = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
    return next(each for each in names if each not in taken.values())
