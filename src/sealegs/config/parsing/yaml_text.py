"""YAML and JSON text as people type it, read into plain values that remember their lines."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from sealegs.config.parsing.source import Mark
from sealegs.errors import InputError, KeyPath

MAX_DEPTH = 64
MAX_VALUES = 1_000_000
"""Counted with every alias expanded."""

_WORDS: dict[str, Any] = {
    **dict.fromkeys(["", "~", "null"]),
    **dict.fromkeys(["true", "yes", "on"], True),
    **dict.fromkeys(["false", "no", "off"], False),
    ".inf": float("inf"),
    "+.inf": float("inf"),
    "-.inf": float("-inf"),
    ".nan": float("nan"),
}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_INTEGER = re.compile(rf"[-+]?{_DIGITS}")
_PREFIXED_INTEGER = re.compile(r"0x[0-9a-fA-F]+|0o[0-7]+")
_REAL = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?")
_MAX_NUMBER_LENGTH = 400
_LABEL_KEYS = ("regime_id", "alias_of")
"""Always text, even where a schedule sits inside a free-form mapping."""
_QUOTE = "Put quotes around text that starts with ! or *"
"""These messages repeat no value, which may be a password."""
_STANDARD_TAG = "tag:yaml.org,2002:"
_ESCAPE = re.compile(r"\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})", re.IGNORECASE)
_LAYOUT = re.compile(r"^[-\u00a0 ]*(?:[\w.]+:[\u00a0 ]*)?|(?<![\u00a0 ])[\u00a0 ]+$", re.MULTILINE)
"""Where text that was copied from a web page has no-break spaces in place of YAML's own."""


class _Node(NamedTuple):
    line: int
    value: Any
    """A scalar, a list of nodes, or a dict from key to node."""
    spelling: str | None = None
    size: int = 1
    depth: int = 0


def parse_yaml(text: str, name: str, *, lines: bool = True) -> tuple[Any, dict[KeyPath, Mark]]:
    """The value that `text` holds, and where each part of it stands."""
    if "\u00a0" in text:
        text = _LAYOUT.sub(lambda found: found[0].replace("\u00a0", " "), text)
    try:
        root = _Composer(YAML(typ="safe").parse(text), name).document()
    except MarkedYAMLError as error:
        problem = " ".join(filter(None, [error.problem, error.context]))
        line = error.problem_mark.line
        typed = "".join(text.split("\n")[line : line + 1])
        hint = " (indent with spaces, not tabs)" if typed.lstrip(" ").startswith("\t") else ""
        if "${env:" in typed:
            hint += ' (inside braces or brackets, write "${env:NAME}" in quotes)'
        raise InputError(f"{name}:{line + 1}: not valid YAML: {problem}{hint}") from None
    except YAMLError as error:
        raise InputError(f"{name}: not valid YAML: {' '.join(str(error).split())}") from None

    marks: dict[KeyPath, Mark] = {}

    def plain(node: _Node, path: KeyPath) -> Any:
        marks[path] = Mark(f"{name}:{node.line}" if lines else name, node.spelling)
        if isinstance(node.value, dict):
            return {key: plain(item, (*path, key)) for key, item in node.value.items()}
        if isinstance(node.value, list):
            return [plain(item, (*path, index)) for index, item in enumerate(node.value)]
        if path and path[-1] in _LABEL_KEYS and node.spelling and node.value is not None:
            return node.spelling
        return node.value

    return plain(root, ()), marks


def json_as_yaml(text: str) -> str:
    """JSON is YAML, except that it escapes a character such as an emoji as two halves."""
    return _ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"') if found[1] else found[0], text)


def _resolve(spelling: str) -> Any:
    """What an unquoted scalar means: YAML 1.2, with 1.1's yes/no/on/off and digit separators."""
    if len(spelling) > _MAX_NUMBER_LENGTH:
        return spelling
    if _INTEGER.fullmatch(spelling):
        return int(spelling)
    if _PREFIXED_INTEGER.fullmatch(spelling):
        return int(spelling, 0)
    if _REAL.fullmatch(spelling):
        return float(spelling)
    return _WORDS.get(spelling.lower(), spelling)


class _Composer:
    """Builds nodes from the parser's events, so that a limit is met before the memory is spent."""

    def __init__(self, stream: Iterator[Any], name: str) -> None:
        self._events = stream
        self._name = name
        self._anchors: dict[str, _Node] = {}
        self._values = 0

    def document(self) -> _Node:
        roots = [
            self._node(next(self._events), 0)
            for event in self._events
            if isinstance(event, events.DocumentStartEvent)
        ]
        roots = [root for root in roots if root.spelling != ""]
        if len(roots) > 1:
            raise self._error(roots[1].line, "a second document starts here; keep one to a file")
        return roots[0] if roots else _Node(1, None, "")

    def _node(self, event: Any, depth: int) -> _Node:
        line = event.start_mark.line + 1
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(line, f"no finished anchor comes before this alias. {_QUOTE}")
            node = self._anchors[event.anchor]
            self._count(line, node.size, depth + node.depth)
            return node
        self._count(line, 1, depth)
        before = self._values
        tag = event.tag and event.tag.removeprefix(_STANDARD_TAG)
        if tag not in (None, "!", "str", "int", "float", "bool", "null", "seq", "map"):
            raise self._error(line, f"the tag on this value is not supported. {_QUOTE}")
        if isinstance(event, events.ScalarEvent):
            is_text = tag in ("!", "str") or (event.style and not tag)
            spelling = None if is_text else event.value
            node = _Node(line, event.value if spelling is None else _resolve(spelling), spelling)
        else:
            children = []
            while not isinstance(child := next(self._events), events.CollectionEndEvent):
                children.append(self._node(child, depth + 1))
            is_mapping = isinstance(event, events.MappingStartEvent)
            node = _Node(
                line,
                self._mapping(children) if is_mapping else children,
                size=self._values - before + 1,
                depth=1 + max((child.depth for child in children), default=0),
            )
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _mapping(self, children: list[_Node]) -> dict[Any, _Node]:
        own: dict[Any, _Node] = {}
        merged: dict[Any, _Node] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if isinstance(key.value, dict | list):
                raise self._error(key.line, "a key must be a name; put quotes around this one")
            if key.spelling == "<<":
                for part in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(part.value, dict):
                        raise self._error(key.line, "<< takes a mapping or a list of mappings")
                    merged = {**part.value, **merged}
                continue
            # Keys are names, so `no` and `1.10` stay as typed. Only plain integers are numbers.
            is_number = type(key.value) is int and str(key.value) == key.spelling
            name = key.value if is_number or key.spelling is None else key.spelling
            if name in own:
                raise self._error(key.line, f"{name!r} was already set on line {own[name].line}")
            own[name] = value._replace(line=key.line)
        return {**merged, **own}

    def _count(self, line: int, values: int, depth: int) -> None:
        self._values += values
        if depth > MAX_DEPTH:
            raise self._error(line, f"nested more than {MAX_DEPTH} levels deep")
        if self._values > MAX_VALUES:
            raise self._error(line, f"more than {MAX_VALUES:,} values once aliases are expanded")

    def _error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self._name}:{line}: {problem}")
