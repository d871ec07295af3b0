"""Reading a document from a YAML, JSON or Python file, and changing it from the command line."""

import io
import re
import runpy
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sealegs.config.parsing.source import Mark, Source, within
from sealegs.config.parsing.yaml_text import json_as_yaml, parse_yaml
from sealegs.config.values.frozen import thaw
from sealegs.config.values.live_objects import CONFIGURATION_MODULE
from sealegs.config.values.plain_data import refuse_live_markers
from sealegs.errors import InputError, KeyPath, SettingError, describe, dotted

MAX_DOCUMENT_BYTES = 16 * 2**20
DOCUMENT_NAMES = ("main_config", "exp_config")
"""What a Python file may call its document."""


@dataclass
class Document:
    """A document before validation: plain, mutable data, and where each part was written."""

    data: Any
    source: Source = field(default_factory=Source)

    def put(self, path: KeyPath, value: "Document") -> None:
        """Replace the value at `path`, creating the mappings that lead to it."""
        holder = self.data
        for depth, key in enumerate(path):
            if isinstance(holder, list):
                if not isinstance(key, int) or key >= len(holder):
                    raise SettingError(path[:depth], f"give a position from 0 to {len(holder) - 1}")
            elif not isinstance(holder, dict):
                raise SettingError(path[:depth], f"{holder!r} has no settings inside it")
            if depth == len(path) - 1:
                holder[key] = value.data
            elif isinstance(holder, dict) and holder.get(key) is None:
                holder[key] = {}
            holder = holder[key]
        self.source.graft(path, value.source)

    def at(self, path: KeyPath) -> Any:
        """The value at a path through mappings, or None."""
        value = self.data
        for key in path:
            value = value.get(key) if isinstance(value, Mapping) else None
        return value

    def inline(self, path: KeyPath) -> None:
        """If the value at `path` names a file, replace it with the file's contents."""
        if isinstance(name := self.at(path), str | Path):
            with within(*path):
                self.put(path, read_document(self.source.find(name)))

    def assign(self, assignment: str) -> None:
        """Apply one `--set dotted.path=VALUE`. The value is YAML."""
        name, equals, text = assignment.partition("=")
        if not equals or not all(keys := name.strip().split(".")):
            shown = re.split(r"[\s:]", name.strip())[0]  # what follows may be a password
            raise InputError(f"--set {shown}: write it as section.key=VALUE")
        value, marks = parse_yaml(text, "--set", lines=False)
        path = tuple(int(key) if key.isdecimal() else key for key in keys)
        try:
            self.put(path, Document(value, Source(marks=marks)))
        except SettingError as error:
            raise InputError(f"--set {dotted(path)}: {error}") from None


def read_document(path: str | Path) -> Document:
    """Read a file that holds one mapping. A `.py` file is run, and must define `main_config`."""
    path = Path(path)
    marks: dict[KeyPath, Mark]
    if path.suffix == ".py":
        names = run_python_file(path)
        found = [names[name] for name in DOCUMENT_NAMES if name in names]
        if not found:
            raise InputError(f"{path}: define the document as a dict named main_config")
        data, marks = thaw(found[0]), {(): Mark(str(path))}
    else:
        text = read_text(path)
        data, marks = parse_yaml(json_as_yaml(text) if path.suffix == ".json" else text, str(path))
    if not isinstance(data, dict):
        holds = "is empty" if data is None else f"holds a {type(data).__name__}"
        raise InputError(f"{path}: expected a mapping of `key: value` lines, but the file {holds}")
    source = Source(path.absolute().parent, marks)
    with source.locating():
        refuse_live_markers(data)
    return Document(data, source)


def read_text(path: Path) -> str:
    """The text of an input file in UTF-8, UTF-16 or Windows-1252, with `\\n` for every line end."""
    from bs4 import UnicodeDammit

    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if not data:
        return ""
    # It goes by a byte-order mark, then by this order. Statistical detectors misread short files.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
    is_exact = encoding.startswith(("utf-", "windows-1252"))
    if text and (not is_exact or decoded.contains_replacement_characters or "\0" in text):
        raise InputError(
            f"{path}: not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, which for a "
            "spreadsheet is 'CSV UTF-8'"
        )
    return io.StringIO(text, newline=None).read()


def run_python_file(path: Path) -> dict[str, Any]:
    """The names that a Python configuration defines. Its `__main__` block does not run."""
    if not path.is_file():
        raise InputError(f"{path}: cannot be read: No such file")
    try:
        return runpy.run_path(str(path), run_name=CONFIGURATION_MODULE)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise InputError(f"{path}{''.join(lines[-1:])}: {describe(error)}") from error
