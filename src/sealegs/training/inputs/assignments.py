"""Reads from a module's source which of its globals and class attributes are not constants."""

import ast
import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from sealegs.config.tracking.file_hashes import Stamp, parse_python, stamp_of

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MUTATORS = frozenset(
    ("append", "appendleft", "extend", "insert", "add", "update", "setdefault", "pop", "popleft")
) | frozenset(("popitem", "remove", "discard", "clear", "sort", "reverse", "fill"))
_VARY_BY_PROCESS = frozenset(
    word
    for words in (
        "time time_ns monotonic perf_counter now utcnow today",
        "random default_rng rand randn randint randperm urandom secrets uuid tempfile",
        "environ getenv argv getpid getuser gethostname platform socket cpu_count",
        "id hash set frozenset listdir glob iterdir stat getmtime",
    )
    for word in words.split()
)
_ANY_CALL = "()"


@dataclass
class _Module:
    sources: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each name that importing the module sets, the names that it is computed from."""
    writes: list[tuple[str | None, str]] = field(default_factory=list)
    """A function, and a name that it changes. None stands for one that Python or Sealegs calls."""
    used: set[str] = field(default_factory=set)
    """The names that its functions use."""


def state_names(files: Iterable[str], used: Collection[str]) -> set[str]:
    """The names that the modules' functions change, as they do counters and caches.

    A setter that neither they nor the code that has `used` names calls is the user's to call.
    """
    modules = [_read(file, stamp_of(file)) for file in files]
    called = {*used, *(name for module in modules for name in module.used)}
    return {
        name
        for module in modules
        for function, name in module.writes
        if function is None or function in called
    }


def varying_names(files: Iterable[str], *, after_any_call: bool) -> set[str]:
    """The names that another process may compute differently, as from the clock or by chance."""
    sources = [x for file in files for x in _read(file, stamp_of(file)).sources.items()]
    seeds = _VARY_BY_PROCESS | ({_ANY_CALL} if after_any_call else set())
    found: set[str] = set()
    while more := {name for name, own in sources if own & seeds or own & found} - found:
        found |= more
    return found


@functools.lru_cache(maxsize=1024)
def _read(file: str, _: Stamp | None) -> _Module:
    module = _Module()
    if file.endswith(".py") and (tree := parse_python(file)):
        _read_block(tree.body, module, in_class=False)
    return module


def _read_block(block: Iterable[ast.stmt], module: _Module, *, in_class: bool) -> None:
    for statement in block:
        names = _names(statement)
        if isinstance(statement, ast.ClassDef):
            _read_block(statement.body, module, in_class=True)
            module.sources[statement.name] |= names
        elif isinstance(statement, _FUNCTIONS):
            decorators = {name for x in statement.decorator_list for name in _names(x)}
            by_name = decorators & {"classmethod", "staticmethod"} if in_class else not decorators
            function = statement.name if by_name else None
            module.writes += [(function, x) for x in _written(statement, is_local=True)]
            module.used |= names
            module.sources[statement.name] |= names
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                origin = getattr(statement, "module", None) or ""
                name = alias.asname or alias.name
                module.sources[name] |= {alias.name, origin} - {name}
        else:
            for name in _written(statement, is_local=False):
                module.sources[name] |= names - {name}
            if isinstance(statement, ast.Expr) and "shuffle" in names:
                for name in names & module.sources.keys():
                    module.sources[name].add("random")


def _names(tree: ast.AST) -> set[str]:
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.Attribute):
            found.add(node.id if isinstance(node, ast.Name) else node.attr)
        elif isinstance(node, ast.Call):
            found.add(_ANY_CALL)
    return found


def _written(tree: ast.AST, *, is_local: bool) -> Iterator[str]:
    """The names that are assigned or changed in place, other than a function's own variables."""
    nodes = list(ast.walk(tree))
    assigned = {x.id for x in nodes if isinstance(x, ast.Name) and not isinstance(x.ctx, ast.Load)}
    declared = {name for x in nodes if isinstance(x, ast.Global) for name in x.names}
    yield from assigned & declared if is_local else assigned
    own = (assigned - declared) | {x.arg for x in nodes if isinstance(x, ast.arg)}
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            target: ast.expr = node
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "self":
                continue  # sets the instance's attribute, and not the class's
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", None) in _MUTATORS:
            target = node.func
        else:
            continue
        path = []
        while isinstance(target, ast.Attribute | ast.Subscript):
            path += [target.attr] if isinstance(target, ast.Attribute) else []
            target = target.value
        root = getattr(target, "id", "type(self)")
        if root in ("self", "cls") or not (is_local and root in own):
            yield from (*path, root)
