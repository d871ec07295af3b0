"""The failures that a user is meant to read. Each kind has its own exit status."""

import difflib
from collections.abc import Iterable

KeyPath = tuple[str | int, ...]
"""A place in a document, such as `("rollout", "window_steps")`."""


class SealegsError(Exception):
    """A failure whose message says all there is to say: the command prints no traceback."""

    exit_status = 1


class InputError(SealegsError, ValueError):
    """A document, file or argument cannot be used. Nothing has been computed or changed."""

    exit_status = 2


class SettingError(InputError):
    """One setting is wrong. Whoever holds its document adds the file and the line."""

    def __init__(self, path: KeyPath, problem: str) -> None:
        super().__init__(path, problem)
        self.path = path
        self.problem = problem

    def __str__(self) -> str:
        return f"{dotted(self.path)}: {self.problem}" if self.path else self.problem


class RunError(SealegsError, RuntimeError):
    """A run started and could not go on. What it had recorded is kept."""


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
    """One line for an exception from someone else's code: its type and its message."""
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
