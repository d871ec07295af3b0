"""Finding the attributes that a function only copies into `info`, which changes no step."""

import ast
import linecache
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType

Position = tuple[int | None, int | None]
"""The line and the column at which an expression ends."""


def reported_values(code: CodeType) -> dict[Position, str]:
    """For each `"key": self.name` in an `info` literal of the code's file: its key, by position."""
    return _reported_in("".join(linecache.getlines(code.co_filename)))


@lru_cache(maxsize=64)
def _reported_in(source: str) -> dict[Position, str]:
    found = {}
    for literal in _info_literals(source):
        for key, value in zip(literal.keys, literal.values, strict=True):
            match key, value:
                case ast.Constant(str(name)), (
                    (ast.Attribute() as read)
                    | ast.Call(ast.Name("float" | "int"), [ast.Attribute() as read])
                ):
                    found[read.end_lineno, read.end_col_offset] = name
    return found


def _info_literals(source: str) -> Iterator[ast.Dict]:
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:  # a notebook's cell
        return
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        for node in ast.walk(function):
            match node:
                case ast.Assign([ast.Name("info")], ast.Dict() as literal):
                    yield literal
                case ast.Return(ast.Dict() as literal) if function.name.endswith("info"):
                    yield literal
                case ast.Return(ast.Tuple([*_, ast.Dict() as literal])):
                    if function.name in ("step", "reset"):
                        yield literal
