"""Stored data may name Python code. It is imported only from modules that the caller allows."""

import pkgutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sealegs.errors import InputError, describe

_allowed: ContextVar[Collection[str] | None] = ContextVar("allowed", default=None)
_MODULE_FROM_DATA = "sealegs.entry.own_model:rebuild"
"""It takes plain data, and asks here for whatever that names."""


class NotAllowed(InputError):
    """Stored data names code from a module that the caller has not allowed."""


@contextmanager
def only_allowing(modules: Collection[str] | str) -> Iterator[None]:
    """Within this, `import_object` refuses any other module. An inner use cannot widen an outer."""
    wanted, outer = [modules] if isinstance(modules, str) else modules, _allowed.get()
    token = _allowed.set(wanted if outer is None else [x for x in wanted if _is_within(x, outer)])
    try:
        yield
    finally:
        _allowed.reset(token)


def import_object(name: str) -> Any:
    """The object that `package.module:object` names."""
    if (allowed := _allowed.get()) is None or name == _MODULE_FROM_DATA:
        return pkgutil.resolve_name(name)
    _check(name.partition(":")[0], name, allowed)
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:
        raise InputError(f"it needs {name}, which cannot be loaded: {describe(error)}") from error
    # Or else allowing a module would allow everything that it imports.
    _check(str(getattr(getattr(found, "func", found), "__module__", None)), name, allowed)
    return found


def _check(module: str, name: str, allowed: Collection[str]) -> None:
    if not _is_within(module, allowed):
        raise NotAllowed(
            f"it would run {name!r}, from the module {module!r}. If you trust it, pass "
            f"allow=[{module!r}], or give the command --allow {module!r}"
        )


def _is_within(module: str, packages: Collection[str]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)
