"""Where each setting was written, so that an error can name the file and the line."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sealegs.errors import InputError, KeyPath, SettingError
from sealegs.phrases import first_lines

FROM_ROOT = "<root>"
"""Begins a path that is already whole, so that no enclosing `within` adds to it."""


class Mark(NamedTuple):
    """The origin of one setting."""

    place: str
    """`file:line`, or the option that set it."""
    spelling: str | None = None
    """An unquoted value as it was typed, for settings that want `no` or `1.10` as text."""


class SettingErrors(InputError):
    """Several settings are wrong."""

    def __init__(self, errors: list[SettingError]) -> None:
        super().__init__(errors)
        self.errors = errors

    def __str__(self) -> str:
        return "\n".join(map(str, self.errors))


def problems_in(error: SettingError | SettingErrors, under: KeyPath = ()) -> list[SettingError]:
    """Each problem that `error` reports, its path continued from `under`."""
    errors = error.errors if isinstance(error, SettingErrors) else [error]
    return [
        each if FROM_ROOT in each.path else SettingError((*under, *each.path), each.problem)
        for each in errors
    ]


@contextmanager
def within(*path: str | int) -> Iterator[None]:
    """Say that the settings which the block complains about lie under `path`."""
    try:
        yield
    except (SettingError, SettingErrors) as error:
        raise SettingErrors(problems_in(error, path)) from error.__cause__


@dataclass
class Source:
    """The origins of a document's settings. It takes no part in comparing documents."""

    directory: Path | None = field(default=None, compare=False)
    marks: dict[KeyPath, Mark] = field(default_factory=dict, compare=False, repr=False)

    def copy(self) -> "Source":
        return Source(self.directory, dict(self.marks))

    def under(self, *path: str | int) -> "Source":
        """The origins of the part at `path`."""
        depth = len(path)
        marks = {key[depth:]: mark for key, mark in self.marks.items() if key[:depth] == path}
        return Source(self.directory, marks)

    def graft(self, path: KeyPath, part: "Source") -> None:
        """Record that the value at `path` now comes from `part`."""
        self.marks = {key: mark for key, mark in self.marks.items() if key[: len(path)] != path}
        self.marks.update({(*path, *key): mark for key, mark in part.marks.items()})

    def spelling(self, path: KeyPath) -> str | None:
        mark = self.marks.get(path)
        return mark.spelling if mark else None

    def find(self, name: str | Path) -> Path:
        """An input file: beside the document, or else in the working directory."""
        folders = [self.directory, Path.cwd()] if self.directory else [Path.cwd()]
        candidates = dict.fromkeys(folder / Path(name).expanduser() for folder in folders)
        for candidate in candidates:
            if candidate.is_file():
                return candidate
        raise SettingError((), f"no such file: looked for {' and '.join(map(str, candidates))}")

    def beside(self, name: str) -> str:
        """An input that is opened later: its path beside the document if it is there."""
        folder = self.directory
        if folder is not None and folder != Path.cwd() and (folder / name).exists():
            return str(folder / name)
        return name

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Give the file and the line of each setting that the block complains about."""
        try:
            yield
        except (SettingError, SettingErrors) as error:
            lines = first_lines([self._locate(problem) for problem in problems_in(error)])
            raise InputError("\n".join(lines)) from error.__cause__

    def _locate(self, error: SettingError) -> str:
        error = SettingError(tuple(key for key in error.path if key != FROM_ROOT), error.problem)
        for depth in range(len(error.path), -1, -1):
            if mark := self.marks.get(error.path[:depth]):
                return f"{mark.place}: {error}"
        return str(error)
