"""A compiled configuration written as Python source that reruns it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from sealegs.config.plain_data import writable

_LINE_LENGTH = 100
_INDENT = "    "


def python_file(purpose: str, definitions: Mapping[str, Any], plugins: Sequence[str] = ()) -> str:
    """The source of a module that loads `plugins` and then defines each name as its value."""
    blocks = [f'"""{purpose}"""']
    if plugins:
        blocks += ["from sealegs.config import load_plugins", f"load_plugins({list(plugins)!r})"]
    for name, value in definitions.items():
        blocks.append(f"{name} = {_literal(writable(value), '', len(name) + 3)}")
    return "\n\n".join(blocks) + "\n"


def _literal(value: Any, indent: str | None, column: int = 0) -> str:
    """`value` as a literal: on one line if it fits there, or if `indent` is None."""
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if not isinstance(value, dict | list | tuple):
        return repr(value)
    opening, closing = {dict: "{}", list: "[]", tuple: "()"}[type(value)]
    if isinstance(value, dict):
        items = [(f"{_literal(key, None)}: ", item) for key, item in value.items()]
    else:
        items = [("", item) for item in value]
    comma = "," if isinstance(value, tuple) and len(value) == 1 else ""
    line = opening + ", ".join(key + _literal(item, None) for key, item in items) + comma + closing
    if indent is None or column + len(line) < _LINE_LENGTH:
        return line
    inner = indent + _INDENT
    rows = [f"{inner}{key}{_literal(item, inner, len(inner + key))},\n" for key, item in items]
    return f"{opening}\n{''.join(rows)}{indent}{closing}"
