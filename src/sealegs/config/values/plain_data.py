"""A configuration as data that can be written down, whatever Python objects it was given."""

import json
import numbers
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from sealegs.config.values.credentials import CHECKSUMS
from sealegs.config.values.live_objects import describe_live
from sealegs.errors import KeyPath, SettingError, dotted
from sealegs.phrases import shortened

LIVE_MARKER = "<live object>"


def writable(value: Any) -> Any:
    """A copy made of literals alone. Any other object becomes `{"<live object>": description}`."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Mapping):
        return {_writable_key(key): writable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(writable, value))
    if isinstance(value, tuple):
        return tuple(map(writable, value))
    if isinstance(value, np.bool_ | np.str_):
        return value.item()
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    return {LIVE_MARKER: describe_live(value)}


def _writable_key(key: Any) -> Any:
    written = writable(key)
    return repr(key) if isinstance(written, dict | tuple) else written


def refuse_live_markers(value: Any, path: KeyPath = ()) -> None:
    """Refuse a saved configuration in which a live object could only be marked."""
    if isinstance(value, dict) and LIVE_MARKER in value:
        raise SettingError(
            path, f"this was a live object ({value[LIVE_MARKER]}); put the object back to rerun"
        )
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            refuse_live_markers(item, (*path, key))


def as_json_data(value: Any) -> Any:
    """`value` as it reads back from JSON, which has neither tuples nor integer keys."""
    return json.loads(json.dumps(writable(value)))


def differences(old: Any, new: Any, path: KeyPath = ()) -> Iterator[str]:
    """A line for each place where two pieces of JSON data differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if key == CHECKSUMS:
                was, now = old.get(key, {}), new.get(key, {})
                for name in sorted(was.keys() & now.keys()):
                    if was[name] != now[name]:
                        yield f"${{env:{name}}}: the variable has another value now"
            elif key in old and key in new:
                yield from differences(old[key], new[key], (*path, key))
            elif key in old:
                yield f"{dotted((*path, key))}: was {_brief(old[key])}, now absent"
            else:
                yield f"{dotted((*path, key))}: was absent, now {_brief(new[key])}"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, (*path, index))
    elif old != new and json.dumps(old) != json.dumps(new):  # NaN differs from itself
        yield f"{dotted(path)}: was {_brief(old)}, now {_brief(new)}"


def _brief(value: Any) -> str:
    return shortened(json.dumps(value, ensure_ascii=False))
