"""Which attributes and dict keys an environment's methods can read, judged from their bytecode.

A short trial cannot tell a dead axis from one that matters only in a rare state. The code can:
an attribute that no reachable function names is never read. The search goes by name and errs
towards "read": it follows every method of a name that is mentioned, and gives up on reflection.
"""

import dis
import functools
import gc
import itertools
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from sealegs.envs.effects.info_reports import reported_values

_LIBRARIES = sys.stdlib_module_names | {"numpy", "scipy", "pandas", "polars", "jax", "torch"}
_GYMNASIUM_HELPERS = ("gymnasium.spaces", "gymnasium.utils", "gymnasium.logger", "gymnasium.error")
_REFLECTION = frozenset(
    {"vars", "__dict__", "__getattribute__", "attrgetter", "methodcaller", "getmembers", "eval"}
    | {"exec", "asdict", "astuple", "model_dump", "dumps", "format_map", "import_module"}
)
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_NEVER_IMPLICIT = frozenset(
    {*_CONSTRUCTORS, "__repr__", "__str__", "__eq__", "__hash__", "__del__", "__replace__"}
    | {"__getstate__", "__setstate__", "__init_subclass__", "__annotate_func__"}
)
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")
_PLAIN = (bool, int, float, complex, str, bytes, np.generic, np.ndarray, type(None))
_MAX_OBJECTS = 20_000


class Mentions(NamedTuple):
    """The names in one function's code."""

    loaded: set[str]
    """Attributes, globals and string constants."""
    whole: set[str]
    """Those that are used in some other way than by indexing with a constant string."""
    uncalled: set[str]
    """Attributes that are loaded without being called at once, as callbacks are."""
    reported: dict[str, set[str]]
    """For each `info` key, the attributes that are copied to it. They are not in `loaded`."""
    globals: set[str]
    stored: set[str]
    imports: set[str]
    reflects: bool
    """Whether it may reach an attribute whose name it computes."""
    rebinds: bool
    """Whether it assigns to a global or an enclosing variable."""


@functools.lru_cache(maxsize=4096)
def mentions(code: CodeType) -> Mentions:
    """What `code` names, apart from the functions that are nested in it."""
    steps = [x for x in dis.get_instructions(code) if x.opname != "EXTENDED_ARG"]
    loaded, whole, uncalled, own_globals, stored, imports = (set[str]() for _ in range(6))
    reflects = rebinds = False
    reports, reported = reported_values(code), dict[str, set[str]]()
    for at, step in enumerate(steps):
        kind, name, span = step.opname, step.argval, step.positions or dis.Positions()
        if kind == "LOAD_ATTR" and (key := reports.get((span.end_lineno, span.end_col_offset))):
            reported.setdefault(key, set()).add(name)
        elif kind == "LOAD_CONST" and _is_literal_key(steps[at + 1 : at + 6], reports):
            continue
        elif kind == "STORE_ATTR":
            stored.add(name)
        elif kind == "IMPORT_NAME":
            imports.add(name)
        elif kind == "STORE_GLOBAL" or (kind == "STORE_DEREF" and name in code.co_freevars):
            rebinds = True
        elif kind == "LOAD_CONST" and isinstance(name, tuple | frozenset):
            whole |= {item for item in name if isinstance(item, str)}
        elif kind in (*_ATTRIBUTE_LOADS, *_GLOBAL_LOADS, "LOAD_CONST") and isinstance(name, str):
            loaded.add(name)
            rest = steps[at + 1 : at + 8]
            is_key = kind == "LOAD_CONST" and _is_subscript(rest[0])
            if not _indexes_by_constant(rest[is_key:]):
                whole.add(name)
            if kind in _GLOBAL_LOADS:
                own_globals.add(name)
            if kind == "LOAD_ATTR" and "NULL" not in step.argrepr:
                uncalled.add(name)
            reflects |= name in _REFLECTION or (name == "getattr" and not _names_a_constant(rest))
    return Mentions(
        loaded | whole, whole, uncalled, reported, own_globals, stored, imports, reflects, rebinds
    )


def _is_literal_key(rest: list[dis.Instruction], reports: Mapping[Any, str]) -> bool:
    """Whether the constant before these instructions names the keys of a dict literal."""
    if rest[0].opname == "BUILD_CONST_KEY_MAP":
        return True
    value = [x for x in rest if x.opname not in ("LOAD_GLOBAL", "LOAD_FAST")][:1]
    return any(
        x.opname == "LOAD_ATTR"
        and x.positions is not None
        and (x.positions.end_lineno, x.positions.end_col_offset) in reports
        for x in value
    )


def _is_subscript(step: dis.Instruction) -> bool:
    return step.opname == "BINARY_SUBSCR" or step.argrepr == "[]"


def _is_text(step: dis.Instruction) -> bool:
    return step.opname == "LOAD_CONST" and isinstance(step.argval, str)


def _indexes_by_constant(rest: list[dis.Instruction]) -> bool:
    """Whether the instructions begin with `["key"]` or `.get("key")`."""
    if len(rest) > 1 and _is_text(rest[0]):
        return _is_subscript(rest[1])
    return len(rest) > 2 and rest[0].argval == "get" and _is_whole_argument(rest[1:])


def _names_a_constant(rest: list[dis.Instruction]) -> bool:
    """Whether the instructions after `getattr` are `(x.y, "name"`."""
    loads = ("LOAD_FAST", "LOAD_DEREF", "LOAD_ATTR")
    return _is_whole_argument(list(itertools.dropwhile(lambda x: x.opname.startswith(loads), rest)))


def _is_whole_argument(rest: list[dis.Instruction]) -> bool:
    """Whether the instructions are a constant string, at most one plain value, and a call."""
    is_call = [x.opname in ("PRECALL", "CALL") for x in rest[1:3]]
    return any(is_call) and _is_text(rest[0]) and (is_call[0] or rest[1].opname.startswith("LOAD"))


class CodeReads:
    """Everything that calling some methods of `env` and its wrappers can read.

    `names` are those methods, and the keys of `info` that the caller reads.
    """

    def __init__(self, env: Any, names: Iterable[str]) -> None:
        self.loaded, self.stored = set(names), set[str]()
        self.globals: list[Any] = []
        """The values of the globals that the code names."""
        self.is_complete = True
        """False if the code may read anything: it uses reflection, or is too large to search."""
        self.rebinds = False
        self._whole: set[str] = set()
        self._reported: defaultdict[str, set[str]] = defaultdict(set)
        self._seen: dict[tuple[int, bool], Any] = {}
        self._by_name: defaultdict[str, list[Any]] = defaultdict(list)
        self._holders: defaultdict[int, list[tuple[Any, Any]]] = defaultdict(list)
        self._pending: list[Any] = [env]
        while self._pending and self.is_complete:
            self._visit(self._pending.pop())
            self.is_complete &= len(self._seen) + len(self._pending) < _MAX_OBJECTS

    def may_read(self, holder: Any, key: Any) -> bool:
        """Whether the code can read an object's attribute, or a container's item."""
        if not self.is_complete or key in self.loaded:
            return True
        if isinstance(holder, Mapping) and isinstance(key, str):
            return self._is_used_whole(holder, set())
        if isinstance(holder, Mapping | list | tuple):
            return self.may_reach(holder)
        return False

    def may_reach(self, value: Any) -> bool:
        """Whether the code can get hold of a container or an array, under any of its names."""
        holders = self._holders.get(id(value))
        return not holders or any(
            not isinstance(key, str) or self.may_read(holder, key) for holder, key in holders
        )

    def _is_used_whole(self, items: Any, visited: set[int]) -> bool:
        holders = self._holders.get(id(items))
        return not holders or any(
            not isinstance(key, str)
            or key in self._whole
            or (
                isinstance(holder, Mapping)
                and (id(holder) in visited or self._is_used_whole(holder, visited | {id(holder)}))
            )
            for holder, key in holders
        )

    def _is_new(self, value: Any, *, as_class: bool = False) -> bool:
        is_new = (id(value), as_class) not in self._seen
        self._seen[id(value), as_class] = value
        return is_new

    def _visit(self, value: Any) -> None:
        if isinstance(value, _PLAIN) or not self._is_new(value):
            return
        if isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, MethodType):
            self._pending += [value.__func__, value.__self__]
        elif isinstance(value, type):  # the code names the class, so it may build one
            self._visit_class(value)
            self._pending += [vars(x).get(name) for x in value.__mro__ for name in _CONSTRUCTORS]
        elif isinstance(value, ModuleType):
            if not is_library(value.__name__):
                for name, item in list(vars(value).items()):
                    self._hold(value, name, item, by_name=True)
        elif isinstance(value, dict):
            self._visit_class(type(value))
            for key, item in value.items():
                self._hold(value, key, item)
        else:
            self._visit_object(value)

    def _visit_object(self, value: Any) -> None:
        self._visit_class(type(value))
        attributes = getattr(value, "__dict__", None)
        is_foreign = is_library(type(value).__module__)
        if type(value).__module__.partition(".")[0] not in ("logging", "random", "numpy"):
            own = list(attributes.items()) if isinstance(attributes, dict) else []
            for name, item in own:
                self._hold(value, name, item, by_name=callable(item) and not is_foreign)
            held = {id(attributes), id(type(value)), *(id(item) for _, item in own)}
            for item in gc.get_referents(value):  # slots, and what built-in types hold
                if id(item) not in held:
                    self._hold(value, None, item)

    def _visit_class(self, kind: type) -> None:
        if not self._is_new(kind, as_class=True):
            return
        overridden: set[str] = set()
        # A library calls what its own base class declares, such as `forward` or `run`.
        hooks = {
            name for base in kind.__mro__ if is_library(base.__module__) for name in vars(base)
        }
        for base in (base for base in kind.__mro__ if not is_library(base.__module__)):
            for name, item in vars(base).items():
                is_method = isinstance(item, FunctionType)
                is_implicit = (
                    is_method
                    and (name.startswith("__") or name in hooks)
                    and name not in _NEVER_IMPLICIT
                )
                key = f"super.{name}" if is_method and name in overridden else name
                self._hold(base, key, item, by_name=not is_implicit)
            overridden |= vars(base).keys()
            if isinstance(constructor := vars(base).get("__init__"), FunctionType):
                self._visit_callbacks(kind, constructor)

    def _visit_callbacks(self, kind: type, constructor: FunctionType) -> None:
        """A constructor may hand a method or a closure to a thread, or to another object."""
        for name in mentions(constructor.__code__).uncalled:
            if isinstance(method := getattr(kind, name, None), FunctionType):
                self._pending.append(method)
        for code in constructor.__code__.co_consts:
            if isinstance(code, CodeType) and not code.co_name.endswith(("comp>", "expr>")):
                self._visit_code(code, constructor.__globals__)

    def _visit_function(self, function: FunctionType) -> None:
        if not is_library(function.__globals__.get("__name__")):
            self._visit_code(function.__code__, function.__globals__)
        enclosed = [gc.get_referents(cell) for cell in function.__closure__ or ()]
        for name, contents in zip(function.__code__.co_freevars, enclosed, strict=True):
            for item in contents * (name != "__class__"):
                self._hold(function, None, item)
        for item in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self._hold(function, None, item)

    def _visit_code(self, code: CodeType, namespace: dict[str, Any]) -> None:
        found = mentions(code)
        self.is_complete &= not found.reflects and found.imports <= sys.modules.keys()
        self.rebinds |= found.rebinds
        self.stored |= found.stored
        self._whole |= found.whole
        for key, names in found.reported.items():
            self._reported[key] |= names
        # A constructor's call of its base's is followed where the class is named.
        names = found.loaded - ({"__init__"} & {code.co_name})
        self._load(names | {f"super.{name}" for name in names if "super" in names})
        for key in self._reported.keys() & self.loaded:
            self._whole |= self._reported[key]
            self._load(self._reported.pop(key))
        for name in found.globals & namespace.keys():
            self.globals.append(namespace[name])
            self._hold(code, name, namespace[name])
        self._pending += [sys.modules.get(name) for name in found.imports]
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                self._visit_code(inner, namespace)

    def _load(self, names: set[str]) -> None:
        for name in names - self.loaded:
            self.loaded.add(name)
            self._pending += self._by_name.pop(name, ())

    def _hold(self, holder: Any, key: Any, value: Any, *, by_name: bool = False) -> None:
        if isinstance(value, _PLAIN) and not isinstance(value, np.ndarray):
            return
        self._holders[id(value)].append((holder, key))
        is_deferred = by_name and key not in self.loaded
        (self._by_name[key] if is_deferred else self._pending).append(value)


def is_library(module: Any) -> bool:
    """Whether the module's code knows nothing of any environment's attributes."""
    name = str(module)
    return name.partition(".")[0] in _LIBRARIES or name.startswith(_GYMNASIUM_HELPERS)
