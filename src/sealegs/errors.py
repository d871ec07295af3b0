"""The failures that a user is meant to read. Each kind has its own exit status."""

import difflib
import os
import sys
import traceback
from collections.abc import Iterable

from sealegs.redaction import redact, redact_exception

PACKAGE_FOLDER = __file__.rpartition(os.sep)[0]
"""Where Sealegs's own code is, to tell it from the user's."""

KeyPath = tuple[str | int, ...]
"""A place in a document, such as `("rollout", "window_steps")`."""


class SealegsError(Exception):
    """A failure whose message says all there is to say: the command prints no traceback."""

    exit_status = 1

    def __init__(self, *args: object) -> None:
        super().__init__(*(redact(x) if isinstance(x, str) else x for x in args))
        if (cause := sys.exception()) is not None:  # a traceback shows it too
            redact_exception(cause)


class InputError(SealegsError, ValueError):
    """A document, file or argument cannot be used. Nothing has been computed or changed."""

    exit_status = 2


class SettingError(InputError):
    """One setting is wrong. Whoever holds its document adds the file and the line."""

    def __init__(self, path: KeyPath, problem: str) -> None:
        super().__init__(path, problem)
        self.path = path
        self.problem = redact(problem)

    def __str__(self) -> str:
        return f"{dotted(self.path)}: {self.problem}" if self.path else self.problem


class RunError(SealegsError, RuntimeError):
    """A run started and could not go on. What it had recorded is kept."""


class RunStopped(SealegsError):
    """A signal stopped a run, which saved itself first. The same command carries on."""

    exit_status = 75


class SealegsWarning(UserWarning):
    """Something is allowed, but is probably not what was meant."""


def dotted(path: KeyPath) -> str:
    """Spell a path as `--set` takes it: `regime.params.schedule.regimes.0.gravity`."""
    return ".".join(map(str, path))


def suggest(name: object, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to `name`, or lists them if none is near."""
    names = sorted(valid)
    if nearest := difflib.get_close_matches(str(name), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    if not names:
        return "Nothing is accepted here."
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else '.'}"


def describe(error: BaseException) -> str:
    """One line for an exception from someone else's code: its type and its message.

    Credentials are removed from the exception itself, which may become another's cause.
    """
    redact_exception(error)
    message = redact(str(error))
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def describe_with_place(error: BaseException) -> str:
    """`describe`, and the last line of code on the way to it that is not ours or a library's."""
    frames = traceback.extract_tb(error.__traceback__)[:]
    frames = [frame for frame in frames if not frame.filename.startswith(PACKAGE_FOLDER + os.sep)]
    frames = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    return describe(error) + (f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames else "")
