"""The modules and files that one run depends on."""

import glob
import logging
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import gymnasium

from sealegs.config.tracking import file_access
from sealegs.config.tracking.file_hashes import ABSENT, current_hash, hash_text, stamp_of
from sealegs.config.values.live_objects import SCRIPT_MODULES
from sealegs.errors import SettingError
from sealegs.phrases import listed
from sealegs.records.inputs import InputRecord, changed_values
from sealegs.redaction import MASK, REFERENCE, redact
from sealegs.training.inputs.definitions import Definition
from sealegs.training.inputs.files import RunFiles, accesses_by
from sealegs.training.inputs.module_values import ModuleValues
from sealegs.training.inputs.modules import Source, Unit, find_units, hash_module
from sealegs.training.inputs.named_files import (
    absolute,
    holds_credentials,
    may_write_unseen,
    named_files,
    strings_in,
)
from sealegs.training.inputs.user_code import code_among, env_code, env_layers, user_code
from sealegs.training.setup.env_setup import EnvSetup
from sealegs.training.setup.resolve import CompiledExperiment

_log = logging.getLogger(__name__)
_MAX_OUTPUTS = 1000

_hash_before_run: dict[tuple[str, str], str] = {}
"""A script's definition is hashed with its globals, which a run may change, as by counting."""


class RunInputs:
    """Collects a run's inputs as it goes. Build the run and train it within `watching`.

    A file is stored under its path from the environment's source folder or else from the working
    directory, so that a project can be moved.
    """

    def __init__(self, config: CompiledExperiment) -> None:
        file_access.start_logging()
        self._config, self._files = config, RunFiles()
        reward = config.reward and config.reward.spec
        self._settings = strings_in([config.env.to_dict(), reward, config.regime.params])
        self._env_roots: list[Any] = []
        self._roots: list[Any] = []
        self._packages: set[str] = set()
        self._home = self._working_directory = Path.cwd()
        self._modules: dict[str, str] = {}
        self._world: set[str] = set()
        self._declared: set[str] = set()
        self._patterns: dict[str, str] = {}
        self._earlier = InputRecord()
        self._definitions: dict[Any, Definition] = {}
        # Before the environment's constructor can change the globals that they refer to.
        named = find_units(self._named_code(), self._definitions)
        self._keep_hashes(x for x in named.values() if x.file is None)
        self._values = ModuleValues()
        self._watched_units = named
        self._depth = 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        for name, now in self._script_hashes().items():
            if _hash_before_run.get((name, now), now) != self._modules[name]:
                self._modules[name] += f"+{now}"  # the user has changed a global since it was built
        self._values.note(self._watched_units, by_run=self._depth > 0)
        self._depth += 1
        try:
            with self._files.watching():
                yield
        finally:
            self._depth -= 1
            self._values.note(self._watched_units, by_run=True)
            for name, now in self._script_hashes().items():
                if "+" not in self._modules[name]:
                    _hash_before_run[name, now] = self._modules[name]

    def attach(self, setup: EnvSetup) -> None:
        """Find the code behind a setup that has just been built."""
        layers = list(env_layers(setup))
        self._packages = {type(x).__module__.partition(".")[0] for x in layers} - {"gymnasium"}
        self._env_roots = [*self._named_code(), *env_code(setup)]
        self._roots = list(user_code(setup))
        units, world = self._units()
        for unit in world.values():
            if unit.file and file_access.is_users(unit.file):
                depth = unit.name.count(".") + (Path(unit.file).stem == "__init__")
                self._home = absolute(unit.file).parents[depth]
                break
        values = [x for layer in layers for x in vars(layer).values()]
        attributes = {str(x) for x in values if isinstance(x, str | Path)}
        learner = [unit for name, unit in units.items() if name not in world]
        named = named_files(world.values(), self._settings, attributes)
        self._files.add_named(named, of_env=True)
        named = named_files(learner, strings_in(self._config.algorithm.to_dict()), set())
        self._files.add_named(named, of_env=False)
        self._add_declared()
        record = self.record()
        if stale := [x for x, digest in record.hashes.items() if "+" in digest]:
            _log.warning(
                "%s changed after this process loaded it. Restart Python to use the new version.",
                listed(stale),
            )

    def record(self) -> InputRecord:
        """Everything that the run has depended on so far, in this process or before a resume."""
        units, world = self._units()
        self._keep_hashes(units.values())
        self._world |= world.keys()
        files, earlier = self._files, self._earlier
        files.update(units, world, writes_unseen=may_write_unseen(units.values()))
        self._add_listings()
        outputs = {*earlier.outputs, *map(self._name, files.outputs)}
        hashes = {self._name(path): digest for path, digest in files.hashes.items()}
        edited = set(map(self._name, files.edited))
        hashes |= {name: f"{hashes[name]}+edited" for name in edited & hashes.keys()}
        hashes = {
            name: digest
            for name, digest in sorted({**earlier.files, **self._patterns, **hashes}.items())
            if name not in outputs and not self._is_ignored(name)
        }
        modules = dict(sorted({**earlier.modules, **self._modules}.items()))
        names = {*earlier.world, *self._world, *self._patterns, *map(self._name, files.of_env)}
        names &= modules.keys() | hashes.keys()
        mixed = sorted({*earlier.mixed, *(edited & names)})
        self._watched_units = units
        self._values.note(units, by_run=self._depth > 0, quick=True)
        imports = (x for x, _ in accesses_by(units) if x.at_import and x.kind == "read")
        unhashed = {x.path for x in imports} - {unit.file for unit in units.values()}
        values = self._values.record(
            units, reads_other_files=any(self._name(path) not in hashes for path in unhashed)
        )
        return InputRecord(
            modules,
            hashes,
            sorted(names),
            sorted(outputs)[:_MAX_OUTPUTS],
            mixed,
            {**earlier.values, **values},
        )

    def changes_since(self, stored: InputRecord, *, same_seed: bool = True) -> list[str]:
        """The inputs of a stored run that differ now.

        With `same_seed` the stored run was built as this one was, so a file that only this one
        has opened is a difference too.
        """
        now = self.record()
        current = self._current_hashes(stored, now)
        changed = {x for x, then in stored.hashes.items() if current[x] != then}
        same = _contents(stored.files) & _contents(now.files)
        moved = {x for x, then in stored.files.items() if (Path(x).name, then) in same}
        changed -= {x for x in moved if current[x] == ABSENT}
        if same_seed:
            new = set(map(self._name, self._files.opened)) - {*stored.files, *stored.outputs}
            changed |= {
                x for x in new & now.files.keys() if (Path(x).name, now.files[x]) not in same
            }
        # A changed module or file explains the values that follow from it.
        return sorted(changed) or changed_values(stored.values, now.values)

    def continue_from(self, stored: InputRecord, changed: Collection[str]) -> None:
        """Take over what a stored run depended on, given which of its inputs have `changed`."""
        now = self.record()
        current = self._current_hashes(stored, now)
        world = {*stored.world, *now.world}
        world |= set(
            changed_values({x: now.values[x] for x in world & now.values.keys()}, stored.values)
        )
        self._earlier = InputRecord(
            {name: current[name] for name in stored.modules},
            {
                x: current[x]
                for x, then in stored.files.items()
                if current[x] == then or x in changed
            },
            stored.world,
            stored.outputs,
            sorted({*now.mixed, *stored.mixed, *world.intersection(changed)}),
            {} if changed else stored.values,
        )

    def start_again(self) -> None:
        """Forget the stored run: none of its steps is kept."""
        self._earlier = InputRecord()

    def _current_hashes(self, stored: InputRecord, now: InputRecord) -> dict[str, str]:
        """What each input of a stored run hashes to now, whether or not this run has used it."""
        hashes = {}
        for name, then in stored.modules.items():
            is_module = all(map(str.isidentifier, name.split(".")))
            if name in self._modules or not is_module or name.startswith(SCRIPT_MODULES):
                hashes[name] = self._modules.get(name, then)
            else:  # a learner's plugin need not be loaded for every run
                hashes[name] = hash_module(name) or (ABSENT if name in stored.world else then)
        own = {self._name(path) for path in self._files.hashes}
        for name, then in stored.files.items():
            if name in now.outputs or self._is_ignored(name) or (MASK in name and name not in own):
                hashes[name] = then
            else:
                hashes[name] = now.files[name] if name in own else self._hash_on_disk(name)
        return hashes

    def _units(self) -> tuple[dict[str, Unit], dict[str, Unit]]:
        """All of the run's code, and the part of it that is the environment's or the reward's."""
        world = self._follow(self._env_roots) | self._registrations()
        return self._follow([*self._env_roots, *self._roots]) | world, world

    def _script_hashes(self) -> dict[str, str]:
        """The hashes of the run's definitions in scripts, with their globals as they are now."""
        names = {name for name in self._modules if name.startswith(SCRIPT_MODULES)}
        if not names or not self._env_roots + self._roots:
            return {}
        self._definitions = {}
        return {name: unit.hash for name, unit in self._units()[0].items() if name in names}

    def _follow(self, roots: list[Any]) -> dict[str, Unit]:
        """Adds the modules that were imported by a name that the source does not spell out."""
        units = find_units(
            roots, self._definitions, packages=self._packages, strings=self._settings
        )
        files = {x.path for x, _ in accesses_by(units) if x.kind == "import"}
        if files := files - {unit.file for unit in units.values()}:
            loaded = list(sys.modules.values())
            more = [x for x in loaded if getattr(x, "__dict__", {}).get("__file__") in files]
            if more := [x for x in more if not any(x is root for root in roots)]:
                return self._follow([*roots, *more])
        return units

    def _keep_hashes(self, units: Iterable[Unit]) -> None:
        for unit in units:
            self._modules.setdefault(
                unit.name, _hash_before_run.get((unit.name, unit.hash), unit.hash)
            )

    def _specs(self) -> list[gymnasium.envs.registration.EnvSpec]:
        env = self._config.env
        ids = [env.id, *(x.id for x in env.each_variant().values())] if env.variants else [env.id]
        found = (gymnasium.registry.get(name.rpartition(":")[2]) for name in ids)
        return [spec for spec in found if spec is not None]

    def _named_code(self) -> list[Any]:
        entries = [[spec.entry_point, spec.kwargs] for spec in self._specs()]
        named = code_among(self._config.env.to_dict(), entries)
        return [x for x in named if not getattr(x, "__module__", "").startswith("gymnasium.")]

    def _registrations(self) -> dict[str, Unit]:
        """What `gymnasium.register` was given, since the plugin that called it may hold more."""
        units = {}
        for spec in self._specs():
            found = Definition([spec.entry_point, spec.kwargs, spec.max_episode_steps])
            name = f"the registration of {spec.id}"
            units[name] = Unit(name, found.hash, None, Source(strings=strings_in(spec.kwargs)))
        return units

    def _add_declared(self) -> None:
        for index, entry in enumerate(self._config.run.inputs):
            path = absolute(Path(entry).expanduser())
            name = self._name(str(path))
            if not path.is_file():
                name = f"{glob.escape(name)}/**" if path.is_dir() else name
                self._patterns[name] = self._hash_on_disk(name)
            files = [path] if path.is_file() else [self._path(x) for x in self._matches(name)]
            if not files:
                raise SettingError(("run", "inputs", index), f"no file matches {entry}")
            self._declared.update(map(str, files))
        self._files.add_named(self._declared, of_env=True)

    def _add_listings(self) -> None:
        """A file that is added to a folder of inputs is a change, if the code lists the folder."""
        files = self._files
        mixed_use = {self._home, self._working_directory, *(Path(x).parent for x in files.outputs)}
        for path in map(Path, files.of_env & files.hashes.keys()):
            if str(path.parent) in files.listed:
                name = f"{glob.escape(self._name(str(path.parent)))}/*{path.suffix}"
                if path.parent in mixed_use:
                    self._patterns.pop(name, None)
                elif name not in self._patterns:
                    self._patterns[name] = self._hash_on_disk(name)

    def _hash_on_disk(self, name: str) -> str:
        """The hash of a file, or of the list of the files that a pattern matches."""
        if glob.escape(name) == name or stamp_of(str(self._path(name))):
            return current_hash(str(self._path(name)))
        matches = self._matches(name)
        return hash_text("\n".join(matches)) if matches else ABSENT

    def _matches(self, pattern: str) -> list[str]:
        root = self._working_directory if pattern.startswith("./") else self._home
        found = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207
        return sorted(x for x in found if (root / x).is_file() and "__pycache__" not in x)

    def _is_ignored(self, name: str) -> bool:
        for entry in self._config.run.ignored_inputs:
            pattern = str(absolute(self._working_directory / Path(entry).expanduser()))
            if any(fnmatch(str(self._path(name)), x) for x in (pattern, f"{pattern}/*")):
                return True
        return holds_credentials(name) and str(self._path(name)) not in self._declared

    def _name(self, path: str) -> str:
        for folder, prefix in ((self._home, ""), (self._working_directory, "./")):
            if Path(path).is_relative_to(folder):
                return redact(prefix + Path(path).relative_to(folder).as_posix())
        return redact(path)

    def _path(self, name: str) -> Path:
        name = REFERENCE.sub(lambda found: os.environ.get(found[1], found[0]), name)
        return (self._working_directory if name.startswith("./") else self._home) / name


def _contents(files: Mapping[str, str]) -> set[tuple[str, str]]:
    return {(Path(name).name, digest) for name, digest in files.items()}
