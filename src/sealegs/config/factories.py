"""Finding and calling what a document names as `package.module:factory`."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sealegs.config.parsing.source import SettingErrors, within
from sealegs.config.values.frozen import thaw
from sealegs.errors import InputError, SettingError, describe, suggest
from sealegs.redaction import redact_exception
from sealegs.trust import NotAllowed, import_object

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def resolve(name: str) -> Any:
    """Import the object that `package.module:factory` names."""
    try:
        return import_object(name)
    except NotAllowed:
        raise
    except (Exception, SystemExit) as error:
        module = name.partition(":")[0]
        is_absent = isinstance(error, ModuleNotFoundError) and module.startswith(error.name or "")
        hint = ". Install it, or load its file with --plugin" if is_absent else ""
        raise SettingError((), f"cannot load {name!r}: {describe(error)}{hint}") from error


def named_parameters(factory: Callable[..., Any], *, skip: int = 0) -> dict[str, inspect.Parameter]:
    """The parameters that can be passed by name, after the first `skip`."""
    parameters = list(inspect.signature(factory).parameters.values())[skip:]
    return {each.name: each for each in parameters if each.kind in _BY_NAME}


def check_arguments(
    factory: Callable[..., Any],
    arguments: Mapping[str, Any],
    *,
    skip: int = 0,
    also: Iterable[str] = (),
) -> None:
    """Refuse arguments that `factory` does not take, and required ones that are missing.

    `also` lists further names to suggest, which the caller has dealt with itself.
    """
    named = named_parameters(factory, skip=skip)
    kinds = [each.kind for each in inspect.signature(factory).parameters.values()]
    problems = [
        SettingError((name,), f"unknown argument. {suggest(name, [*named, *also])}")
        for name in arguments
        if name not in named and inspect.Parameter.VAR_KEYWORD not in kinds
    ] or [
        SettingError((name,), "is required, and has no default")
        for name, parameter in named.items()
        if parameter.default is parameter.empty and name not in arguments
    ]
    if problems:
        raise SettingErrors(problems)


@contextmanager
def constructing(name: str) -> Iterator[None]:
    """Run someone else's constructor. Whatever it raises is a problem with the document."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise SettingError((), f"{name} raised {describe(error)}") from redact_exception(error)


def call_factory(name: str, kwargs: Mapping[str, Any], *context: Any, **offered: Any) -> Any:
    """Build the object that a section's `id` and `kwargs` describe.

    The factory receives `context` by position, and each of `offered` that its signature names.
    """
    with within("id"):
        factory = resolve(name)
        if not callable(factory):
            raise SettingError((), f"{name} is a {type(factory).__name__}, which cannot be called")
    named = named_parameters(factory, skip=len(context))
    arguments = {key: value for key, value in offered.items() if key in named} | thaw(kwargs)
    with within("kwargs"):
        check_arguments(factory, arguments, skip=len(context))
    with constructing(name):
        return factory(*context, **arguments)
