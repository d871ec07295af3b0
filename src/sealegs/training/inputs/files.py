"""Sorts the files that a run's code has touched into its inputs and its outputs."""

import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sealegs.config.tracking import file_access
from sealegs.config.tracking.file_access import Access, Watch
from sealegs.config.tracking.file_hashes import Stamp, current_hash, hash_at, hash_since, stamp_of
from sealegs.training.inputs.modules import Unit


class RunFiles:
    """Every path here is absolute."""

    def __init__(self) -> None:
        self.hashes: dict[str, str] = {}
        """Each input's hash when the run first used it."""
        self.of_env: set[str] = set()
        self.opened: set[str] = set()
        """The inputs that this run or an import was seen to open. The rest were inferred."""
        self.edited: set[str] = set()
        """The inputs of which the run read more than one version."""
        self.outputs: set[str] = set()
        self.listed: set[str] = set()
        """The folders whose contents the code asked for."""
        self._watch: Watch = {}
        self._named: dict[str, Stamp | None] = {}
        self._periods: list[list[int | None]] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._periods.append(period := [time.time_ns(), None])
        try:
            with file_access.watching(self._watch):
                yield
        finally:
            period[1] = time.time_ns()

    def add_named(self, paths: Collection[str], *, of_env: bool) -> None:
        """Files that may be inputs, although no code was seen to read them."""
        for path in paths:
            self._named.setdefault(path, stamp_of(path))
            self._add(path, current_hash(path), of_env=of_env)

    def update(
        self, units: Mapping[str, Unit], world: Collection[str], *, writes_unseen: bool
    ) -> None:
        """Take in the accesses that `units` have made. `world` names the environment's units."""
        modules = {unit.file for unit in units.values()}
        accesses, states = list(accesses_by(units)), dict[Any, list[Any]]()
        self.outputs |= {x.path for x, _ in accesses if x.kind == "write"}
        for access, owner in accesses:
            path, own = access.path, self._watch.get((access.path, access.kind, access.callers))
            if path in self.outputs or path in modules or not (own or access.may_be_cached(states)):
                continue
            if access.kind == "list":
                self.listed.add(path)
            elif access.kind == "mention":
                self._named.setdefault(path, own[0] if own else access.stamp)
                self._add(path, hash_at(path, self._named[path]), of_env=owner in world)
            elif own is None:
                self._add(path, hash_since(path, access.stamp), of_env=owner in world)
                self.opened |= {path} if access.at_import else set()
            elif writes_unseen and any(map(self._is_from_this_run, own)):
                self.outputs.add(path)
            else:
                self._add(path, hash_at(path, own[0]), of_env=owner in world)
                self.opened.add(path)
                if own[0] != own[1] and hash_at(path, own[1]) != self.hashes[path]:
                    self.edited.add(path)
        if writes_unseen:
            unread = self._named.keys() - self.opened
            self.outputs |= {x for x in unread if self._is_from_this_run(stamp_of(x))}
        for path in self.outputs & self.hashes.keys():
            del self.hashes[path]
        self._forget_temporary_files()

    def _add(self, path: str, digest: str, *, of_env: bool) -> None:
        self.hashes.setdefault(path, digest)
        if of_env:
            self.of_env.add(path)

    def _is_from_this_run(self, stamp: Stamp | None) -> bool:
        return stamp is not None and any(
            (start or 0) <= stamp.modified_ns <= (end or time.time_ns())
            for start, end in self._periods
        )

    def _forget_temporary_files(self) -> None:
        """A simulator may make a new one at every step."""
        gone = {path for path in self.outputs if not Path(path).exists()}
        self.outputs -= gone
        for entries in (file_access.log, self._watch):
            for key in [key for key in list(entries) if key[0] in gone]:
                entries.pop(key, None)


def accesses_by(units: Mapping[str, Unit]) -> Iterator[tuple[Access, str]]:
    """The logged accesses that `units` made, each with the outermost unit that was calling."""
    by_file = {unit.file: name for name, unit in units.items() if unit.file}
    in_scripts = [name for name, unit in units.items() if unit.file is None]

    def unit_of(caller: str) -> str | None:
        found = (name for name in in_scripts if f"{caller}.".startswith(f"{name}."))
        return by_file.get(caller) or next(found, None)

    for access in list(file_access.log.values()) if units else ():
        if owner := next(filter(None, map(unit_of, access.callers)), None):
            yield access, owner
