"""A compiled configuration written as Python source that reruns it."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import PurePath
from typing import Any

import numpy as np

from sealegs.config.values.plain_data import writable

_LINE_LENGTH = 100
_INDENT = "    "
_PLAIN_DTYPES = "biufU"


def python_file(purpose: str, definitions: Mapping[str, Any], plugins: Sequence[str] = ()) -> str:
    """The source of a module that loads `plugins` and then defines each name as its value."""
    writer = _Writer()
    blocks = [f"{name} = {writer.source(x, '', len(name) + 3)}" for name, x in definitions.items()]
    if plugins:
        writer.imports.add("from sealegs.config import load_plugins")
        blocks.insert(0, f"load_plugins({list(plugins)!r})")
    imports = "\n".join(sorted(writer.imports))
    return "\n\n".join(filter(None, [f'"""{purpose}"""', imports, *blocks])) + "\n"


class _Writer:
    """Writes values as expressions, and keeps the imports that those need."""

    def __init__(self) -> None:
        self.imports: set[str] = set()

    def source(self, value: Any, indent: str | None = None, column: int = 0) -> str:
        """`value` on one line if it fits there, or if `indent` is None."""
        if type(value) in (str, int, bool):
            return repr(value)
        if isinstance(value, Mapping):
            brackets, items = "{}", [(f"{self._key(key)}: ", x) for key, x in value.items()]
        elif isinstance(value, list | tuple):
            brackets, items = "[]" if isinstance(value, list) else "()", [("", x) for x in value]
        else:
            return self._leaf(value)
        if indent is None or not _is_vast(value):
            line = ", ".join(key + self.source(item) for key, item in items)
            line += "," * (brackets == "()" and len(items) == 1)
            if indent is None or column + len(line) + 2 < _LINE_LENGTH:
                return brackets[0] + line + brackets[1]
        inner = indent + _INDENT
        rows = [f"{inner}{key}{self.source(x, inner, len(inner + key))},\n" for key, x in items]
        return f"{brackets[0]}\n{''.join(rows)}{indent}{brackets[1]}"

    def _key(self, key: Any) -> str:
        """A live object's marker is a dict, which cannot be a key or a member of a set."""
        if isinstance(key, tuple):
            return f"({''.join(f'{self._key(item)}, ' for item in key).rstrip()})"
        text = self.source(key)
        return repr(repr(key)) if text.startswith("{") else text

    def _leaf(self, value: Any) -> str:
        if isinstance(value, set | frozenset):
            return f"frozenset([{', '.join(sorted(map(self._key, value)))}])"
        if isinstance(value, PurePath):
            self.imports.add("from pathlib import Path")
            return f"Path({str(value)!r})"
        if isinstance(value, np.ndarray) and value.dtype.kind in _PLAIN_DTYPES:
            self.imports.add("import numpy as np")
            flat = self.source(value.ravel().tolist())
            return f"np.array({flat}, {value.dtype.str!r}).reshape({value.shape})"
        if type(value) in (bytes, range):
            return repr(value)
        value = writable(value)
        is_special = isinstance(value, float) and not math.isfinite(value)
        return f"float('{value}')" if is_special else repr(value)


def _is_vast(value: Any) -> bool:
    """Whether it has more parts than a line has columns. The rest of them are not looked at."""
    parts = [value]
    for part in parts:
        if isinstance(part, dict | list | tuple):
            parts += islice(part.values() if isinstance(part, dict) else part, _LINE_LENGTH)
        if len(parts) > _LINE_LENGTH:
            return True
    return False
