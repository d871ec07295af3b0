"""Taking the user's own code to a worker: plugins, and what a script or a notebook defined."""

import pickle
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cloudpickle
import gymnasium

from sealegs.config import registry
from sealegs.config.plugins import load_plugins, loaded_plugins
from sealegs.errors import InputError, describe
from sealegs.phrases import listed
from sealegs.records.inputs import STATE, InputRecord, changed_values
from sealegs.training.inputs.module_values import AS_IMPORTED, loaded_values
from sealegs.training.setup.resolve import CompiledExperiment

_REGISTRIES = {x.kind: x for x in vars(registry).values() if isinstance(x, registry.Registry)}


def pack(value: object) -> bytes:
    """Pickle a value, and by value whatever of it was defined in a script or a notebook."""
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise InputError(
            f"something that the sweep uses cannot be sent to a worker process: {describe(error)}. "
            "Create it inside the factory or class that uses it"
        ) from error


@dataclass(frozen=True)
class UserCode:
    """What a fresh process needs, to build experiments as this one would."""

    plugins: Mapping[str, bytes | None]
    """In the order of loading, with the source of those that are files."""
    definitions: bytes
    values: Mapping[str, Mapping[str, str]]
    """Hashes of the globals and class attributes of the user's modules, in this process."""

    @classmethod
    def used_by(cls, experiments: Iterable[CompiledExperiment], search: Any = None) -> Self:
        """Only what the documents name is taken: a notebook holds much that cannot travel."""
        names = {*_texts([search, *(experiment.to_dict() for experiment in experiments)])}
        components = [
            (kind, name, entry)
            for kind, each in _REGISTRIES.items()
            for name, entry in each._entries.items()
            if name in names and not entry.is_built_in
        ]
        environments = [
            spec
            for key, spec in gymnasium.registry.items()
            if not names.isdisjoint((key, key.rpartition("-v")[0]))
        ]
        names |= set(_texts([spec.entry_point for spec in environments]))
        main = vars(sys.modules["__main__"])
        roots = (x.partition(":")[2].partition(".")[0] for x in names if x.startswith("__main__:"))
        factories = {name: main[name] for name in roots if name in main}
        plugins = {x: Path(x).read_bytes() if x.endswith(".py") else None for x in loaded_plugins()}
        return cls(plugins, pack((components, environments, factories)), loaded_values())

    def install(self) -> None:
        """Make it all known in this process, which is a worker."""
        for plugin, source in self.plugins.items():
            if source is not None and not Path(plugin).is_file():  # another machine of a cluster
                plugin = str(Path(tempfile.mkdtemp(prefix="sealegs-"), Path(plugin).name))
                Path(plugin).write_bytes(source)
            load_plugins([plugin])
        try:
            components, environments, factories = pickle.loads(self.definitions)
        except Exception as error:
            raise InputError(
                f"a worker process cannot load your code: {describe(error)}"
            ) from error
        for kind, name, entry in components:
            _REGISTRIES[kind].add(name, entry.target, entry.settings)
        gymnasium.registry.update({spec.id: spec for spec in environments})
        vars(sys.modules["__main__"]).update(factories)

    def check_values(self, inputs: InputRecord) -> None:
        """Refuse to run without an assignment that the process which started the sweep has made."""
        ours = {
            module: {name: STATE if x == AS_IMPORTED else x for name, x in own.items()}
            for module, own in inputs.values.items()
        }
        if changed := changed_values(ours, self.values):
            raise InputError(
                f"{listed(changed)}: has another value here than in a worker, which imports your "
                "modules afresh. Pass the value in env.kwargs, or assign it inside the "
                "environment's factory. If you edited the module, restart Python"
            )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
